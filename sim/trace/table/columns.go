package table

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/sim/trace/gateway"
	"github.com/ratelab/ratelab/sim/trace/record"
	"github.com/ratelab/ratelab/sim/trace/value"
)

// maxColumns stops JSON whose keys are data from filling the memory.
const maxColumns = 10_000

// A use is one thing that a column's values become. A column can have several, or none.
type use struct {
	role      Role
	name      string // ours
	attribute record.Attribute
	read      bool // an attribute that is kept
	operand   int  // where a row keeps the value for a source, or 0
	predicted bool // one config's verdict out of several, which tells only what reached the limiter
}

// columns works out what one file's columns become. JSON Lines shows them a few at a time.
type columns struct {
	attributes *record.Attributes
	renames    map[string]string // our name, in its usual spelling, to the file's

	preset       *gateway.Format
	presetFields map[string]int // the operands of the fields that it reads itself
	sources      []source
	operands     int
	operandUses  map[string][]use // by the file's name, in lower case

	mu   sync.Mutex
	uses map[string][]use // by the file's name
}

// usesOf returns what a column becomes, and remembers that the file has it.
func (cs *columns) usesOf(column string) ([]use, *record.Error) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if uses, known := cs.uses[column]; known {
		return uses, nil
	}
	if len(cs.uses) == maxColumns {
		return nil, record.PastLimit(maxColumns, "column").WithFix("keep only the fields that the limits read")
	}
	column = strings.Clone(column)
	uses := slices.Clone(cs.operandUses[strings.ToLower(value.Tidy(column))])
	own := cs.newUse(value.Tidy(column))
	// An attribute that stands in for another is still itself.
	free := len(uses) == 0 || own.role == Attribute && uses[0].role == Attribute
	if _, replaced := cs.renames[own.name]; free && !replaced && own.name != "" {
		uses = append(uses, cs.oneOfSeveral(own)...)
	}
	cs.uses[column] = uses
	return uses, nil
}

func (cs *columns) newUse(name string) use {
	var u use
	u.role, u.name = Meaning(name)
	if u.role == Attribute {
		// A column such as VERB is the attribute verb. The parts of a dotted name may differ by their case alone.
		lower := strings.ToLower(u.name)
		if !strings.Contains(lower, ".") && !cs.attributes.KeepsName(u.name) && cs.attributes.KeepsName(lower) {
			u.name = lower
		}
		u.attribute, u.read = cs.attributes.Number(u.name)
	}
	return u
}

// oneOfSeveral settles the columns of a file that compares configs: none is
// the observed verdict, unless --column picks one, and then its limits follow it.
func (cs *columns) oneOfSeveral(u use) []use {
	_, config, compared := strings.Cut(u.name, ConfigMark)
	picked, isPicked := cs.renames[RoleNames[Verdict]]
	switch {
	case !compared || u.role == Attribute:
	case u.role == Verdict && !isPicked:
		u.predicted = true
	case u.role == RejectedBy && strings.EqualFold(picked, RoleNames[Verdict]+ConfigMark+config):
		u.name = RoleNames[RejectedBy]
	default:
		return nil
	}
	return []use{u}
}

func (cs *columns) names() []string { return slices.Sorted(maps.Keys(cs.uses)) }

// source returns the column that became one of our names, or "".
func (cs *columns) source(ours string) string {
	for _, column := range cs.names() {
		if slices.ContainsFunc(cs.uses[column], func(u use) bool { return u.name == ours }) {
			return column
		}
	}
	return ""
}

var timeLike = regexp.MustCompile(`(?i)^ts$|time|date|created`)

// noTimeColumn names the column that looks most like one.
func noTimeColumn(wanted string, names []string) *record.Error {
	guess := "NAME"
	for _, name := range slices.Backward(names) {
		if len(name) < 40 && timeLike.MatchString(name) {
			guess = words.Printable(name)
		}
	}
	if strings.Contains(guess, " ") {
		guess = "'" + guess + "'"
	}
	return record.Errorf(record.RuleNotTrace,
		"this is not an audit log, a dump of events or a gateway's log, and it has no %s column",
		record.Excerpt(wanted)).
		WithFix("name the column that holds each event's time, with --column time=%s; "+
			"or, if it is one of those, say which with --format", guess)
}

// recorded returns the attributes that the file has.
func (cs *columns) recorded() (names []string) {
	for _, uses := range cs.uses {
		for _, u := range uses {
			if u.role == Attribute && u.name != "" {
				names = append(names, u.name)
			}
		}
	}
	for _, s := range cs.sources {
		if len(s.terms) == 0 && s.target.role == Attribute {
			names = append(names, s.target.name)
		}
	}
	return names
}

// describe says which column became what.
func (cs *columns) describe() string {
	var roles, kept, unread []string
	compared := ""
	firstRole := func(column string) Role { return append(slices.Clip(cs.uses[column]), use{})[0].role }
	names := cs.names()
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(firstRole(a), firstRole(b)) })
	for _, column := range names {
		used := false
		for _, u := range cs.uses[column] {
			text := u.name
			if value.Tidy(column) != u.name {
				text = fmt.Sprintf("%s (from %s)", u.name, record.Excerpt(column))
			}
			switch {
			case u.name == "":
			case u.predicted:
				compared = column
				continue
			case u.role != Attribute:
				roles = append(roles, text)
			case u.read:
				kept = append(kept, text)
			default:
				continue
			}
			used = true
		}
		if !used && value.Tidy(column) != "" {
			unread = append(unread, column)
		}
	}
	for _, s := range cs.sources {
		if len(s.terms) == 0 && !s.isPreset {
			roles = append(roles, s.target.name+" (a constant)")
		}
	}
	text := "Columns: " + record.ListSome(roles)
	if kept != nil {
		text += "; as attributes, " + record.ListSome(kept)
	}
	if unread != nil && cs.preset == nil {
		text += "; not used, " + record.ListSome(unread)
	}
	if compared != "" {
		text += fmt.Sprintf(". To hold the replay against one config's verdicts, add --column verdict=%s",
			words.Printable(compared))
	}
	return text + "."
}
