package table

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/sim/trace/gateway"
	"github.com/ratelab/ratelab/sim/trace/mapping"
	"github.com/ratelab/ratelab/sim/trace/record"
	"github.com/ratelab/ratelab/sim/trace/value"
)

// endName gives a latency by the time at which the response ended. It is a name only in --column.
const endName = "end"

// A source is one --column, or one column of a gateway's format.
type source struct {
	mapping.Mapping
	name     string // as it was given
	target   use
	isEnd    bool
	isPreset bool // a log need not have it

	// A row gathers the cells that sources need in its operands.
	whole operand // the column that is named by all of Text
	terms []operand
}

type operand struct {
	index  int // in row.operands, or 0 for none
	column string
	unit   string // of a bare number, or "" if nothing says
}

// usualRenames spells our names in --column as they are spelled everywhere else.
func usualRenames(given map[string]string) map[string]string {
	renames := map[string]string{}
	for _, ours := range slices.Sorted(maps.Keys(given)) {
		renames[UsualName(ours)] = value.Tidy(given[ours])
	}
	return renames
}

// UsualName returns the one spelling of a name on the left of --column.
func UsualName(ours string) string {
	ours = value.Tidy(ours)
	role, name := Meaning(ours)
	switch {
	case strings.EqualFold(ours, endName):
		return endName
	case role != Attribute:
		return RoleNames[role]
	case strings.HasPrefix(ours, AttributeMark):
		return ours
	}
	return name
}

// newColumns takes the user's mappings, and then those of a gateway's format, which may be nil.
func (t *Tables) newColumns(preset *gateway.Format) *columns {
	cs := &columns{
		attributes: t.trace.Attributes, preset: preset, renames: map[string]string{},
		uses: map[string][]use{}, operandUses: map[string][]use{},
	}
	for _, name := range slices.Sorted(maps.Keys(t.renames)) {
		cs.addSource(name, t.renames[name], false, !t.options.AskUnits)
	}
	if preset == nil {
		return cs
	}
	given := maps.Clone(cs.renames)
	for _, column := range preset.Columns {
		name, text, _ := strings.Cut(column, "=")
		if _, overridden := given[cs.targetOf(name).name]; !overridden {
			cs.addSource(name, text, true, false)
		}
	}
	cs.presetFields = map[string]int{}
	for _, field := range slices.Concat(preset.OriginFields, preset.JSONFields) {
		cs.presetFields[field] = cs.addOperand(field, use{role: Attribute, read: true}).index
	}
	return cs
}

func (cs *columns) targetOf(name string) use {
	if name == endName {
		name = RoleNames[Latency]
	}
	return cs.newUse(name)
}

var quantities = map[Role]mapping.Quantity{
	Time: mapping.Time, Tokens: mapping.Count, Latency: mapping.Duration, Verdict: mapping.Status,
}

func (cs *columns) addSource(name, text string, isPreset, meansSeconds bool) {
	s := source{name: name, target: cs.targetOf(name), isEnd: name == endName, isPreset: isPreset}
	quantity := quantities[s.target.role]
	if s.isEnd {
		quantity = mapping.Time
	}
	s.Mapping = mapping.Parse(text, quantity)
	add := func(column, unit string) operand {
		o := cs.addOperand(column, s.target)
		o.unit = cmp.Or(unit, mapping.UnitInName(column))
		if quantity == mapping.Duration && (meansSeconds || strings.EqualFold(column, RoleNames[Latency])) {
			o.unit = cmp.Or(o.unit, "s")
		}
		return o
	}
	for _, term := range s.Terms {
		s.terms = append(s.terms, add(term, s.Unit))
	}
	if len(s.Terms) > 0 && s.Terms[0] != text {
		s.whole = add(text, "")
	}
	cs.sources = append(cs.sources, s)
	cs.renames[s.target.name] = text
}

func (cs *columns) addOperand(column string, target use) operand {
	cs.operands++
	target.operand = cs.operands
	key := strings.ToLower(column)
	cs.operandUses[key] = append(cs.operandUses[key], target)
	return operand{index: cs.operands, column: column}
}

// hasColumn reports whether the file has shown a column, in any letter case.
func (cs *columns) hasColumn(name string) bool {
	return name != "" && slices.ContainsFunc(cs.names(), func(column string) bool {
		return strings.EqualFold(value.Tidy(column), name)
	})
}

// check refuses a --column that names nothing in the file.
func (cs *columns) check() *record.Error {
	for _, s := range cs.sources {
		missing := slices.IndexFunc(s.Terms, func(term string) bool { return !cs.hasColumn(term) })
		if s.isPreset || missing < 0 || cs.hasColumn(s.Text) {
			continue
		}
		bad := record.Errorf("unknown-column", "--column %s=%s names a column that the file lacks; it has %s",
			s.name, s.Text, record.ListSome(cs.names()))
		column, _, hasSuffix := strings.Cut(s.Terms[missing], ":")
		if hasSuffix && cs.hasColumn(column) && (s.target.role == Time || s.target.role == Latency) {
			return bad.WithFix("after the colon, write one of the units s, ms, us and ns")
		}
		nearest, _ := diag.Nearest(s.Terms[missing], cs.names())
		return bad.WithFix("put the file's name for it on the right, as in --column %s=%s",
			s.name, words.Printable(strings.Replace(s.Text, s.Terms[missing], nearest, 1)))
	}
	return nil
}

// statesUnit reports whether --column, or a gateway's format, says what unit a role's numbers are in.
func (cs *columns) statesUnit(role Role) bool {
	return slices.ContainsFunc(cs.sources, func(s source) bool {
		return s.target.role == role && (s.Unit != "" || s.isEnd || mapping.UnitInName(s.Text) != "")
	})
}

func (cs *columns) isTime(column string) bool {
	column = value.Tidy(column)
	return strings.EqualFold(column, cs.timeName()) ||
		column != "" && strings.EqualFold(column, cs.renames[RoleNames[Time]])
}

func (cs *columns) isOperand(column string) bool {
	return cs.operandUses[strings.ToLower(column)] != nil
}

// timeName returns what the file must call its times.
func (cs *columns) timeName() string {
	for i := range cs.sources {
		if s := &cs.sources[i]; s.target.role == Time && len(s.Terms) > 0 {
			return s.Terms[0]
		}
	}
	return RoleNames[Time]
}
