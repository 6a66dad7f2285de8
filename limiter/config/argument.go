package config

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/words"
)

// A reading is all that was found for one argument.
type reading struct {
	files    []string
	contents map[string][]byte
	sets     []*Set
}

// read searches the files of an argument: FILE, or FILE,FILE, with an optional
// #N that chooses one set. Its error is for an argument that cannot be used at all.
func read(arg, dir string, stdin io.Reader) (reading, error) {
	files, choice := splitArgument(arg, dir)
	var given []*text
	for _, file := range files {
		data, err := ReadFile(file, stdin)
		if tooLarge, ok := errors.AsType[diag.List](err); ok {
			return reading{files: files, sets: []*Set{{File: file, Line: 1, diagnostics: tooLarge}}}, nil
		} else if err != nil {
			return reading{}, err
		}
		given = append(given, &text{file: file, data: data})
	}
	s := newSearch(given...)
	r := reading{sets: s.run()}
	r.files, r.contents = s.files, s.contents
	if choice == "" {
		return r, nil
	}
	n, _ := strconv.Atoi(choice)
	if n < 1 || n > len(r.sets) {
		return reading{}, fmt.Errorf("%s: there is no set %s: the file holds %s of limits, numbered from 1",
			words.Printable(arg), choice, words.Count(int64(len(r.sets)), "set"))
	}
	r.sets = r.sets[n-1 : n]
	return r, nil
}

// splitArgument lets a file whose real name has a comma or a # win.
func splitArgument(arg, dir string) (files []string, choice string) {
	locate := func(name string) string {
		if dir == "" || name == Stdin || filepath.IsAbs(name) {
			return name
		}
		return filepath.Join(dir, name)
	}
	if before, digits, ok := cutLast(arg, "#"); ok && digits != "" && strings.Trim(digits, "0123456789") == "" && !exists(locate(arg)) {
		arg, choice = before, digits
	}
	if !strings.Contains(arg, ",") || exists(locate(arg)) {
		return []string{locate(arg)}, choice
	}
	for name := range strings.SplitSeq(arg, ",") {
		if name = strings.TrimSpace(name); name != "" && !slices.Contains(files, locate(name)) {
			files = append(files, locate(name))
		}
	}
	if files == nil {
		files = []string{locate(arg)}
	}
	return files, choice
}

func cutLast(s, separator string) (before, after string, found bool) {
	if i := strings.LastIndex(s, separator); i >= 0 {
		return s[:i], s[i+len(separator):], true
	}
	return s, "", false
}

func (r reading) diagnostics() diag.List {
	all := slices.Clone(r.sets[0].general)
	for _, set := range r.sets {
		all = append(all, set.diagnostics...)
	}
	return tidy(all, r.files)
}
