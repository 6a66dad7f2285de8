package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// A revision is one commit's benchmarks, built and ready to run.
type revision struct {
	dir        string // the benchmarks' package, in a checkout of its own
	binary     string
	benchmarks []string // the top-level ones that -bench selects
	samples    string   // the file that collects their output
}

// build leaves the repository and its work tree untouched.
func build(ctx context.Context, o options, name, scratch string) (*revision, error) {
	commit, err := output(ctx, o.repository, "git", "rev-parse", "--verify", "--end-of-options", name+"^{commit}")
	if err != nil {
		return nil, fmt.Errorf("no revision %q (a shallow clone may lack it): %w", name, err)
	}
	home, err := os.MkdirTemp(scratch, "")
	if err != nil {
		return nil, err
	}
	tree := filepath.Join(home, "tree")
	r := &revision{
		dir: filepath.Join(tree, o.pkg), binary: filepath.Join(home, "bench.exe"),
		samples: filepath.Join(home, "samples"),
	}
	for _, step := range [][]string{
		{"git", "clone", "--quiet", "--shared", "--no-checkout", ".", tree},
		{"git", "-C", tree, "checkout", "--quiet", commit},
		// Without their paths, the two trees share the build cache, and identical code builds identically.
		{"go", "test", "-C", r.dir, "-c", "-trimpath", "-o", r.binary},
	} {
		if _, err := output(ctx, o.repository, step...); err != nil {
			return nil, fmt.Errorf("building %s: %w", name, err)
		}
	}
	top, _, _ := strings.Cut(o.bench, "/")
	list, err := output(ctx, r.dir, r.binary, "-test.list", top)
	r.benchmarks = slices.DeleteFunc(strings.Fields(list), func(name string) bool {
		return !strings.HasPrefix(name, "Benchmark")
	})
	return r, err
}

// interleave takes each pair of samples back to back and swaps who goes first,
// so that a change in the machine's speed falls on both revisions alike.
func interleave(ctx context.Context, o options, base, head *revision, progress io.Writer) error {
	_, below, _ := strings.Cut(o.bench, "/")
	turns := []*revision{base, head}
	samples := map[*revision]string{}
	for round := range o.rounds {
		fmt.Fprintf(progress, "round %d of %d\n", round+1, o.rounds)
		for _, name := range head.benchmarks {
			if !slices.Contains(base.benchmarks, name) {
				continue
			}
			for _, r := range turns {
				pattern := strings.TrimSuffix("^"+name+"$/"+below, "/")
				sample, err := output(ctx, r.dir, r.binary, "-test.run=^$", "-test.benchmem", "-test.bench", pattern,
					"-test.benchtime", o.benchtime)
				if err != nil {
					return err
				}
				samples[r] += sample + "\n"
			}
		}
		slices.Reverse(turns)
	}
	for _, r := range turns {
		if err := os.WriteFile(r.samples, []byte(samples[r]), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// output runs a command and returns its stdout, or an error with all that it printed.
func output(ctx context.Context, dir string, args ...string) (string, error) {
	var stderr strings.Builder
	command := exec.CommandContext(ctx, args[0], args[1:]...)
	command.Dir, command.Stderr = dir, &stderr
	stdout, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", filepath.Base(args[0]), err, stdout, &stderr)
	}
	return strings.TrimSpace(string(stdout)), nil
}
