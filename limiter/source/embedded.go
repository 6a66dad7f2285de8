package source

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"path"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/yamlnode"
)

const (
	maxNesting    = 8 // of files within files; real ones reach three
	shortestLimit = len("- {type: User,qps: 1}")
)

// Inside returns the file that a string holds, decoded if it is base64.
func (t *Text) Inside(n *yaml.Node, name string) *Text {
	inner := &Text{File: t.File, Outer: t, Name: name, origin: origin{n.Line, n.Column, true}, Data: unpack(n.Value)}
	if inner.Data != nil {
		return inner
	}
	inner.Data = []byte(n.Value)
	if n.Style&yaml.LiteralStyle != 0 && !t.origin.pinned {
		// The block starts on the next line, and has lost its indentation.
		body := strings.TrimLeft(n.Value, "\n")
		first, _, _ := strings.Cut(body, "\n")
		written := t.line(n.Line - t.origin.line + 1 + len(n.Value) - len(body))
		inner.origin = origin{line: n.Line, column: t.origin.column + max(0, strings.Index(written, first))}
	}
	return inner
}

// unpack decodes base64, gzipped or not. It returns nil for any other string.
func unpack(value string) []byte {
	if len(value) < shortestLimit || strings.ContainsAny(value[:shortestLimit], ": ") {
		return nil
	}
	// The lines of a folded string are joined by spaces.
	data, err := base64.StdEncoding.DecodeString(strings.ReplaceAll(value, " ", ""))
	if err != nil {
		return nil
	}
	if unzipped, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		data, _ = io.ReadAll(io.LimitReader(unzipped, yamlnode.MaxSize+1))
	}
	return data
}

// fileName returns the path that the surroundings of a node give to it as a file, or "".
func fileName(at *Location) string {
	if !yamlnode.OneOf(at.Key, "content", "contents", "inline", "block", "content_base64") {
		return at.Key
	}
	if name := yamlnode.TextAt(at.ParentNode(), "path|dest|filename|destination"); name != "" {
		return path.Clean(name)
	}
	return ""
}

func (t *Text) depth() int {
	if t.Outer == nil {
		return 0
	}
	return 1 + t.Outer.depth()
}
