// Package output writes the files that a user names, without harm to any input.
package output

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/ratelab/ratelab/internal/atomicfile"
)

// Stdio is the path that stands for standard output or input.
const Stdio = "-"

// A File is a path that a flag names. An empty path asks for nothing.
type File struct{ Flag, Path string }

// Check refuses, before any work, outputs that could not be written, or that
// would replace each other or an input. It lists the inputs only if it has to.
func Check(outputs []File, inputs func() []string) error {
	if err := checkWritable(outputs); err != nil {
		return err
	}
	return checkNotInputs(outputs, inputs)
}

func checkWritable(outputs []File) error {
	for i, o := range outputs {
		if o.Path == "" {
			continue
		}
		for _, other := range outputs[:i] {
			if clash(other.Path, o.Path) {
				return fmt.Errorf("%s and %s both write to %s; give each its own file", other.Flag, o.Flag, o.Path)
			}
		}
		switch info := statOutput(o.Path); {
		case info != nil && info.IsDir():
			return fmt.Errorf("%s %s: this is a folder; name a file", o.Flag, o.Path)
		case o.Path == Stdio || info != nil && !info.Mode().IsRegular():
			continue
		}
		if err := atomicfile.Check(o.Path); err != nil {
			return fmt.Errorf("%s %s: cannot write in %s: %w", o.Flag, o.Path, filepath.Dir(o.Path), err)
		}
	}
	return nil
}

func clash(a, b string) bool {
	switch {
	case a == "" || a == os.DevNull:
		return false
	case WritesStdout(a) || WritesStdout(b):
		return WritesStdout(a) && WritesStdout(b)
	}
	return atomicfile.SameTarget(a, b)
}

// checkNotInputs lists the inputs only if an output already exists. Standard input always counts as one.
func checkNotInputs(outputs []File, inputs func() []string) error {
	for _, o := range outputs {
		output := statOutput(o.Path)
		if output == nil || !output.Mode().IsRegular() {
			continue
		}
		if isOpenAs(os.Stdin, output) {
			return fmt.Errorf("%s %s would replace an input, the file on standard input; choose another name",
				o.Flag, o.Path)
		}
		for _, input := range inputs() {
			if info, err := os.Stat(input); input != Stdio && err == nil && os.SameFile(info, output) {
				return fmt.Errorf("%s %s would replace an input, or a file that an input names; choose another name",
					o.Flag, o.Path)
			}
		}
	}
	return nil
}

// statOutput returns nil for Stdio, and for a path where nothing is yet.
func statOutput(path string) fs.FileInfo {
	info, err := os.Stat(path)
	if path == Stdio || err != nil {
		return nil
	}
	return info
}

func isOpenAs(stream *os.File, info fs.FileInfo) bool {
	open, err := stream.Stat()
	return info != nil && err == nil && os.SameFile(info, open)
}

// Write makes a file that appears whole or not at all. Stdio is stdout.
func Write(path string, stdout io.Writer, write func(io.Writer) error) error {
	switch info := statOutput(path); {
	case WritesStdout(path):
		return write(stdout)
	case info == nil || info.Mode().IsRegular():
		return atomicfile.Write(path, write)
	}
	// A device or a pipe cannot be replaced.
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}

// WritesStdout reports whether an output path is standard output, by any name.
func WritesStdout(path string) bool {
	return path == Stdio || path != os.DevNull && isOpenAs(os.Stdout, statOutput(path))
}

// Replaces reports whether writing to a path would take the place of a file that has something in it.
func Replaces(path string) bool {
	info := statOutput(path)
	return info != nil && info.Mode().IsRegular() && info.Size() > 0 && !WritesStdout(path)
}
