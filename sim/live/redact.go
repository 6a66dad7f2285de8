package live

import (
	"net/url"
	"slices"
	"strings"

	"github.com/ratelab/ratelab/sim/live/template"
)

// Origin is all of a URL that may be shown: a user, a path and a query can each hold a secret.
func Origin(u *url.URL) string { return u.Scheme + "://" + u.Host }

// Redacted stands for text that may be a secret.
const Redacted = "REDACTED"

// RedactURL gives a URL as a report may show it.
func RedactURL(address string) string {
	u, err := url.Parse(template.Parse(address).Prefix())
	switch {
	case err != nil || u.Host == "" || strings.Contains(address, "@") && u.User == nil:
		return Redacted
	case strings.TrimSuffix(address, "/") == Origin(u):
		return address
	}
	return Origin(u) + "/" + Redacted
}

// RedactHeader keeps a header's value only if placeholders supply all that could be secret.
func RedactHeader(line string) string {
	name, value, _ := strings.Cut(line, ":")
	typed := strings.TrimSpace(template.Parse(value).Literals(""))
	if slices.Contains([]string{"", "Bearer", "Basic", "APIKEY"}, typed) {
		return line
	}
	return name + ": " + Redacted
}
