package dump

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/ratelab/ratelab/sim/trace/record"
)

const (
	// yamlBatch is about how much of a list the YAML library is given at once.
	yamlBatch = 32 << 10
	// maxYAMLDocument bounds what cannot be split, for the library needs many times a text's size in memory.
	maxYAMLDocument = 32 << 20
)

// A yamlSplitter adds document separators to a dump, because the YAML library holds a whole document in memory.
// It splits a long list between its items, and separates objects that were appended to one file with >>.
// It reads no values: the library does that, and remembers anchors from one document to the next.
type yamlSplitter struct {
	lines *bufio.Scanner
	ready bytes.Buffer
	err   error

	line  int   // of the input
	added []int // the lines of the output that are not in the input
	size  int   // of the current document

	keys      map[string]bool // at the top level of the current object
	inItems   bool
	itemStart []byte // the indentation and the dash that begin each item of the current list
	truncated bool   // some object lacked what kubectl prints last
}

func newYAMLSplitter(in io.Reader) *yamlSplitter {
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, maxYAMLDocument)
	return &yamlSplitter{lines: lines, keys: map[string]bool{}}
}

func (s *yamlSplitter) Read(p []byte) (int, error) {
	for s.err == nil && s.ready.Len() < len(p) {
		if !s.lines.Scan() {
			s.endObject()
			s.err = cmp.Or(s.lines.Err(), io.EOF)
			break
		}
		s.take(s.lines.Bytes())
	}
	if s.size > maxYAMLDocument || errors.Is(s.err, bufio.ErrTooLong) {
		s.err = record.Errorf("past-limit", "a YAML record is longer than %s, which is the limit",
			humanize.IBytes(maxYAMLDocument)).AtLine(s.line).WithFix(dumpAgain)
		return 0, s.err
	}
	if s.ready.Len() == 0 {
		return 0, s.err
	}
	return s.ready.Read(p)
}

func (s *yamlSplitter) take(line []byte) {
	text := bytes.TrimLeft(line, " ")
	indent := len(line) - len(text)
	switch {
	case len(text) == 0 || text[0] == '#':
	case bytes.HasPrefix(line, []byte("---")):
		s.endObject()
	case string(text) == "-" || bytes.HasPrefix(text, []byte("- ")):
		s.takeDash(line[:indent+1])
	case indent == 0:
		s.takeKey(line)
	}
	s.line++
	s.size += len(line) + 1
	s.ready.Write(line)
	s.ready.WriteByte('\n')
}

func (s *yamlSplitter) takeDash(start []byte) {
	isBareList := len(s.keys) == 0 && len(start) == 1
	if s.itemStart == nil && (s.inItems || isBareList) {
		s.itemStart = bytes.Clone(start)
	}
	if s.size < yamlBatch || !bytes.Equal(start, s.itemStart) {
		return
	}
	s.add("---")
	if s.inItems {
		s.add("items:")
	}
	s.size = 0
}

func (s *yamlSplitter) takeKey(line []byte) {
	key, value, isKey := bytes.Cut(line, []byte(":"))
	if !isKey || line[0] == '{' || line[0] == '[' {
		return
	}
	name := string(bytes.Trim(key, `"' `))
	if s.keys[name] {
		s.endObject()
		s.add("---")
	}
	value, _, _ = bytes.Cut(value, []byte("#"))
	s.keys[name], s.itemStart = true, nil
	s.inItems = name == "items" && len(bytes.TrimSpace(value)) == 0
}

// endObject relies on kubectl's sorting of keys, which puts kind after a list's items, and metadata after kind.
func (s *yamlSplitter) endObject() {
	if len(s.keys) > 0 && (!s.keys["kind"] || !s.keys["items"] && !s.keys["metadata"]) {
		s.truncated = true
	}
	clear(s.keys)
	s.inItems, s.itemStart, s.size = false, nil, 0
}

func (s *yamlSplitter) add(line string) {
	s.added = append(s.added, s.line+len(s.added)+1)
	s.ready.WriteString(line + "\n")
}

// inputLine turns a line of the output into a line of the input.
func (s *yamlSplitter) inputLine(line int) int {
	before, _ := slices.BinarySearch(s.added, line)
	return line - before
}
