// Package input turns the arguments that name a trace into streams of text.
package input

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The argument that stands for standard input, and its name in messages.
const (
	StdinPath = "-"
	StdinName = "stdin"
)

// A File is one input.
type File struct {
	Path     string
	Name     string // for messages
	Size     int64  // -1 for a pipe
	Argument int    // which argument stands for it
	InFolder bool   // it was found in a folder, and not named

	info fs.FileInfo // nil for standard input
}

// List lists each file once, however many arguments reach it.
func List(args []string) ([]*File, error) {
	if len(args) == 0 {
		return nil, errors.New("no trace was named")
	}
	var files []*File
	var listed fileSet
	for argument, arg := range args {
		found, err := expand(arg)
		if err != nil {
			return nil, err
		}
		for _, f := range found {
			isFirstStdin := f.Path == StdinPath && slices.Index(args, StdinPath) == argument
			if isFirstStdin || f.info != nil && listed.add(f.info) {
				f.Argument = argument
				files = append(files, f)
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
func expand(arg string) ([]*File, error) {
	if arg == StdinPath {
		return []*File{{Path: arg, Name: StdinName, Size: -1}}, nil
	}
	files, err := filesUnder(arg, false, new(fileSet))
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("the folder %s holds no files", arg)
	}
	return files, err
}

// filesUnder follows links, and enters each folder once.
func filesUnder(path string, inFolder bool, entered *fileSet) ([]*File, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.Mode().IsRegular():
		return []*File{{Path: path, Name: path, info: info, Size: info.Size(), InFolder: inFolder}}, nil
	case !info.IsDir():
		return []*File{{Path: path, Name: path, info: info, Size: -1, InFolder: inFolder}}, nil
	case !entered.add(info):
		return nil, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	var files []*File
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

// TotalSize returns the size of the files together, or 0 if it is not known.
func TotalSize(files []*File) (total int64) {
	for _, f := range files {
		if f.Size < 0 {
			return 0
		}
		total += f.Size
	}
	return total
}

// Open returns the file's bytes.
func (f *File) Open(stdin io.Reader) (io.ReadCloser, error) {
	switch {
	case f.Path != StdinPath:
		return os.Open(f.Path)
	case stdin == nil:
		return nil, errors.New("standard input cannot be read here")
	}
	return io.NopCloser(stdin), nil
}
