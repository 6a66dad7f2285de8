package config

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	maxNesting    = 8 // of files within files; real ones reach three
	shortestLimit = len("- {type: User,qps: 1}")
)

// clues are the words without which a string is not worth parsing. The last
// two mark a manifest that may hold limits in base64.
var clues = []string{"qps", "RateLimit", "ratelimit", "rate_limit", "AdmissionConfig", "kind: Secret", "encoding:"}

func hasClue(data []byte) bool {
	return slices.ContainsFunc(clues, func(clue string) bool { return bytes.Contains(data, []byte(clue)) })
}

// inside returns the file that a string holds, decoded if it is base64.
func (t *text) inside(n *yaml.Node, name string) *text {
	inner := &text{file: t.file, outer: t, name: name, origin: origin{n.Line, n.Column, true}, data: unpack(n.Value)}
	if inner.data != nil {
		return inner
	}
	inner.data = []byte(n.Value)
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
	data, err := base64.StdEncoding.DecodeString(strings.ReplaceAll(value, " ", "")) // folded lines are joined by spaces
	if err != nil {
		return nil
	}
	if unzipped, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		data, _ = io.ReadAll(io.LimitReader(unzipped, maxSize+1))
	}
	return data
}

// fileName returns the path that a mapping gives to what is under one of its keys, or "".
func fileName(holder *yaml.Node, key string) string {
	if !oneOf(key, "content", "contents", "inline", "block") {
		return key
	}
	if name := scalar(get(holder, "path|dest")); name != "" {
		return path.Clean(name)
	}
	return ""
}

var (
	blockStart = regexp.MustCompile("<<-? ?['\"]?([A-Za-z_]\\w*)['\"]?(?:\\s|$)|^\\s*(```)")
	redirect   = regexp.MustCompile(`(?:>|\btee(?: +-\S+)*)\s*["']?([^\s"'<>|]+)`)
)

// blocks returns the here-documents and fenced blocks of a script, a
// Terraform file or a page of Markdown.
func (t *text) blocks() (blocks []*text) {
	var open *text
	var end string
	number := 0
	for line := range strings.Lines(t.String()) {
		number++
		if open != nil && strings.TrimSpace(line) == end {
			blocks, open = append(blocks, open), nil
		} else if open != nil {
			open.data = append(open.data, line...)
		} else if match := blockStart.FindStringSubmatch(line); match != nil {
			open, end = &text{file: t.file, outer: t, origin: t.origin}, match[1]+match[2]
			if !t.origin.pinned {
				open.origin.line += number
			}
			if target := redirect.FindStringSubmatch(line); target != nil {
				open.name = path.Clean(target[1])
			}
		}
	}
	return blocks
}

func (t *text) depth() int {
	if t.outer == nil {
		return 0
	}
	return 1 + t.outer.depth()
}
