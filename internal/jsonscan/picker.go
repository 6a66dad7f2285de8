package jsonscan

import "strings"

// A Field is a member of an object that a Picker is to find.
type Field struct {
	Key    string
	Value  *string // is set to the value as written; it may be nil
	Fields []Field // to find within the value, if that is an object

	from int // where its value starts in the text that is being matched
}

// A Picker finds the same fields in one object after another. It is not safe for concurrent use.
//
// One program writes all the lines of a log, so most lines repeat an earlier one in all but a few strings and
// numbers. The Picker keeps such lines as templates, and compares a line with them in place of scanning it.
// Any other line is scanned, so the templates change no result.
type Picker struct {
	fields    []Field
	templates templates
	found     []found // by the last scan
}

// A found is where a field's value is in a text.
type found struct {
	field    *Field
	from, to int
}

// NewPicker returns a picker for some fields, which no other picker may share.
func NewPicker(fields ...Field) *Picker { return &Picker{fields: fields} }

// Pick sets the fields that an object has, and leaves the others as they are. If a key is repeated, the last counts.
// It reports whether the text was one whole object. Otherwise it has set the fields before the fault.
func (p *Picker) Pick(text string) (whole bool) {
	if p.templates.match(text) {
		return true
	}
	p.found = p.found[:0]
	whole = p.scan(text, 0, p.fields) == len(text)
	if whole {
		p.templates.learn(text, p.found)
	}
	for _, f := range p.found {
		*f.field.Value = text[f.from:f.to]
	}
	return whole
}

// scan reads the object that starts at an index, and returns the index after it, or -1.
func (p *Picker) scan(text string, start int, fields []Field) int {
	s := Members(text[start:])
	for s.NextKey() {
		from, to := start+s.at, -1
		field := fieldNamed(fields, s.Key)
		if field != nil && field.Fields != nil && strings.HasPrefix(text[from:], "{") {
			to = p.scan(text, from, field.Fields)
		}
		if to < 0 {
			to = ValueEnd(text, from)
		}
		if to <= from {
			return -1
		}
		if field != nil && field.Value != nil {
			p.found = append(p.found, found{field, from, to})
		}
		s.at = to - start
	}
	if !s.closed {
		return -1
	}
	return start + s.at
}

func fieldNamed(fields []Field, key string) *Field {
	for i := range fields {
		if fields[i].Key == key {
			return &fields[i]
		}
	}
	return nil
}
