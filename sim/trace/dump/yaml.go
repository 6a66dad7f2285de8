package trace

import (
	"context"
	"errors"
	"io"
	"regexp"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/yamlnode"
)

// A yamlParser reads a dump in YAML. It runs on one goroutine, since an alias may refer to any earlier item.
type yamlParser struct {
	dumpParser
	input *yamlSplitter
	part  part
}

// readYAML merges one part for each document.
func (c *collection) readYAML(ctx context.Context, in io.Reader, merge func(*part) *fault) error {
	y := &yamlParser{dumpParser: dumpParser{attributes: c.attributes}, input: newYAMLSplitter(in)}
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
		y.part.reset()
		y.part.truncated = y.input.truncated
		if f := y.object(document.Content[0], true); f != nil {
			return f
		}
		if f := merge(&y.part); f != nil {
			return f
		}
	}
	return ctx.Err()
}

// object reads an Event or, at the top of a document, a list of them.
func (y *yamlParser) object(node *yaml.Node, atTop bool) *fault {
	line := y.input.inputLine(node.Line)
	members, f := y.members(node)
	if f != nil || yamlnode.IsNull(node) {
		return f
	}
	if items, isList := members["items"]; isList && atTop {
		if yamlnode.IsNull(&items) {
			return nil
		}
		node = yamlnode.Unalias(&items)
	}
	if node.Kind == yaml.SequenceNode && atTop {
		for _, item := range node.Content {
			if f := y.object(item, false); f != nil {
				return f
			}
		}
		return nil
	}
	if watched, isWatchEvent := members["object"]; isWatchEvent {
		if members, f = y.members(&watched); f != nil {
			return f
		}
	}
	var it item
	if f := y.setFields(&it, "", members); f != nil {
		return f
	}
	if f := y.add(&it, line, &y.part); f != nil {
		return f.at(line)
	}
	return nil
}

// setFields takes the members of an Event, or of the member of it that parent names.
func (y *yamlParser) setFields(it *item, parent string, members map[string]yaml.Node) *fault {
	for name, node := range members {
		value := yamlnode.Unalias(&node)
		if field := it.field(parent, name); field != nil && !yamlnode.IsNull(value) {
			*field = value.Value
		}
		if parent != "" || !holdsFields(name) {
			continue
		}
		inner, f := y.members(value)
		if f != nil {
			return f
		}
		if f := y.setFields(it, name, inner); f != nil {
			return f
		}
	}
	return nil
}

// members returns nothing for a node that is no mapping. The library applies merge keys, and refuses repeated ones.
func (y *yamlParser) members(node *yaml.Node) (members map[string]yaml.Node, f *fault) {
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

func (y *yamlParser) notYAML(err error, near *yaml.Node) *fault {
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
	return newFault("bad-yaml", "this is not valid YAML: %s", cause).at(y.input.inputLine(line)).fix(dumpAgain)
}
