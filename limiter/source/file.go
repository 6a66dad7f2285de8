package source

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/internal/yamlnode"
)

// Stdin is the file name that stands for standard input.
const Stdin = "-"

// ReadFile reads a file. For one that is over the size limit, the error is a diag.List.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, cannotRead(path, err)
	}
	defer file.Close()
	return ReadAll(path, file)
}

// ReadAll is ReadFile for a file that is open.
func ReadAll(path string, from io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(from, yamlnode.MaxSize+1))
	switch {
	case err != nil:
		return nil, cannotRead(path, err)
	case len(data) > yamlnode.MaxSize:
		return nil, diag.List{{
			File: path, Severity: diag.Error, Line: 1, Column: 1, Rule: RuleTooLarge,
			Message: "the file is over the limit of 16 MiB",
			Fix:     "check that this is the right file, or cut out the part that matters",
		}}
	}
	return data, nil
}

// Exists reports whether there is a file or a folder at a path.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func cannotRead(path string, err error) error {
	return fmt.Errorf("cannot read %s: %w", words.Printable(path), RootCause(err))
}

// RootCause strips the operation and the path from a file system's error.
func RootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}
