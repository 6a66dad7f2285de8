package dump

import (
	"context"
	"errors"
	"io"
	"regexp"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/yamlnode"
	"github.com/ratelab/ratelab/sim/trace/record"
)

// A yamlParser reads a dump in YAML. It runs on one goroutine, since an alias may refer to any earlier item.
type yamlParser struct {
	parser
	input *yamlSplitter
	batch record.Batch
}

// readYAML merges one batch for each document.
func (d *Dumps) readYAML(ctx context.Context, in io.Reader, file *record.File, merge record.Merge) error {
	y := &yamlParser{parser: parser{dumps: d}, input: newYAMLSplitter(in)}
	for decoder := yaml.NewDecoder(y.input); ctx.Err() == nil; {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && y.input.err != nil && !errors.Is(y.input.err, io.EOF):
			return y.input.err // the library keeps only its text
		case err != nil:
			return y.notYAML(err, &document)
		}
		y.batch.Reset()
		d.truncated[file] = y.input.truncated
		if bad := y.object(document.Content[0], true); bad != nil {
			return bad
		}
		if bad := merge(&y.parser, &y.batch); bad != nil {
			return bad
		}
	}
	return ctx.Err()
}

// object reads an Event or, at the top of a document, a list of them.
func (y *yamlParser) object(node *yaml.Node, atTop bool) *record.Error {
	line := y.input.inputLine(node.Line)
	members, bad := y.members(node)
	if bad != nil || yamlnode.IsNull(node) {
		return bad
	}
	if items, isList := members["items"]; isList && atTop {
		if yamlnode.IsNull(&items) {
			return nil
		}
		node = yamlnode.Unalias(&items)
	}
	if node.Kind == yaml.SequenceNode && atTop {
		for _, item := range node.Content {
			if bad := y.object(item, false); bad != nil {
				return bad
			}
		}
		return nil
	}
	if watched, isWatchEvent := members["object"]; isWatchEvent {
		members, bad = y.members(&watched)
		if bad != nil {
			return bad
		}
	}
	var it item
	if bad := y.setFields(&it, "", members); bad != nil {
		return bad
	}
	if bad := y.add(&it, line, &y.batch); bad != nil {
		return bad.AtLine(line)
	}
	return nil
}

// setFields takes the members of an Event, or of the member of it that parent names.
func (y *yamlParser) setFields(it *item, parent string, members map[string]yaml.Node) *record.Error {
	for name, node := range members {
		value := yamlnode.Unalias(&node)
		if field := it.field(parent, name); field != nil && !yamlnode.IsNull(value) {
			*field = value.Value
		}
		if parent != "" || !holdsFields(name) {
			continue
		}
		inner, bad := y.members(value)
		if bad != nil {
			return bad
		}
		if bad := y.setFields(it, name, inner); bad != nil {
			return bad
		}
	}
	return nil
}

// members returns nothing for a node that is no mapping. The library applies merge keys, and refuses repeated ones.
func (y *yamlParser) members(node *yaml.Node) (members map[string]yaml.Node, bad *record.Error) {
	if yamlnode.Unalias(node).Kind != yaml.MappingNode {
		return nil, nil
	}
	if err := node.Decode(&members); err != nil {
		return nil, y.notYAML(err, node)
	}
	return members, nil
}

// yamlError matches the library's line and cause, and stops before any text that it quotes from the file.
var yamlError = regexp.MustCompile("^yaml: (?:unmarshal errors:\\s*)?(?:line (\\d+): )?(mapping key|[^\n:`\"]*)")

func (y *yamlParser) notYAML(err error, near *yaml.Node) *record.Error {
	line, cause := near.Line, "it cannot be parsed"
	if found := yamlError.FindStringSubmatch(err.Error()); found != nil {
		cause = found[2]
		if n, err := strconv.Atoi(found[1]); err == nil {
			line = n
		}
	}
	if cause == "mapping key" {
		cause = "a key is repeated"
	}
	return record.Errorf("bad-yaml", "this is not valid YAML: %s", cause).AtLine(y.input.inputLine(line)).
		WithFix(dumpAgain)
}
