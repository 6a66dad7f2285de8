// Package stopwatch builds ratelab and times it as a user meets it: the whole process.
package stopwatch

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

// A Reading is what one run cost.
type Reading struct {
	Wall, CPU time.Duration
	Peak      uint64 // resident bytes; 0 where the system does not say
}

// Build compiles the checkout that holds the working folder into dir, and returns the program's path.
func Build(dir string) (string, error) {
	root, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/ratelab/ratelab").Output()
	if err != nil {
		return "", fmt.Errorf("run this inside a checkout of ratelab: %w", err)
	}
	program := filepath.Join(dir, "ratelab.exe") // Windows needs the extension, and the others do not mind
	if out, err := exec.Command("go", "build", "-C", string(bytes.TrimSpace(root)), "-o", program,
		"./cmd/ratelab").CombinedOutput(); err != nil {
		return "", fmt.Errorf("building ratelab: %w\n%s", err, out)
	}
	return program, nil
}

// Time runs a program in dir. Any exit status but 0 is an error.
func Time(stdout io.Writer, dir, program string, args ...string) (Reading, error) {
	var stderr bytes.Buffer
	command := exec.Command(program, args...)
	command.Dir, command.Stdout, command.Stderr = dir, stdout, &stderr
	start := time.Now()
	if err := command.Run(); err != nil {
		return Reading{}, fmt.Errorf("%v: %w\n%s", args, err, &stderr)
	}
	state := command.ProcessState
	return Reading{Wall: time.Since(start), CPU: state.UserTime() + state.SystemTime(), Peak: peak(state)}, nil
}

// Median returns the reading with the middle wall time.
func Median(readings []Reading) Reading {
	return slices.SortedFunc(slices.Values(readings),
		func(a, b Reading) int { return cmp.Compare(a.Wall, b.Wall) })[len(readings)/2]
}
