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
	"github.com/ratelab/ratelab/limiter/source"
)

// Stdin is the argument that stands for standard input.
const Stdin = source.Stdin

// ReadFile reads a config or a scenario, or stdin for "-". For one that is too large, the error is a diag.List.
func ReadFile(path string, stdin io.Reader) ([]byte, error) {
	switch {
	case path != Stdin:
		return source.ReadFile(path)
	case stdin == nil:
		return nil, errors.New("standard input cannot be read here; name a file")
	}
	return source.ReadAll(path, stdin)
}

// read searches the files of an argument: FILE, or FILE,FILE, with an optional
// #N that chooses one set. Its error is for an argument that cannot be used at all.
func read(arg, dir string, stdin io.Reader, options []source.Option) (source.Result, error) {
	request := source.Request{Readers: readers(), Options: options}
	names, choice := splitArgument(arg, dir)
	for _, name := range names {
		file := pathIn(dir, name)
		if slices.Contains(Builtins(), name) && !source.Exists(file) {
			request.Builtins = append(request.Builtins, name)
			continue
		}
		data, err := ReadFile(file, stdin)
		if tooLarge, ok := errors.AsType[diag.List](err); ok {
			return source.Result{Sets: []*source.Set{{File: file, Line: 1, Diagnostics: tooLarge}}}, nil
		} else if err != nil {
			return source.Result{}, suggestBuiltin(name, err)
		}
		request.Given = append(request.Given, &source.Text{File: file, Data: data})
	}
	r, err := source.Find(request)
	if err != nil || choice == "" {
		return r, err
	}
	n, _ := strconv.Atoi(choice)
	if n < 1 || n > len(r.Sets) {
		return source.Result{}, fmt.Errorf("%s: there is no set %s: the file holds %s of limits, numbered from 1",
			words.Printable(arg), choice, words.Count(int64(len(r.Sets)), "set"))
	}
	r.Sets = r.Sets[n-1 : n]
	return r, nil
}

// suggestBuiltin adds to the error for a missing file the built-in config that may have been meant.
func suggestBuiltin(name string, err error) error {
	if nearest, likely := diag.Nearest(name, Builtins()); likely && filepath.Ext(name) == "" {
		return fmt.Errorf("%w; did you mean %s?", err, nearest)
	}
	return err
}

// splitArgument returns the names in an argument, and the number after its #.
// A file whose real name has a comma or a # is taken whole.
func splitArgument(arg, dir string) (names []string, choice string) {
	if i := strings.LastIndexByte(arg, '#'); i >= 0 && isDigits(arg[i+1:]) && !source.Exists(pathIn(dir, arg)) {
		arg, choice = arg[:i], arg[i+1:]
	}
	if !strings.Contains(arg, ",") || source.Exists(pathIn(dir, arg)) {
		return []string{arg}, choice
	}
	for name := range strings.SplitSeq(arg, ",") {
		name = strings.TrimSpace(name)
		sameFile := func(earlier string) bool { return pathIn(dir, earlier) == pathIn(dir, name) }
		if name != "" && !slices.ContainsFunc(names, sameFile) {
			names = append(names, name)
		}
	}
	if names == nil {
		names = []string{arg}
	}
	return names, choice
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

func pathIn(dir, name string) string {
	if dir == "" || name == Stdin || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}
