package trace

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	stdinPath = "-"
	stdinName = "stdin"
)

// A file is one input, and what reading it found.
type file struct {
	path     string
	name     string // for messages
	size     int64  // -1 for a pipe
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
	listed := map[string]bool{}
	for argument, arg := range args {
		found, err := expand(arg)
		if err != nil {
			return nil, err
		}
		for _, f := range found {
			if id := identity(f.path); !listed[id] {
				listed[id], f.argument, files = true, argument, append(files, f)
			}
		}
	}
	return files, nil
}

func identity(path string) string {
	absolute, _ := filepath.Abs(path)
	if resolved, err := filepath.EvalSymlinks(absolute); err == nil && path != stdinPath {
		return resolved
	}
	return path
}

// expand returns the file that an argument names, or the files under it that are not hidden.
func expand(arg string) ([]*file, error) {
	if arg == stdinPath {
		return []*file{{path: arg, name: stdinName, size: -1}}, nil
	}
	info, err := os.Stat(arg)
	switch {
	case err != nil:
		return nil, err
	case info.Mode().IsRegular():
		return []*file{{path: arg, name: arg, size: info.Size()}}, nil
	case !info.IsDir():
		return []*file{{path: arg, name: arg, size: -1}}, nil
	}
	var files []*file
	root := arg + string(filepath.Separator) // so that a link to a folder is followed
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		hidden := path != root && strings.HasPrefix(filepath.Base(path), ".")
		switch {
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden || err != nil:
			return err
		}
		info, err := os.Stat(path)
		if err == nil && info.Mode().IsRegular() {
			files = append(files, &file{path: path, name: path, size: info.Size(), inFolder: true})
		}
		return err
	})
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("the folder %s holds no files", arg)
	}
	return files, err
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
	if start, _ := in.Peek(1); len(start) == 1 && start[0] >= 0xef {
		return transform.NewReader(in, unicode.BOMOverride(transform.Nop)), nil
	}
	return in, nil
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
