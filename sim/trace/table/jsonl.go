package trace

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// maxDepth is far deeper than any attribute's name goes.
const maxDepth = 32

// A field is a key that JSON Lines has shown, flat or nested.
type field struct {
	key, column string
	uses        []use
	resolved    bool // uses is known; an object alone is no column
	children    map[string]*field
	first, next *field // the child and the sibling that came last time, which mostly come again
}

func (f *field) child(key string) *field {
	child := f.children[key]
	if child == nil {
		key = strings.Clone(key)
		child = &field{key: key, column: strings.TrimPrefix(f.column+"."+jsonText(`"`+key+`"`), ".")}
		if f.children == nil || len(f.children) == maxColumns {
			f.children = map[string]*field{}
		}
		f.children[key] = child
	}
	return child
}

type jsonRowParser struct {
	columns *columns
	root    field
	row     row
	keys    []string // of the current record
}

func newJSONRowParser(columns *columns) parser { return (&jsonRowParser{columns: columns}).parse }

func (j *jsonRowParser) parse(c *chunk, p *part) *fault {
	for line, record := range c.records {
		if f := j.record(record, line, c, p); f != nil {
			return f.at(line)
		}
	}
	return nil
}

func (j *jsonRowParser) record(record string, line int, c *chunk, p *part) *fault {
	j.row.begin(p)
	j.keys = j.keys[:0]
	whole, f := j.object(&j.root, record, 0, p)
	switch {
	case f != nil:
		return f
	case !whole && (c.spans != nil || isObject(record)): // not merely cut off
		return notJSON()
	case !whole:
		p.skipUnreadable(line, strings.ContainsAny(record, `{"}`)) // and not a title or a comment
		return nil
	case j.row.values[roleTime] == "" && c.line == 1 && p.kept == 0 && !slices.ContainsFunc(j.keys, j.columns.isTime):
		return noTimeColumn(j.columns.timeName(), j.keys)
	}
	return j.row.add(p, line)
}

func notJSON() *fault {
	return newFault("bad-json", "this line is not a valid JSON object").fix(`write one object to a line, like {"time": 0.5, "namespace": "ci"}`)
}

func (j *jsonRowParser) object(parent *field, text string, depth int, p *part) (whole bool, f *fault) {
	w, guess := members(text), &parent.first
	for w.next() {
		if *guess == nil || (*guess).key != w.key {
			*guess = parent.child(w.key)
		}
		child := *guess
		guess = &child.next
		if w.value[0] == '{' && depth < maxDepth {
			if whole, f = j.object(child, w.value, depth+1, p); !whole {
				return false, f
			}
			continue
		}
		if !child.resolved {
			if child.uses, f = j.columns.usesOf(child.column); f != nil {
				return false, f
			}
			child.resolved = true
		}
		j.keys = append(j.keys, child.column)
		if w.value != "null" && len(child.uses) > 0 {
			j.row.set(child.uses, jsonValue(w.value, child.uses[0].role), p)
		}
	}
	return w.whole(), nil
}

// jsonValue returns a value as a cell would hold it. An array stays JSON, unless it lists limits.
func jsonValue(value string, r role) string {
	if value[0] != '[' {
		return tidy(jsonText(value))
	}
	if r != roleRejectedBy {
		return gjson.Get(value, "@ugly").Raw
	}
	var names []string
	for w := elements(value); w.next(); {
		names = append(names, jsonText(w.value))
	}
	return strings.Join(names, limitJoint)
}
