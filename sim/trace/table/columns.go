package trace

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/secret"
	"github.com/ratelab/ratelab/internal/words"
)

// maxColumns stops JSON whose keys are data from filling the memory.
const maxColumns = 10_000

// A use is one thing that a column's values become. A column can have several, or none.
type use struct {
	role      role
	name      string // ours
	attribute attribute
	read      bool // an attribute that is kept
	predicted bool // one config's verdict out of several, which tells only what reached the limiter
}

// columns works out what one file's columns become. JSON Lines shows them a few at a time.
type columns struct {
	attributes *attributes
	renames    map[string]string // our name, in its usual spelling, to the file's

	mu   sync.Mutex
	uses map[string][]use // by the file's name
}

func (c *collection) newColumns() *columns {
	return &columns{attributes: c.attributes, renames: c.renames, uses: map[string][]use{}}
}

// usualRenames spells our names in --column as they are spelled everywhere else.
func usualRenames(given map[string]string) map[string]string {
	renames := map[string]string{}
	for _, ours := range slices.Sorted(maps.Keys(given)) {
		r, name := meaning(tidy(ours))
		if r != roleAttribute {
			name = roleNames[r]
		}
		renames[name] = tidy(given[ours])
	}
	return renames
}

// usesOf returns what a column becomes, and remembers that the file has it.
func (cs *columns) usesOf(column string) ([]use, *fault) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if uses, known := cs.uses[column]; known {
		return uses, nil
	}
	if len(cs.uses) == maxColumns {
		return nil, pastLimit(maxColumns, "column").fix("keep only the fields that the limits read")
	}
	column = strings.Clone(column)
	var uses []use
	for _, ours := range slices.Sorted(maps.Keys(cs.renames)) {
		if !strings.EqualFold(cs.renames[ours], tidy(column)) {
			continue
		}
		u := cs.newUse(ours)
		if (u.role == roleTime || u.role == roleLatency) && namesMilliseconds(column) {
			return nil, newFault("milliseconds", "the column %s looks like milliseconds, and %s is in seconds", excerpt(column), ours).
				fix("divide it by 1000, and name it %s", ours)
		}
		uses = append(uses, u)
	}
	own := cs.newUse(tidy(column))
	// An attribute that stands in for another is still itself.
	free := uses == nil || own.role == roleAttribute && uses[0].role == roleAttribute
	if _, replaced := cs.renames[own.name]; free && !replaced && own.name != "" {
		uses = append(uses, cs.oneOfSeveral(own)...)
	}
	cs.uses[column] = uses
	return uses, nil
}

func (cs *columns) newUse(name string) use {
	var u use
	if u.role, u.name = meaning(name); u.role == roleAttribute {
		u.attribute, u.read = cs.attributes.number(u.name)
	}
	return u
}

// oneOfSeveral settles the columns of a file that compares configs: none is
// the recorded verdict, unless --column picks one, and then its limits follow it.
func (cs *columns) oneOfSeveral(u use) []use {
	_, config, compared := strings.Cut(u.name, configMark)
	picked, isPicked := cs.renames[roleNames[roleVerdict]]
	switch {
	case !compared || u.role == roleAttribute:
	case u.role == roleVerdict && !isPicked:
		u.predicted = true
	case u.role == roleRejectedBy && strings.EqualFold(picked, roleNames[roleVerdict]+configMark+config):
		u.name = roleNames[roleRejectedBy]
	default:
		return nil
	}
	return []use{u}
}

func namesMilliseconds(column string) bool {
	name := strings.ToLower(strings.TrimRight(column, ")] "))
	rest, found := strings.CutSuffix(name, "ms")
	return strings.Contains(name, "millis") || strings.HasSuffix(column, "Ms") || found && (rest == "" || strings.ContainsAny(rest[len(rest)-1:], "_-. (["))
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

// check refuses a --column that names nothing in the file.
func (cs *columns) check() *fault {
	for _, ours := range slices.Sorted(maps.Keys(cs.renames)) {
		if cs.source(ours) == "" {
			nearest, _ := diag.Nearest(cs.renames[ours], cs.names())
			return newFault("unknown-column", "--column %s=%s names a column that the file lacks; it has %s", ours, cs.renames[ours], fewOf(cs.names())).
				fix("put the file's name for it on the right, as in --column %s=%s", ours, words.Printable(nearest))
		}
	}
	return nil
}

// noTimeColumn names the column that looks most like one.
func noTimeColumn(wanted string, names []string) *fault {
	guess := "NAME"
	for _, name := range slices.Backward(names) {
		if lower := strings.ToLower(name); len(name) < 40 && (lower == "ts" || containsAny(lower, "time", "date", "created")) {
			guess = words.Printable(name)
		}
	}
	if strings.Contains(guess, " ") {
		guess = "'" + guess + "'"
	}
	return newFault(ruleNotTrace, "this is no audit log or dump of events, and it has no %s column", excerpt(wanted)).
		fix("name the column that holds each event's time, with --column time=%s", guess)
}

// recorded returns the attributes that the file has.
func (cs *columns) recorded() (names []string) {
	for _, uses := range cs.uses {
		for _, u := range uses {
			if u.role == roleAttribute {
				names = append(names, u.name)
			}
		}
	}
	return names
}

// describe says which column became what.
func (cs *columns) describe() string {
	var roles, kept, unread []string
	compared := ""
	firstRole := func(column string) role { return append(slices.Clip(cs.uses[column]), use{})[0].role }
	names := cs.names()
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(firstRole(a), firstRole(b)) })
	for _, column := range names {
		used := false
		for _, u := range cs.uses[column] {
			text := u.name
			if tidy(column) != u.name {
				text = fmt.Sprintf("%s (from %s)", u.name, excerpt(column))
			}
			switch {
			case u.predicted:
				compared = column
				continue
			case u.role != roleAttribute:
				roles = append(roles, text)
			case u.read:
				kept = append(kept, text)
			default:
				continue
			}
			used = true
		}
		if !used && tidy(column) != "" {
			unread = append(unread, column)
		}
	}
	text := "Columns: " + fewOf(roles)
	if kept != nil {
		text += "; as attributes, " + fewOf(kept)
	}
	if unread != nil {
		text += "; not used, " + fewOf(unread)
	}
	if compared != "" {
		text += fmt.Sprintf(". To hold the replay against one config's verdicts, add --column verdict=%s", words.Printable(compared))
	}
	return text + "."
}

// fewOf lists names, but not hundreds.
func fewOf(names []string) string {
	const most = 16
	text := words.Printable(secret.Text.Hide(strings.Join(names[:min(most, len(names))], ", "))) // it may be a row of data
	if len(names) > most {
		text += fmt.Sprintf(" and %d more", len(names)-most)
	}
	return text
}

func (cs *columns) isTime(column string) bool { return strings.EqualFold(tidy(column), cs.timeName()) }

// timeName returns what the file must call its times.
func (cs *columns) timeName() string {
	return cmp.Or(cs.renames[roleNames[roleTime]], roleNames[roleTime])
}
