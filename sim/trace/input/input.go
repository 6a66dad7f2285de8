package trace

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ratelab/ratelab/internal/filetype"
)

const (
	stdinPath = "-"
	stdinName = "stdin"
)

// A file is one input, and what reading it found.
type file struct {
	path     string
	name     string      // for messages
	info     fs.FileInfo // nil for standard input
	size     int64       // -1 for a pipe
	argument int
	inFolder bool // found, not named

	format *format // nil if it held nothing to read
	survey
}

// Files returns the files that the arguments stand for, without "-".
func Files(args []string) ([]string, error) {
	files, err := listFiles(args)
	var paths []string
	for _, f := range files {
		if f.path != stdinPath {
			paths = append(paths, f.path)
		}
	}
	return paths, err
}

// listFiles lists each file once, however many arguments reach it.
func listFiles(args []string) ([]*file, error) {
	if len(args) == 0 {
		return nil, errors.New("no trace was named")
	}
	var files []*file
	var listed fileSet
	for argument, arg := range args {
		found, err := expand(arg)
		if err != nil {
			return nil, err
		}
		for _, f := range found {
			if f.path == stdinPath && slices.Index(args, stdinPath) == argument || f.info != nil && listed.add(f.info) {
				f.argument, files = argument, append(files, f)
			}
		}
	}
	return files, nil
}

// A fileSet knows a file by any of its paths. It groups files by size, since they can only be compared in pairs.
type fileSet struct{ bySize map[int64][]fs.FileInfo }

// add reports whether the file is new.
func (s *fileSet) add(info fs.FileInfo) bool {
	alike := s.bySize[info.Size()]
	if slices.ContainsFunc(alike, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
		return false
	}
	if s.bySize == nil {
		s.bySize = map[int64][]fs.FileInfo{}
	}
	s.bySize[info.Size()] = append(alike, info)
	return true
}

// expand returns the file that an argument names, or the files under it that are not hidden.
func expand(arg string) ([]*file, error) {
	if arg == stdinPath {
		return []*file{{path: arg, name: stdinName, size: -1}}, nil
	}
	files, err := filesUnder(arg, false, new(fileSet))
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("the folder %s holds no files", arg)
	}
	return files, err
}

// filesUnder follows links, and enters each folder once.
func filesUnder(path string, inFolder bool, entered *fileSet) ([]*file, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.Mode().IsRegular():
		return []*file{{path: path, name: path, info: info, size: info.Size(), inFolder: inFolder}}, nil
	case !info.IsDir():
		return []*file{{path: path, name: path, info: info, size: -1, inFolder: inFolder}}, nil
	case !entered.add(info):
		return nil, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	var files []*file
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		found, err := filesUnder(filepath.Join(path, entry.Name()), true, entered)
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	return files, nil
}

func totalSize(files []*file) (total int64) {
	for _, f := range files {
		if f.size < 0 {
			return 0
		}
		total += f.size
	}
	return total
}

func (f *file) open(stdin io.Reader) (io.ReadCloser, error) {
	switch {
	case f.path != stdinPath:
		return os.Open(f.path)
	case stdin == nil:
		return nil, errors.New("standard input cannot be read here")
	}
	return io.NopCloser(stdin), nil
}

// decoded returns the text in some bytes, which may be gzipped and may start with a byte order mark.
func decoded(raw io.Reader) (io.Reader, error) {
	const buffer = 64 << 10 // longer reads pass it by
	in := bufio.NewReaderSize(raw, buffer)
	if start, _ := in.Peek(2); string(start) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(in)
		if err != nil {
			return nil, gzipFault(err)
		}
		in = bufio.NewReaderSize(gzipReader{unzipped}, buffer)
	}
	start, _ := in.Peek(filetype.ArchiveStart)
	if f := checkNotArchive(start); f != nil {
		return nil, f
	}
	skipZeros(in)
	if start, _ := in.Peek(1); len(start) == 1 && start[0] >= 0xef {
		return transform.NewReader(in, unicode.BOMOverride(transform.Nop)), nil
	}
	return in, nil
}

// checkNotArchive refuses an archive even in a folder, since some of the events are likely to be in it.
func checkNotArchive(start []byte) *fault {
	switch format := filetype.Archive(start); {
	case format == "":
		return nil
	case format == "zip" && filetype.IsWorkbook(start):
		return newFault(ruleNotTrace, "this is a workbook or another office document").fix("save the sheet as CSV")
	default:
		return newFault("archive", "this file is packed with %s, which ratelab does not unpack", format).
			fix("unpack it into a folder that does not hold the packed file, and give that folder or the files in it")
	}
}

// skipZeros passes over the hole that logrotate's copytruncate leaves at the start of a log.
func skipZeros(in *bufio.Reader) {
	for {
		start, _ := in.Peek(filetype.ArchiveStart) // the next read reports any error
		if n, _ := in.Discard(len(start) - len(bytes.TrimLeft(start, "\x00"))); n == 0 {
			return
		}
	}
}

// gzipReader keeps a truncated stream from looking like the end of a file.
type gzipReader struct{ io.Reader }

func (r gzipReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		return n, gzipFault(err)
	}
	return n, err
}

func gzipFault(err error) *fault {
	return newFault("bad-gzip", "the gzip data is truncated or damaged (%v), so events are missing", err).
		fix("copy the file again, once it has been written in full")
}

type countingReader struct {
	io.Reader
	count *atomic.Int64
}

func (r countingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.count.Add(int64(n))
	return n, err
}

// carriageReturns reads a file whose lines end in a carriage return alone.
type carriageReturns struct{ io.Reader }

func (r carriageReturns) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	for i, b := range p[:n] {
		if b == '\r' {
			p[i] = '\n'
		}
	}
	return n, err
}
