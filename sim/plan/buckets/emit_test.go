package config

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ratelab/ratelab/limiter/eventlimit"
	forms "github.com/ratelab/ratelab/limiter/eventlimit/installer"
)

var planned = eventlimit.Policy{
	{Type: eventlimit.Server, QPS: 2147483647, Burst: 1},
	{Type: eventlimit.Namespace, QPS: 50, Burst: 100, CacheSize: 9000},
	{Type: eventlimit.User, QPS: 5, Burst: 7},
	{Type: eventlimit.User, QPS: 1, Burst: 70},
}

func emitFile(t *testing.T, dir string, form Form) string {
	data, err := Emit(form, planned)
	must(t, err)
	return writeFile(t, dir, string(form)+".yaml", string(data))
}

func TestEmittedFormsReadBack(t *testing.T) {
	for _, form := range Forms {
		v, err := Lint(emitFile(t, t.TempDir(), Form(form)), nil, []string{ruleRKECustom})
		must(t, err)
		if got, want := terms(v.Limits()), terms(planned.Settings()); got != want || len(v.Diagnostics) > 0 {
			t.Errorf("%s: got %s, want %s\n%s", form, got, want, v.Diagnostics)
		}
	}
}

func TestEmittedPolicyReadsBack(t *testing.T) {
	given, err := Load(Stdin, "", strings.NewReader(shopPolicy))
	must(t, err)
	data, err := Emit("", given.Policy)
	must(t, err)
	back, err := Load(Stdin, "", bytes.NewReader(data))
	must(t, err)
	if got, want := back.Policy.Settings()[0].Terms, given.Policy.Settings()[0].Terms; got != want || !forms.Sealed(data) {
		t.Errorf("got %s, want %s, from\n%s", got, want, data)
	}
}

func TestOnlyUneditedFilesAreReplaceable(t *testing.T) {
	dir := t.TempDir()
	data, err := os.ReadFile(emitFile(t, dir, "rke"))
	must(t, err)
	emitted := string(data)
	seal, body, _ := strings.Cut(emitted, "\n")
	for content, want := range map[string]bool{
		emitted: true,
		"":      true,
		strings.ReplaceAll(emitted, "\n", "\r\n"):         true,
		emitted + "nodes: [{address: a}]\n":               false,
		"nodes: [{address: a}]\n" + emitted:               false,
		strings.Replace(emitted, "qps: 50", "qps: 51", 1): false,
		body:        false,
		seal + "\n": false,
	} {
		if err := CheckReplaceable(writeFile(t, dir, "cluster.yml", content)); (err == nil) != want {
			t.Errorf("got %v for\n%s", err, content)
		}
	}
	must(t, CheckReplaceable(filepath.Join(dir, "new.yaml")))
}

// Every public admission file that loads must give a copy that loads, and that keeps its comments.
func TestCopiesOfPublicAdmissionFiles(t *testing.T) {
	corpus := os.Getenv("RATELAB_CORPUS")
	if corpus == "" {
		t.Skip("RATELAB_CORPUS is not set")
	}
	files, err := filepath.Glob(filepath.Join(corpus, "configs", "*", "admission.yaml"))
	must(t, err)
	wild, err := filepath.Glob(filepath.Join(corpus, "wild", "*"))
	must(t, err)
	copies := 0
	for _, file := range append(files, wild...) {
		c, err := LoadForPlan(file, "", nil)
		if err != nil {
			continue
		}
		target, err := forms.NewTarget("", []forms.File{{Name: file, Data: c.Contents[file]}})
		must(t, err)
		if target.Original() == "" {
			if slices.Contains(files, file) && bytes.Contains(c.Contents[file], []byte("AdmissionConfiguration")) {
				t.Errorf("%s is not taken for an admission file", file)
			}
			continue
		}
		copies++
		for _, limits := range []eventlimit.Policy{planned, planned[:3], planned[1:2]} {
			data, err := EmitTo(target, limits)
			if err != nil {
				t.Errorf("%s: %v", file, err)
			}
			for _, comment := range regexp.MustCompile(`#[ -~]+`).FindAll(c.Contents[file], -1) {
				if !bytes.Contains(data, comment) {
					t.Errorf("%s: the copy lacks %q", file, comment)
				}
			}
		}
	}
	if t.Logf("%d files were copied", copies); copies == 0 {
		t.Error("the corpus has no admission file")
	}
}
