// Package atomicfile writes files that appear whole or not at all.
package atomicfile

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

// Write fills a temporary file, and then renames it to path. A file that is
// replaced keeps its permissions, and a link is written through.
func Write(path string, write func(io.Writer) error) error {
	target := followLinks(path)
	file, err := createBeside(target)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	defer discard(file)
	err = fill(file, target, write)
	if failure, ok := errors.AsType[*fs.PathError](err); ok && failure.Path == file.Name() {
		return fmt.Errorf("cannot write %s: %w", path, failure.Err) // the temporary name would only puzzle
	}
	if err != nil {
		return err
	}
	return os.Rename(file.Name(), target)
}

func fill(file *os.File, target string, write func(io.Writer) error) error {
	if old, err := os.Stat(target); err == nil {
		if err := file.Chmod(old.Mode().Perm()); err != nil {
			return err
		}
	}
	if err := write(file); err != nil {
		return err
	}
	// Without this, a crash just after the rename could leave an empty file in place of the old one.
	if err := file.Sync(); err != nil && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return file.Close()
}

// Check returns the reason why Write could not create its temporary file, or nil.
func Check(path string) error {
	file, err := createBeside(followLinks(path))
	if err == nil {
		discard(file)
	}
	return err
}

// SameTarget reports whether Write would give two paths the same file, which need not exist yet.
func SameTarget(a, b string) bool {
	folderA, nameA := filepath.Split(followLinks(a))
	folderB, nameB := filepath.Split(followLinks(b))
	infoA, errA := os.Stat(folderA + ".")
	infoB, errB := os.Stat(folderB + ".")
	return nameA == nameB && errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// followLinks returns the path that a link leads to, even if nothing is there yet.
// It never cleans a path, because link/../x and x can be different files.
func followLinks(path string) string {
	const mostLinks = 40 // as in Linux
	for range mostLinks {
		next, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(next) {
			folder, _ := filepath.Split(path)
			next = folder + next
		}
		path = next
	}
	return path
}

// unfinished holds the temporary files that an interrupt must remove.
var unfinished = struct {
	sync.Mutex
	files map[*os.File]bool
}{files: map[*os.File]bool{}}

func createBeside(target string) (*os.File, error) {
	unfinished.Lock()
	defer unfinished.Unlock()
	folder, _ := filepath.Split(target)
	// Unlike os.CreateTemp, this leaves the mode to the user's umask.
	file, err := os.OpenFile(folder+".ratelab-"+rand.Text(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, errors.Unwrap(err) // the cause, without the temporary name
	}
	unfinished.files[file] = true
	return file, nil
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

// Abandon removes every unfinished file and lets no other begin. The process must then exit.
func Abandon() {
	unfinished.Lock()
	for file := range unfinished.files {
		remove(file)
	}
}
