package main

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ratelab/ratelab/internal/corpustest"
)

// corpusFile returns the path of one of the public test files.
func corpusFile(t *testing.T, name string) string {
	root := corpustest.Dir(t)
	return filepath.Join(root, name)
}

// readRows reads a file with a header line into a map for each row.
func readRows(t *testing.T, path string, separator rune) []map[string]string {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	reader := csv.NewReader(bytes.NewReader(data))
	reader.Comma = separator
	records, err := reader.ReadAll()
	if err != nil || len(records) < 2 {
		t.Fatalf("%s has %d lines: %v", path, len(records), err)
	}
	var rows []map[string]string
	for _, record := range records[1:] {
		row := map[string]string{}
		for i, name := range records[0] {
			row[name] = record[i]
		}
		rows = append(rows, row)
	}
	return rows
}

type kuadrantVector struct {
	Name, Why, Policy string
	Requests          []struct {
		Time, Tokens, Latency json.Number
		Attributes            map[string]string
		Admitted              bool
	}
}

func (v *kuadrantVector) trace(t *testing.T) []byte {
	var lines bytes.Buffer
	for _, request := range v.Requests {
		row := map[string]any{}
		for name, value := range request.Attributes {
			row[name] = value
		}
		for name, number := range map[string]json.Number{"time": request.Time, "tokens": request.Tokens,
			"latency": request.Latency} {
			if number != "" {
				row[name] = number
			}
		}
		if err := json.NewEncoder(&lines).Encode(row); err != nil {
			t.Fatal(err)
		}
	}
	return lines.Bytes()
}

func TestKuadrantVectors(t *testing.T) {
	data, err := os.ReadFile(corpusFile(t, "kuadrant/vectors.json"))
	if err != nil {
		t.Fatal(err)
	}
	var vectors []kuadrantVector
	if err := json.Unmarshal(data, &vectors); err != nil || len(vectors) == 0 {
		t.Fatalf("read %d vectors: %v", len(vectors), err)
	}
	for _, vector := range vectors {
		t.Run(vector.Name, func(t *testing.T) {
			dir := t.TempDir()
			for name, content := range map[string][]byte{"policy.yaml": []byte(vector.Policy),
				"trace.jsonl": vector.trace(t)} {
				if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
					t.Fatal(err)
				}
			}
			var want []string
			for _, request := range vector.Requests {
				want = append(want, map[bool]string{true: "admitted", false: "rejected"}[request.Admitted])
			}
			// The decisions are a trace too, and must replay to themselves.
			for _, files := range [][2]string{{"trace.jsonl", "first.csv"}, {"first.csv", "second.csv"}} {
				run := exec.CommandContext(t.Context(), "ratelab", "run", files[0], "--config", "policy.yaml",
					"--decisions", files[1])
				run.Dir = dir
				if out, err := run.CombinedOutput(); err != nil {
					t.Fatalf("%s: %v\n%s", files[0], err, out)
				}
				var got []string
				for _, row := range readRows(t, filepath.Join(dir, files[1]), ',') {
					got = append(got, row["verdict"])
				}
				if !slices.Equal(got, want) {
					t.Errorf("%s: %s\n got %v\nwant %v", files[0], vector.Why, got, want)
				}
			}
		})
	}
}

func TestKuadrantPublicPolicies(t *testing.T) {
	for _, source := range readRows(t, corpusFile(t, "kuadrant/policies/SOURCES.tsv"), '\t') {
		t.Run(source["file"], func(t *testing.T) {
			lint := exec.CommandContext(t.Context(), "ratelab", "lint", "-o", "json",
				corpusFile(t, "kuadrant/policies/"+source["file"]))
			out, exit := lint.Output()
			var report struct {
				Files []struct {
					Valid       bool
					Diagnostics []struct{ Severity, Fix string }
				}
			}
			if err := json.Unmarshal(out, &report); err != nil || len(report.Files) != 1 {
				t.Fatalf("%v, %v\n%s", exit, err, out)
			}
			file, valid := report.Files[0], source["valid"] == "valid"
			if status := lint.ProcessState.ExitCode(); file.Valid != valid ||
				status != map[bool]int{true: 0, false: 1}[valid] {
				t.Errorf("want %s, got exit status %d and\n%s", source["valid"], status, out)
			}
			for _, d := range file.Diagnostics {
				if d.Severity == "error" && strings.Contains(source["valid"], "window 1d") &&
					!strings.Contains(d.Fix, "24h") {
					t.Errorf("the fix %q does not suggest 24h", d.Fix)
				}
			}
		})
	}
}
