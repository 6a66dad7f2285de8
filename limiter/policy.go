package limiter

import (
	"encoding/json"
	"fmt"
	"strings"
)

// A Policy is a set of limits as a user configured them. It never changes.
type Policy interface {
	Kind() *Kind
	// Settings lists the limits in force, in file order.
	Settings() []Setting
	// Summary says in plain sentences what the limits amount to.
	Summary() []string
	// Reads reports whether these limits read an attribute.
	Reads(attribute string) bool
	// Attributes lists, by name, those that a trace of these limits must have columns for.
	Attributes() []string
	// With returns a copy with one number changed. The path is one of a Setting's Variables.
	With(path string, value int64) (Policy, error)
	// Bind turns the senders' attributes into dense keys.
	Bind(senders *Senders) (*Binding, error)
}

// A Setting is one limit as its own kind describes it.
type Setting struct {
	Name      string
	Terms     string          // its numbers in words, such as "50/s, burst 100"
	Source    string          // the object that defines it, where a config has several
	Variables []string        // the paths that Policy.With takes for it
	JSON      json.RawMessage // its entry in a report's JSON

	// Cells, if set, are its row in a table of settings, in place of its name and terms.
	Columns []string
	Cells   []Cell
}

// MarshalJSON implements json.Marshaler.
func (s Setting) MarshalJSON() ([]byte, error) { return s.JSON.MarshalJSON() }

// MustJSON encodes a Setting.JSON. It panics on a type that JSON cannot hold.
func MustJSON[T any](entry T) json.RawMessage {
	data, err := json.Marshal(entry)
	if err != nil {
		panic(err)
	}
	return data
}

// A Binding is a policy made ready for one set of senders.
type Binding struct {
	Kind     *Kind
	Limits   []Limit
	Groups   []GroupSpec  // together they cover Limits, in order
	Stepper  *StepperSpec // in place of Groups, for a limiter that may decide late
	Labels   []Label
	Skipped  []Skipped
	Findings []Finding
	// Diagnose gives the findings that depend on how many events each sender sent. It may be nil.
	Diagnose func(eventsBySender []int64) []Finding
	// WhyUncovered says in whole sentences why no limit applies to some of the senders. It may be nil.
	WhyUncovered func(eventsBySender []int64) string

	Usage  *Usage  // nil unless a limit counts tokens
	Detail *Detail // nil if a decisions file needs no more than the verdicts
}

// A Limit is one bound limit, in the terms that a tally or a plot needs.
type Limit struct {
	Setting
	Keys      *Keys
	Tokens    bool    // it counts response tokens, not events
	Total     bool    // one bucket takes every event, even those that other limits reject
	PerSecond float64 // the sustained allowance of one key on one replica
	Capacity  float64 // what Group.Remaining gives for an untouched key
	Window    string  // if the capacity comes back all at once, how often: "1m". It is empty for a steady refill.
}

// Skipped is a limit that the traffic holds too little to replay.
type Skipped struct {
	Name  string
	Needs []string // attributes
}

// A Finding says something that a user would otherwise miss.
type Finding struct {
	Rule    string `json:"rule"`
	Message string `json:"message"`
	// Caveat says it in a few words, if it is so grave that a plot must show it.
	Caveat string `json:"-"`
	// Headline puts it among the first lines of a report, and not in the list of findings.
	Headline Headline `json:"-"`
	// VoidsChecks is set if the counts would be the same under any config, so that no check may pass on them.
	VoidsChecks bool `json:"-"`
}

// Findingf returns a finding with a formatted message.
func Findingf(rule, format string, args ...any) Finding {
	return Finding{Rule: rule, Message: strings.TrimSpace(fmt.Sprintf(format, args...))}
}
