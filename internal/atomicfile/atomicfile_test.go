package atomicfile

import (
	"errors"
	"io"
	"os"
	"testing"
)

func writeText(path, text string, failure error) error {
	return Write(path, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return errors.Join(err, failure)
	})
}

func wantText(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); string(got) != want {
		t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
	}
}

func TestAFailedWriteLeavesTheOldFileAndNoOther(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("out", []byte("old"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := writeText("out", "half", io.ErrShortWrite); !errors.Is(err, io.ErrShortWrite) {
		t.Errorf("got %v", err)
	}
	wantText(t, "out", "old")
	if entries, _ := os.ReadDir("."); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestPathsMeanWhatTheyDoToTheSystem(t *testing.T) {
	t.Chdir(t.TempDir())
	err := errors.Join(os.MkdirAll("a/b", 0o755), os.Symlink("a/b", "link"), os.Symlink("new", "a/dangling"),
		writeText("x", "mine", nil), writeText("link/../x", "other", nil), writeText("a/dangling", "through", nil))
	if err != nil {
		t.Fatal(err)
	}
	wantText(t, "x", "mine")
	wantText(t, "a/x", "other")
	wantText(t, "a/new", "through")
	if !SameTarget("link/../y", "a/y") || SameTarget("link/../y", "y") {
		t.Error("link/../y must be a/y")
	}
}
