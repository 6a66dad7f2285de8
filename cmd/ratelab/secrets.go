package main

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ratelab/ratelab/internal/secret"
	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/sim/live"
	"github.com/ratelab/ratelab/sim/live/connect"
	"github.com/ratelab/ratelab/sim/load"
	"github.com/ratelab/ratelab/sim/traffic"
)

// withoutSecrets gives the command line as a report may show it. It goes by
// the shape of the flags, so that a value which a later one replaced is hidden too.
func withoutSecrets(args []string) []string {
	redact := map[string]func(string) string{
		"--url": live.RedactURL, "--body": redactBody, "--noisy": redactSelector,
		"--header": live.RedactHeader, "-H": live.RedactHeader, "-yH": live.RedactHeader,
	}
	shown := slices.Clone(args)
	for i := 0; i < len(args); i++ {
		for flag, hide := range redact {
			value, matches := strings.CutPrefix(args[i], flag)
			if matches && value == "" && i+1 < len(args) {
				i++
				shown[i] = hide(args[i])
				break
			} else if matches {
				shown[i] = flag + "=" + hide(strings.TrimPrefix(value, "="))
			}
		}
	}
	return shown
}

func redactBody(body string) string {
	if strings.HasPrefix(body, "@") {
		return body
	}
	return live.Redacted
}

// redactSelector leaves a command that still runs, since a pseudonym selects what its credential does.
func redactSelector(text string) string {
	selector, err := traffic.ParseSelector(text)
	if err != nil {
		return live.Redacted
	}
	if shown := selector.String(); secret.HasPseudonym(shown) {
		return shown
	}
	return text
}

// hideInFlagErrors is needed because the error for a bad flag quotes all of its value.
func hideInFlagErrors(c *cobra.Command) {
	c.SetFlagErrorFunc(func(c *cobra.Command, err error) error {
		if hidden := secret.URL.Hide(err.Error()); hidden != err.Error() {
			err = errors.New(hidden)
		}
		return c.Root().FlagErrorFunc()(c, err)
	})
}

// guardSentKeys hides each attribute that the load sends as a credential, whatever
// its name, and warns if what it is about to send are pseudonyms.
func (l *loadCommand) guardSentKeys(target *load.Load) {
	t := l.job.Traffic
	for _, name := range t.Senders.Attributes() {
		if !target.Server.Reads(name) {
			continue
		}
		if !l.options.ShowSecrets && sendsAsCredential(l.target.Options, name) {
			t.Senders = t.Senders.WithField(name, secret.Key)
		}
		if slices.ContainsFunc(t.Senders.Columns[name].Values, secret.HasPseudonym) {
			l.command.PrintErrf("Warning: %s holds pseudonyms, which a server that checks keys will not know. "+
				"To send the real keys, use the original traffic, or a decisions file written with --show-secrets.\n",
				words.Printable(name))
		}
	}
}

// sendsAsCredential reports whether a request has an attribute where a key goes, as in
// "Authorization: Bearer {{user}}".
func sendsAsCredential(o connect.Options, attribute string) bool {
	const standIn = "some-plain-words" // only its place can make this a credential
	placeholder := regexp.MustCompile(`(\{\{\s*env\.\w*)?\{\{\s*` + regexp.QuoteMeta(attribute) + `\s*\}\}`)
	hides := func(field secret.Field, text string) bool {
		filled := placeholder.ReplaceAllStringFunc(strings.TrimSpace(text), func(match string) string {
			if strings.Count(match, "{{") > 1 { // it only picks a variable
				return match
			}
			return standIn
		})
		return strings.Count(field.Hide(filled), standIn) < strings.Count(filled, standIn)
	}
	if hides(secret.URL, o.URL) || hides(secret.Text, o.Body) {
		return true
	}
	return slices.ContainsFunc(o.Headers, func(header string) bool {
		name, value, _ := strings.Cut(header, ":")
		return hides(secret.FieldOf("request.headers."+strings.TrimSpace(name)), value)
	})
}
