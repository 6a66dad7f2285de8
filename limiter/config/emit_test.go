package config

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ratelab/ratelab/limiter/eventlimit"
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
	if got, want := back.Policy.Settings()[0].Terms, given.Policy.Settings()[0].Terms; got != want || !Emitted(data) {
		t.Errorf("got %s, want %s, from\n%s", got, want, data)
	}
	if _, err := Emit("rke", given.Policy); err == nil {
		t.Error("a Kuadrant policy was written as RKE's")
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
