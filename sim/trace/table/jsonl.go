package table

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ratelab/ratelab/internal/jsonscan"
	"github.com/ratelab/ratelab/sim/trace/record"
	"github.com/ratelab/ratelab/sim/trace/value"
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

func (parent *field) child(key string) *field {
	child := parent.children[key]
	if child == nil {
		key = strings.Clone(key)
		child = &field{key: key, column: strings.TrimPrefix(parent.column+"."+jsonscan.Text(`"`+key+`"`), ".")}
		if parent.children == nil || len(parent.children) == maxColumns {
			parent.children = map[string]*field{}
		}
		parent.children[key] = child
	}
	return child
}

type jsonRowParser struct {
	rowParser
	root field
	keys []string // of the current record
}

func (j *jsonRowParser) Parse(c *record.Chunk, batch *record.Batch) *record.Error {
	for line, object := range c.Records {
		if bad := j.record(object, line, c, batch); bad != nil {
			return bad.AtLine(line)
		}
	}
	return nil
}

func (j *jsonRowParser) record(object string, line int, c *record.Chunk, batch *record.Batch) *record.Error {
	j.row.begin(batch)
	j.keys = j.keys[:0]
	whole, bad := j.object(&j.root, object, 0, batch)
	switch {
	case bad != nil:
		return bad
	case !whole && c.Spans == nil && j.file.columns.preset != nil:
		lostItsStart := strings.Contains(object, `":`) && strings.HasSuffix(object, "}")
		skipGatewayLine(batch, line, lostItsStart || object[0] == '{')
		return nil
	case whole && j.file.columns.preset != nil && !slices.ContainsFunc(j.keys, j.file.columns.isTime):
		skipGatewayLine(batch, line, false)
		return nil
	case !whole && (c.Spans != nil || jsonscan.IsObject(object)): // not merely cut off
		return notJSON()
	case !whole:
		batch.SkipUnreadable(line, strings.ContainsAny(object, `{"}`)) // and not a title or a comment
		return nil
	case j.row.values[Time] == "" && c.Line == 1 && batch.Kept == 0 &&
		!slices.ContainsFunc(j.keys, j.file.columns.isTime):
		return noTimeColumn(j.file.columns.timeName(), j.keys)
	}
	return j.row.add(batch, line)
}

func isBoolean(text string) bool { return text == "true" || text == "false" }

func notJSON() *record.Error {
	return record.Errorf("bad-json", "this line is not a valid JSON object").
		WithFix(`write one object to a line, like {"time": 0.5, "namespace": "ci"}`)
}

func (j *jsonRowParser) object(parent *field, text string, depth int, batch *record.Batch) (whole bool,
	bad *record.Error) {
	w, guess := jsonscan.Members(text), &parent.first
	for w.Next() {
		if *guess == nil || (*guess).key != w.Key {
			*guess = parent.child(w.Key)
		}
		child := *guess
		guess = &child.next
		if w.Key == RoleNames[Stream] && depth == 0 && isBoolean(w.Value) && !j.file.columns.isOperand(w.Key) {
			child = parent.child(AttributeMark + w.Key) // LLM APIs say with it whether to stream the response
		}
		if w.Value[0] == '{' && depth < maxDepth {
			if whole, bad := j.object(child, w.Value, depth+1, batch); !whole {
				return false, bad
			}
			continue
		}
		if !child.resolved {
			child.uses, bad = j.file.columns.usesOf(child.column)
			if bad != nil {
				return false, bad
			}
			child.resolved = true
		}
		j.keys = append(j.keys, child.column)
		if w.Value != "null" && len(child.uses) > 0 {
			j.row.set(child.uses, jsonValue(w.Value, child.uses[0].role), batch)
		}
	}
	return w.Whole(), nil
}

// jsonValue returns a value as a cell would hold it. An array stays JSON, unless it lists limits.
func jsonValue(text string, r Role) string {
	if text[0] != '[' {
		return value.Tidy(jsonscan.Text(text))
	}
	if r != RejectedBy {
		return gjson.Get(text, "@ugly").Raw
	}
	var names []string
	for w := jsonscan.Elements(text); w.Next(); {
		names = append(names, jsonscan.Text(w.Value))
	}
	return strings.Join(names, record.LimitSeparator)
}
