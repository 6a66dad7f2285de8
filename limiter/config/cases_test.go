package config

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
)

var update = flag.Bool("update", false, "rewrite each case's want file")

const secret = "s3cretValue"

// A testCase is a folder in one of the archives in testdata.
type testCase struct {
	name, file string
	arg        string // the file, and those that are given with it
	data       []byte
	want       *txtar.File
}

// loadCases extracts an archive into a folder of the test's.
func loadCases(t testing.TB, name string) (cases []testCase) {
	file := filepath.Join("testdata", name+".txtar")
	archive, err := txtar.ParseFile(file)
	must(t, err)
	dir := t.TempDir()
	must(t, txtar.Write(archive, dir))
	var first *txtar.File
	var with string
	for i := range archive.Files {
		if f := &archive.Files[i]; path.Base(f.Name) == "want" {
			file := filepath.Join(dir, first.Name)
			cases = append(cases, testCase{path.Dir(f.Name), file, file + with, first.Data, f})
			first, with = nil, ""
		} else if first == nil {
			first = f
		} else if path.Base(path.Dir(f.Name)) == "with" {
			with += "," + filepath.Join(dir, f.Name)
		}
	}
	if *update {
		t.Cleanup(func() { must(t, os.WriteFile(file, txtar.Format(archive), 0o600)) })
	}
	return cases
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustLint(t testing.TB, file string) Verdict {
	t.Helper()
	v, err := Lint(file, nil, nil)
	must(t, err)
	return v
}

// terms writes limits as Type:qps/burst/cacheSize, and Kuadrant's by name.
func terms(limits []limiter.Setting) string {
	var words []string
	for _, setting := range limits {
		var l eventlimit.Limit
		if json.Unmarshal(setting.JSON, &l) != nil || l.QPS == 0 {
			words = append(words, setting.Name)
		} else {
			numbers := fmt.Sprintf("%s:%d/%d/%d", l.Type, l.QPS, l.Burst, l.CacheSize)
			words = append(words, strings.TrimSuffix(numbers, "/0"))
		}
	}
	return strings.Join(words, " ")
}

func transcript(v Verdict) string {
	var b strings.Builder
	for _, set := range v.Sets {
		if set.Policy != nil {
			fmt.Fprintln(&b, terms(set.Policy.Settings()))
		}
	}
	for _, d := range v.Diagnostics {
		fmt.Fprintf(&b, "%s:%d:%d %s %s", filepath.Base(d.File), d.Line, d.Column, d.Severity, d.Rule)
		if d.Server != "" {
			b.WriteString(", in the server's words")
		}
		b.WriteByte('\n')
	}
	return b.String()
}

// everything is all the text of a verdict that can reach a user.
func everything(v Verdict) string {
	text := v.Diagnostics.Error()
	for _, set := range v.Sets {
		text += strings.Join(set.Notes, "\n")
	}
	return text
}

func allCases(t testing.TB) []testCase {
	return slices.Concat(loadCases(t, "server"), loadCases(t, "installers"), loadCases(t, "search"),
		loadCases(t, "flags"), loadCases(t, "containers"))
}

func TestCases(t *testing.T) {
	for _, c := range allCases(t) {
		t.Run(c.name, func(t *testing.T) {
			v := mustLint(t, c.arg)
			if *update {
				c.want.Data = []byte(transcript(v))
			}
			if got := transcript(v); got != string(c.want.Data) {
				t.Errorf("got\n%swant\n%s\n%s", got, c.want.Data, v.Diagnostics)
			}
			if strings.Contains(everything(v), secret) {
				t.Errorf("a secret got out:\n%s", everything(v))
			}
		})
	}
}
