package config

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ratelab/ratelab/internal/corpustest"
	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/limiter/eventlimit/admission"
	"github.com/ratelab/ratelab/limiter/eventlimit/installer/finder"
	"github.com/ratelab/ratelab/limiter/eventlimit/installer/launch"
	"github.com/ratelab/ratelab/limiter/source"
)

// corpusRows returns a table's folder and its rows, without the header.
func corpusRows(t *testing.T, table string) (dir string, rows [][]string) {
	corpus := corpustest.Dir(t)
	data, err := os.ReadFile(filepath.Join(corpus, table))
	must(t, err)
	for line := range strings.Lines(string(data)) {
		if !strings.HasPrefix(line, "#") {
			rows = append(rows, strings.Split(strings.TrimSuffix(line, "\n"), "\t"))
		}
	}
	return filepath.Dir(filepath.Join(corpus, table)), rows[1:]
}

// variable matches where ratelab's rendering of the server's words may differ from the server's.
var variable = regexp.MustCompile(`….*|supported values.*|configuration \S+$|unmarshal errors:.*`)

// quotes reports whether an error gives words that the server said.
func quotes(v Verdict, said string) bool {
	return slices.ContainsFunc(v.Diagnostics, func(d diag.Diagnostic) bool {
		return d.Severity == diag.Error && d.Server != "" &&
			strings.Contains(said, strings.TrimSpace(variable.ReplaceAllString(d.Server, "")))
	})
}

func TestCorpusVerdicts(t *testing.T) {
	dir, rows := corpusRows(t, "configs/verdicts.tsv")
	for _, row := range rows {
		name, starts, limits, silent, said := row[0], row[1] == "starts", row[2], row[3] == "silent", row[4]
		v := mustLint(t, filepath.Join(dir, name, "admission.yaml"))
		switch {
		case name == "beside-broken-podsecurity" || name == "bare-configuration":
			if len(v.Diagnostics) > 0 {
				t.Errorf("%s should be clean:\n%s", name, v.Diagnostics)
			}
		case v.Valid() != starts:
			t.Errorf("%s: valid is %t:\n%s", name, v.Valid(), v.Diagnostics)
		case starts && (terms(v.Limits()) != limits || v.Diagnostics.Has(diag.Warning) != silent):
			t.Errorf("%s: got %s, want %s, silent %t:\n%s", name, terms(v.Limits()), limits, silent, v.Diagnostics)
		case !starts && !quotes(v, said):
			t.Errorf("%s: the server said %s, but got:\n%s", name, said, v.Diagnostics)
		}
	}
}

func TestCorpusContainers(t *testing.T) {
	dir, rows := corpusRows(t, "wild/SOURCES.tsv")
	for _, row := range rows {
		v, want := mustLint(t, filepath.Join(dir, row[0])), row[6]
		var rules []string
		for _, d := range v.Diagnostics {
			rules = append(rules, d.Rule)
		}
		got := terms(v.Limits())
		switch strings.Join(rules, " ") {
		case "", finder.RuleRKECustom:
		case source.RuleTemplate:
			got = "template"
		case launch.RuleFlagsOnly, admission.RulePluginAbsent:
			got = "none"
		case admission.RuleUnknownKey + " " + finder.RulePathMissing:
			got, want = "invalid", want[:min(len(want), len("invalid"))]
		default:
			got = v.Diagnostics.Error()
		}
		if strings.ReplaceAll(got, "/4096", "") != strings.ReplaceAll(want, "/4096", "") {
			t.Errorf("%s: got %s, want %s", row[0], got, want)
		}
	}
}
