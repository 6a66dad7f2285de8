// Package template fills in the placeholders of a request from each event.
package template

import (
	"fmt"
	"iter"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// placeholder matches {{attribute}}, {{env.NAME}} and {{env.NAME_{{attribute}}}}.
var placeholder = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\{\{\s*(?:env\.(\w*)(?:\{\{\s*([^{}\s]+)\s*\}\})?|([^{}\s]+))\s*\}\}`)
})

// The placeholders that come from the event, not from its sender.
const (
	tokensField = "tokens"
	streamField = "stream"
)

// A Template is text with values to fill in.
type Template []part

// A part is literal text, and then at most one placeholder.
type part struct {
	literal string
	field   string // an attribute, tokensField or streamField
	fromEnv bool
	env     string // the variable's name, or its start if a field completes it

	// value is set by Bind. It gives the escaped text, and whether the event has a value at all.
	value func(*limiter.Event) (string, bool)
}

// Parse finds the placeholders in a text. All else is literal.
func Parse(text string) Template {
	var t Template
	done := 0
	for _, at := range placeholder().FindAllStringSubmatchIndex(text, -1) {
		group := func(n int) string { return text[max(0, at[2*n]):max(0, at[2*n+1])] }
		t = append(t, part{literal: text[done:at[0]], fromEnv: at[2] >= 0, env: group(1), field: group(2) + group(3)})
		done = at[1]
	}
	return append(t, part{literal: text[done:]})
}

// Prefix is the text before the first placeholder.
func (t Template) Prefix() string { return t[0].literal }

// Attributes lists those that the template reads.
func (t Template) Attributes() []string {
	var names []string
	for _, p := range t {
		if p.field != "" && p.field != tokensField && p.field != streamField {
			names = append(names, p.field)
		}
	}
	return names
}

// Literals gives the text with a stand-in for each placeholder.
func (t Template) Literals(standIn string) string {
	texts := make([]string, len(t))
	for i, p := range t {
		texts[i] = p.literal
	}
	return strings.Join(texts, standIn)
}

// An Escaper makes a value safe where it lands: between the given texts of its template.
type Escaper func(before, after string) func(value string) string

// Bind looks up and escapes the values of the senders before the load starts.
// What is the same for all events becomes literal text.
func (t Template) Bind(traffic *sim.Traffic, senders iter.Seq[int32], escapeBetween Escaper) (Template, error) {
	var bound Template
	var before, literal string
	after := t.Literals("")
	for _, p := range t {
		before, literal, after = before+p.literal, literal+p.literal, after[len(p.literal):]
		switch escape := escapeBetween(before, after); {
		case p.field != "":
			value, err := p.lookup(traffic, senders, escape)
			if err != nil {
				return nil, err
			}
			bound, literal = append(bound, part{literal: literal, value: value}), ""
		case p.fromEnv:
			value, err := secret(p.env)
			if err != nil {
				return nil, err
			}
			before, literal = before+escape(value), literal+escape(value)
		}
	}
	return append(bound, part{literal: literal}), nil
}

func (p part) lookup(
	traffic *sim.Traffic,
	senders iter.Seq[int32],
	escape func(string) string,
) (func(*limiter.Event) (string, bool), error) {
	if p.field == tokensField {
		if p.fromEnv || !traffic.HasTokens {
			return nil, fmt.Errorf("{{tokens}} needs traffic that has tokens, and cannot name a variable")
		}
		return func(e *limiter.Event) (string, bool) {
			return strconv.Itoa(int(max(0, e.Tokens))), e.Tokens != limiter.NoTokens
		}, nil
	}
	final := func(value string) (text string, err error) {
		if p.fromEnv {
			value, err = secret(p.env + variableName(value))
		}
		return escape(value), err
	}
	if p.field == streamField {
		texts := make([]string, len(traffic.Streams))
		for i, name := range traffic.Streams {
			var err error
			texts[i], err = final(name)
			if err != nil {
				return nil, err
			}
		}
		return func(e *limiter.Event) (string, bool) { return texts[e.Stream], true }, nil
	}
	column := traffic.Senders.Columns[p.field]
	if column.IDs == nil {
		return nil, unknownAttribute(p.field, traffic.Senders)
	}
	escaped, absent := make([]string, len(column.Values)), escape("")
	for sender := range senders {
		if id := column.IDs[sender]; id != limiter.Unset && escaped[id] == "" {
			var err error
			escaped[id], err = final(column.Values[id])
			if err != nil {
				return nil, err
			}
		}
	}
	return func(e *limiter.Event) (string, bool) {
		if id := column.IDs[e.Sender]; id != limiter.Unset {
			return escaped[id], true
		}
		return absent, false
	}, nil
}

func unknownAttribute(name string, senders *limiter.Senders) error {
	fix := "set it under the streams' attributes, or write {{env.NAME}} for an environment variable"
	nearest, likely := diag.Nearest(name, append(senders.Attributes(), senders.InTrace...))
	if likely && nearest != name {
		fix = "did you mean {{" + words.Printable(nearest) + "}}?"
	}
	return fmt.Errorf("the traffic has no attribute %q\n  fix: %s", name, fix)
}

// secret drops the line break that a value read from a file ends in.
func secret(variable string) (string, error) {
	value := strings.TrimRight(os.Getenv(variable), "\r\n")
	if value == "" {
		return "", fmt.Errorf("the environment variable %q is empty or not set", variable)
	}
	return value, nil
}

// variableName spells a value as a shell can: "team-a" is TEAM_A.
func variableName(value string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, strings.ToUpper(value))
}

// Varies reports whether a bound template differs between events.
func (t Template) Varies() bool { return len(t) > 1 }

// Fill gives a bound template's text, and whether the event had every value.
func (t Template) Fill(event *limiter.Event) (text string, whole bool) {
	if !t.Varies() {
		return t[0].literal, true
	}
	var b strings.Builder
	whole = true
	for _, p := range t {
		b.WriteString(p.literal)
		if p.value != nil {
			value, set := p.value(event)
			b.WriteString(value)
			whole = whole && set
		}
	}
	return b.String(), whole
}
