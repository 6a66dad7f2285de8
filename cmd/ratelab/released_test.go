package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// testdata/released holds files that the first release wrote, and its answers. They must never change.
func TestFilesOfTheFirstReleaseGiveItsAnswers(t *testing.T) {
	const folder = "testdata/released"
	answers, err := os.ReadFile(folder + "/ANSWERS.tsv")
	if err != nil {
		t.Fatal(err)
	}
	_, rows, _ := bytes.Cut(answers, []byte("\n"))
	if len(rows) == 0 {
		t.Fatal("there are no answers")
	}
	for row := range strings.Lines(string(rows)) {
		args, want, _ := strings.Cut(strings.TrimSpace(row), "\t")
		command := exec.CommandContext(t.Context(), "ratelab", strings.Fields("run -o json "+args)...)
		command.Dir = folder
		output, err := command.Output()
		var result struct {
			Runs []struct{ Events, Rejected, Exempt int64 }
		}
		if err != nil || json.Unmarshal(output, &result) != nil || len(result.Runs) != 1 {
			t.Fatalf("run %s: %v\n%.300s", args, err, output)
		}
		r := result.Runs[0]
		if got := fmt.Sprintf("%d\t%d\t%d", r.Events, r.Rejected, r.Exempt); got != want {
			t.Errorf("run %s: got %q events, rejected and exempt; want %q", args, got, want)
		}
	}
}
