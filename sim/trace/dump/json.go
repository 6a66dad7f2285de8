package dump

import (
	"github.com/ratelab/ratelab/internal/jsonscan"
	"github.com/ratelab/ratelab/sim/trace/record"
)

// Parse reads a chunk of JSON.
func (d *parser) Parse(c *record.Chunk, batch *record.Batch) *record.Error {
	for line, object := range c.Records {
		if bad := d.json(object, line, batch, true); bad != nil {
			return bad.AtLine(line)
		}
	}
	return nil
}

// json reads an Event. At the top of a file it may also be a list of them, or be wrapped by a watch.
func (d *parser) json(text string, line int, batch *record.Batch, atTop bool) *record.Error {
	var it item
	var wrapped []string
	isWrapper := false
	w := jsonscan.Members(text)
	for w.Next() {
		if w.Key == "object" && atTop {
			isWrapper, wrapped = true, append(wrapped, w.Value)
		}
		if w.Key == "items" && atTop {
			isWrapper = true
			items := jsonscan.Elements(w.Value)
			for items.Next() {
				wrapped = append(wrapped, items.Value)
			}
			if !items.Whole() && w.Value != "null" {
				return notJSONDump()
			}
		}
		if field := it.field("", w.Key); field != nil {
			*field = jsonscan.Text(w.Value)
		}
		for inner := jsonscan.Members(w.Value); holdsFields(w.Key) && inner.Next(); {
			if field := it.field(w.Key, inner.Key); field != nil {
				*field = jsonscan.Text(inner.Value)
			}
		}
	}
	if !w.Whole() {
		return notJSONDump()
	}
	if !isWrapper {
		return d.add(&it, line, batch)
	}
	for _, object := range wrapped {
		if bad := d.json(object, line, batch, false); bad != nil {
			return bad
		}
	}
	return nil
}

func notJSONDump() *record.Error {
	return record.Errorf("bad-json", "this object is not valid JSON").WithFix(dumpAgain)
}
