package template

import (
	"encoding/json"
	"html"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"
)

func verbatim(value string) string { return value }

// EscapeInURL leaves alone a whole address or its host, which only the environment may supply.
func EscapeInURL(before, after string) func(string) string {
	authority, _, _ := strings.Cut(after, "/")
	switch {
	case strings.Contains(before, "?"):
		return url.QueryEscape
	case ReachesPath(before):
		return escapeSegment
	case strings.Contains(authority, "@"): // a user or a password
		return func(value string) string { return url.User(value).String() }
	}
	return verbatim
}

// ReachesPath reports whether the start of a URL goes beyond its host.
func ReachesPath(start string) bool {
	_, rest, _ := strings.Cut(start, "://")
	return strings.ContainsAny(rest, "/?")
}

func escapeSegment(value string) string {
	if value == "." || value == ".." {
		// A server decodes %2E and then climbs the path, so escape it twice.
		return strings.Repeat("%252E", len(value))
	}
	return url.PathEscape(value)
}

// EscapeInHeader percent-encodes control characters, which a header cannot hold.
func EscapeInHeader(_, _ string) func(string) string {
	return func(value string) string {
		var b strings.Builder
		for _, c := range []byte(value) {
			if c < ' ' || c == 0x7f {
				b.WriteString(url.PathEscape(string(rune(c))))
			} else {
				b.WriteByte(c)
			}
		}
		return b.String()
	}
}

// EscapeInBody chooses by the body's media type.
func EscapeInBody(contentType string) Escaper {
	always := func(escape func(string) string) Escaper {
		return func(_, _ string) func(string) string { return escape }
	}
	switch kind := strings.ToLower(contentType); {
	case strings.Contains(kind, "json"):
		return EscapeInJSON
	case strings.Contains(kind, "x-www-form-urlencoded"):
		return always(url.QueryEscape)
	case strings.Contains(kind, "xml"), strings.Contains(kind, "html"):
		return always(html.EscapeString)
	}
	return always(verbatim)
}

// EscapeInJSON keeps a value inside its string. Outside one, it becomes one JSON value.
func EscapeInJSON(before, _ string) func(string) string {
	quotes := strings.Count(strings.NewReplacer(`\\`, "", `\"`, "").Replace(before), `"`)
	return func(value string) string {
		quoted, _ := json.Marshal(value) // a string always encodes
		if quotes%2 == 1 {
			return string(quoted[1 : len(quoted)-1])
		}
		if parsed := gjson.Parse(value); json.Valid([]byte(value)) && (parsed.Type == gjson.Number || parsed.IsBool()) {
			return value
		}
		return string(quoted)
	}
}
