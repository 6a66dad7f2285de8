package job

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

// An Output is a path that a flag names. An empty path asks for nothing.
type Output struct{ Flag, Path string }

// CheckOutputs refuses, before any work, outputs that could not be written or
// that would replace an input or each other.
func CheckOutputs(inputs []string, outputs ...Output) error {
	taken := map[string]string{}
	for _, o := range outputs {
		if o.Path == "" {
			continue
		}
		target, info := resolve(o.Path)
		if other, clash := taken[target]; clash && target != os.DevNull {
			return fmt.Errorf("%s and %s both write to %s; give each its own file", other, o.Flag, o.Path)
		}
		taken[target] = o.Flag
		switch {
		case info != nil && info.IsDir():
			return fmt.Errorf("%s %s: this is a folder; name a file", o.Flag, o.Path)
		case o.Path == Stdio || info != nil && !info.Mode().IsRegular():
			continue
		case info != nil && isInput(info, inputs):
			return fmt.Errorf("%s %s would replace an input; choose another name", o.Flag, o.Path)
		}
		trial, err := createBeside(target)
		if err != nil {
			return fmt.Errorf("%s %s: cannot write in %s: %w", o.Flag, o.Path, filepath.Dir(o.Path), cause(err))
		}
		discard(trial)
	}
	return nil
}

func isInput(output fs.FileInfo, inputs []string) bool {
	for _, input := range inputs {
		info, err := os.Stat(input)
		if input == Stdio {
			info, err = os.Stdin.Stat()
		}
		if err == nil && os.SameFile(info, output) {
			return true
		}
	}
	return false
}

// resolve follows links, so that a link is written through and not replaced.
// The info is nil if nothing is there yet.
func resolve(path string) (string, fs.FileInfo) {
	if path == Stdio {
		return path, nil
	}
	target := path
	if linked, err := filepath.EvalSymlinks(path); err == nil {
		target = linked
	} else if folder, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		target = filepath.Join(folder, filepath.Base(path))
	}
	if absolute, err := filepath.Abs(target); err == nil {
		target = absolute
	}
	info, _ := os.Stat(path)
	return target, info
}

// WriteFile makes a file that appears whole or not at all. Stdio is stdout.
func WriteFile(path string, stdout io.Writer, write func(io.Writer) error) error {
	target, info := resolve(path)
	if path == Stdio || isStdout(info) {
		return write(stdout)
	}
	if info != nil && !info.Mode().IsRegular() { // a device or a pipe cannot be replaced
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(write(file), file.Close())
	}
	file, err := createBeside(target)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, cause(err))
	}
	defer discard(file)
	if info != nil {
		err = file.Chmod(info.Mode().Perm())
	}
	if err == nil {
		err = errors.Join(write(file), file.Close())
	}
	if err == nil {
		err = os.Rename(file.Name(), target)
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok && failure.Path == file.Name() {
		return fmt.Errorf("cannot write %s: %w", path, failure.Err)
	}
	return err
}

// WritesStdout reports whether an output path is standard output, by any name.
func WritesStdout(path string) bool {
	_, info := resolve(path)
	return path == Stdio || path != "" && path != os.DevNull && isStdout(info)
}

func isStdout(info fs.FileInfo) bool {
	stdout, err := os.Stdout.Stat()
	return info != nil && err == nil && os.SameFile(info, stdout)
}

// cause drops the name of a temporary file, which would only puzzle.
func cause(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}

// unfinished holds the temporary files that an interrupt must remove.
var unfinished = struct {
	sync.Mutex
	files map[*os.File]bool
}{files: map[*os.File]bool{}}

func createBeside(target string) (*os.File, error) {
	unfinished.Lock()
	defer unfinished.Unlock()
	// Unlike os.CreateTemp, this leaves the mode to the user's umask.
	file, err := os.OpenFile(filepath.Join(filepath.Dir(target), ".ratelab-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err == nil {
		unfinished.files[file] = true
	}
	return file, err
}

func discard(file *os.File) {
	unfinished.Lock()
	defer unfinished.Unlock()
	remove(file)
}

func remove(file *os.File) {
	file.Close()
	os.Remove(file.Name()) // it is already gone if it was finished
	delete(unfinished.files, file)
}

// AbandonFiles removes every unfinished file and lets no other begin. The process must then exit.
func AbandonFiles() {
	unfinished.Lock()
	for file := range unfinished.files {
		remove(file)
	}
}
