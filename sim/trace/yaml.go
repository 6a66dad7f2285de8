package trace

import (
	"regexp"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"
)

// yamlFormat cuts a dump between its documents, and between items that start at the margin, as kubectl's do.
func (c *collection) yamlFormat(head string) *format {
	byItem := containsAny("\n"+head, "\nitems:\n- ", "\nitems:\r\n- ")
	return &format{
		kind: kindDump, name: "dump of events", endsInKind: byItem,
		cut: func(text string, last bool, _ *chunk) (int, *fault) {
			switch {
			case last:
				return len(text), nil
			case byItem:
				return strings.LastIndex(text, "\n- ") + 1, nil
			}
			return strings.LastIndex(text, "\n---") + 1, nil
		},
		newParser: func() parser {
			d := &dumpParser{attributes: c.attributes}
			if byItem {
				return d.yamlItems
			}
			return d.yamlDocuments
		},
	}
}

func (d *dumpParser) yamlDocuments(c *chunk, p *part) *fault {
	for line, rest := c.line, c.text; rest != ""; {
		document := rest
		if end := strings.Index(rest, "\n---"); end >= 0 {
			document = rest[:end+1]
		}
		if f := d.yaml(document, line, p); f != nil {
			return f
		}
		line, rest = line+strings.Count(document, "\n"), rest[len(document):]
	}
	return nil
}

// yaml reads an Event, a list, or one entry of a list's items, in any layout.
func (d *dumpParser) yaml(text string, line int, p *part) *fault {
	converted, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		return yamlFault(err, line)
	}
	record := string(converted)
	if w := elements(record); w.next() {
		record = w.value
	}
	if record == "null" {
		return nil
	}
	if f := d.json(record, line, p, true); f != nil {
		return f.at(line)
	}
	return nil
}

func yamlFault(err error, line int) *fault {
	cause := "it holds something that JSON cannot"
	if found := regexp.MustCompile(`^yaml: (?:line (\d+): )?([^\n:]*)`).FindStringSubmatch(err.Error()); found != nil {
		within, _ := strconv.Atoi(found[1])
		line, cause = line+max(0, within-1), found[2]
	}
	return newFault("bad-yaml", "this is not valid YAML: %s", cause).at(line).fix("make the dump again, with kubectl get events -A -o json")
}

func (d *dumpParser) yamlItems(c *chunk, p *part) *fault {
	start, startLine, at, line := -1, 0, 0, c.line
	finish := func() *fault {
		if start < 0 {
			return nil
		}
		var it item
		if !it.setPlainYAML(c.text[start:at]) {
			return d.yaml(c.text[start:at], startLine, p)
		}
		if f := d.add(&it, startLine, p); f != nil {
			return f.at(startLine)
		}
		return nil
	}
	for text := range strings.Lines(c.text) {
		if text[0] > ' ' && text[0] != '#' {
			if f := finish(); f != nil {
				return f
			}
			if start = -1; strings.HasPrefix(text, "- ") {
				start, startLine = at, line
			} else if !isListLine(text) {
				return newFault("bad-yaml", "this line is no part of a list of events").at(line).
					fix("keep only what kubectl get events -A -o yaml prints")
			}
			p.namesKind = p.namesKind || strings.HasPrefix(text, "kind:")
		}
		at, line = at+len(text), line+1
	}
	return finish()
}

func isListLine(text string) bool {
	name, _, _ := strings.Cut(text, ":")
	return name == "apiVersion" || name == "items" || name == "kind" || name == "metadata" || strings.HasPrefix(text, "---")
}

// setPlainYAML reads an item that is laid out as kubectl does it, many times
// faster than a YAML parser. It reports false for anything it is not sure of.
func (it *item) setPlainYAML(text string) bool {
	var parent string
	unwanted := 0 // deeper lines belong to a field that does not matter
	for line := range strings.Lines(text) {
		indent := skipSpace(line, 0)
		if line[0] == '-' { // the first line
			indent = skipSpace(line, 1)
		}
		if indent == len(line) || unwanted > 0 && indent > unwanted {
			continue
		}
		if indent == unwanted && strings.HasPrefix(line[indent:], "- ") {
			continue
		}
		name, value, isField := strings.Cut(line[indent:], ":")
		if !isField || !isWord(name) || value != "" && value[0] > ' ' || strings.Contains(line[:indent], "\t") {
			return false
		}
		value = strings.TrimSpace(value)
		switch unwanted = 0; {
		case indent == 2 && holdsFields(name):
			if parent = name; value != "" && value != "{}" && value != "null" {
				return false
			}
			continue
		case indent == 2:
			parent = ""
		case indent != 4 || parent == "":
			return false
		}
		if field := it.field(parent, name); field == nil {
			unwanted = indent
		} else if *field, isField = plainScalar(value); !isField {
			return false
		}
	}
	return true
}

// plainScalar reads a value that is on one line and needs no decoding.
func plainScalar(value string) (text string, plain bool) {
	if quoted, isQuoted := strings.CutPrefix(value, `"`); isQuoted {
		text, closed := strings.CutSuffix(quoted, `"`)
		return text, closed && !strings.ContainsAny(text, `"\`)
	}
	if value == "null" {
		return "", true
	}
	return value, isWord(value) && value[len(value)-1] != ':'
}

func isWord(text string) bool {
	for i := range len(text) {
		b := text[i]
		alphanumeric := b|0x20 >= 'a' && b|0x20 <= 'z' || b >= '0' && b <= '9'
		if !alphanumeric && (i == 0 || strings.IndexByte("-./:_", b) < 0) {
			return false
		}
	}
	return text != ""
}
