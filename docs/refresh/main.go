// Refresh runs the commands that README.md and docs/*.md show, and rewrites
// their output and pictures in place. Run it from the repository's root:
//
//	go run ./docs/refresh [-check] [PAGE...]
//
// docs/ci.md says how a page marks its commands.
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/rogpeppe/go-internal/diff"
)

func main() {
	log.SetFlags(0)
	check := flag.Bool("check", false, "write nothing, and fail if anything is stale")
	flag.Parse()
	if err := buildAndRefresh(flag.Args(), *check); err != nil {
		log.Fatal(err)
	}
}

func buildAndRefresh(pages []string, check bool) error {
	programs, err := os.MkdirTemp("", "ratelab-docs")
	if err != nil {
		return err
	}
	defer os.RemoveAll(programs)
	// A stamped revision would make every commit stale.
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", programs,
		"./cmd/ratelab").CombinedOutput(); err != nil {
		return fmt.Errorf("building ./cmd/ratelab: %w\n%s", err, out)
	}
	return refresh(programs, pages, check)
}

// files holds contents by path.
type files map[string][]byte

// refresh brings the pages up to date, or all of them if none is named.
func refresh(programs string, pages []string, check bool) error {
	var faults []error
	whole := len(pages) == 0
	if whole {
		pages, _ = filepath.Glob("docs/*.md") // fails only for a bad pattern
		pages = append(pages, "README.md")
	}
	fresh := files{}
	for _, page := range pages {
		faults = append(faults, render(programs, filepath.Clean(page), fresh))
	}
	if whole && errors.Join(faults...) == nil {
		faults = append(faults, unlinkedPictures(fresh))
	}
	for _, path := range slices.Sorted(maps.Keys(fresh)) {
		faults = append(faults, update(path, fresh[path], check))
	}
	return errors.Join(faults...)
}

// render adds a page and its pictures to fresh.
func render(programs, page string, fresh files) error {
	sh, err := newShell(programs)
	if err != nil {
		return err
	}
	defer os.RemoveAll(sh.dir)
	text, err := os.ReadFile(page)
	if err != nil {
		return err
	}
	if page == filepath.Clean(galleryPage) {
		text, err = gallery(sh.run)
	} else {
		text, err = rewrite(text, sh.run)
	}
	if err != nil {
		return fmt.Errorf("%s:%w", page, err)
	}
	fresh[page] = text
	return keepPictures(page, sh.dir, fresh)
}

func update(path string, content []byte, check bool) error {
	old, err := os.ReadFile(path)
	switch {
	case err == nil && bytes.Equal(old, content):
		return nil
	case check:
		if filepath.Ext(path) == ".md" {
			log.Printf("%s", diff.Diff(path, old, "fresh", content))
		}
		return fmt.Errorf("%s is stale: run `go run ./docs/refresh`", path)
	}
	log.Print("wrote ", path)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o644)
}
