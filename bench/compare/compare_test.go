package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// The benchmarks report made-up times, so no outcome depends on the machine's.
const benchmarks = `package bench

import (
	"os"
	"testing"
)

var kept []byte

func BenchmarkWork(b *testing.B) {
	b.Run("fixed", func(b *testing.B) {
		for b.Loop() {
			kept = make([]byte, %d)
		}
		b.ReportMetric(%d+float64(os.Getpid()%%7), "ns/op")
	})
}
`

func repository(t *testing.T) string {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not on PATH")
	}
	dir := t.TempDir()
	git := func(args ...string) {
		settings := []string{
			"git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgSign=false",
		}
		if _, err := output(t.Context(), dir, append(settings, args...)...); err != nil {
			t.Fatal(err)
		}
	}
	commit := func(branch, file, content string) {
		if err := os.WriteFile(filepath.Join(dir, file), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
		git("add", file)
		git("commit", "-m", branch)
		git("branch", branch)
	}
	git("init")
	commit("empty", "go.mod", "module example.com/bench\n\ngo 1.26\n")
	commit("quick", "work_test.go", fmt.Sprintf(benchmarks, 0, 1000))
	commit("allocating", "work_test.go", fmt.Sprintf(benchmarks, 64, 1000))
	commit("slow", "work_test.go", fmt.Sprintf(benchmarks, 0, 1300))
	return dir
}

func TestExitStatus(t *testing.T) {
	dir := repository(t)
	for _, c := range []struct {
		args   string
		status int
		want   string
	}{
		{"quick quick", 0, "ok: nothing"},
		{"quick", 1, "regression: Work/fixed"},
		{"slow quick", 0, "ok: nothing"},
		{"-threshold 40 -bench Work/fixed quick slow", 0, "(p=0.002 n=6)"},
		{"quick allocating", 1, " in allocs/op"},
		{"-bench Nothing quick", 2, "no benchmark in common"},
		{"-count 3 quick", 2, "too few samples"},
		{"absent", 2, `no revision "absent"`},
	} {
		t.Run(c.args, func(t *testing.T) {
			t.Parallel()
			var out strings.Builder
			args := append([]string{"-repo", dir, "-package", ".", "-count", "6", "-benchtime", "100000x"},
				strings.Fields(c.args)...)
			if status := run(t.Context(), args, &out, &out); status != c.status ||
				!strings.Contains(out.String(), c.want) {
				t.Errorf("exit status %d, want %d and %q in:\n%s", status, c.status, c.want, &out)
			}
		})
	}
}

func TestNoiseIsNoRegression(t *testing.T) {
	const table = ",sec/op,CI,sec/op,CI,vs base,P\nNoisy-2,1,90%,2,90%,~,p=0.300 n=6\nNew-2,,,2,1%\n" +
		"geomean,1,,2,,+100.00%,\n"
	if regressions, err := judge(table, 10); len(regressions) > 0 || err != nil {
		t.Errorf("got %q, %v", regressions, err)
	}
}
