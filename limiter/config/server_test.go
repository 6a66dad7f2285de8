package config

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ratelab/ratelab/sim/live/livetest"
)

var everyCase = flag.Bool("every-case", false, "start a real kube-apiserver on every case in testdata/server.txtar")

// agreeWithServer starts a real server on a file, and returns lint's verdict if they agree.
func agreeWithServer(t *testing.T, file string) Verdict {
	t.Helper()
	v := mustLint(t, file)
	_, startErr := livetest.StartAPIServer(t, file)
	switch {
	case v.Valid() != (startErr == nil):
		t.Fatalf("lint says valid is %t:\n%s\nthe server says: %v", v.Valid(), v.Diagnostics, startErr)
	case startErr != nil && !quotes(v, startErr.Error()):
		t.Errorf("the server said: %v\nbut lint says:\n%s", startErr, v.Diagnostics)
	}
	return v
}

func writeFile(t testing.TB, dir, name, content string) string {
	t.Helper()
	file := filepath.Join(dir, name)
	must(t, os.WriteFile(file, []byte(content), 0o600))
	return file
}

// asRKEWroteIt is what RKE 1.1.0 made of a correct cluster.yml.
const asRKEWroteIt = `apiVersion: apiserver.k8s.io/v1alpha1
kind: AdmissionConfiguration
plugins:
- configuration:
    limits:
    - {burst: 30000, qps: 6000, type: Server}
  name: EventRateLimit
  path: ""
`

func TestRealServerOnRKEFile(t *testing.T) {
	broken := agreeWithServer(t, writeFile(t, t.TempDir(), "admission.yaml", asRKEWroteIt))
	if broken.Valid() || !strings.HasPrefix(broken.Diagnostics[0].Server, "Object 'Kind' is missing") {
		t.Fatalf("the broken file gave:\n%s", broken.Diagnostics)
	}

	// Repair it by doing as the fix says.
	d := broken.Diagnostics[0]
	lines := strings.Split(asRKEWroteIt, "\n")
	for _, line := range strings.Split(d.Fix, "\n")[1:] {
		lines = slices.Insert(lines, d.Line-1, strings.Repeat(" ", d.Column-1)+line)
	}
	repaired := agreeWithServer(t, writeFile(t, t.TempDir(), "admission.yaml", strings.Join(lines, "\n")))
	if got := terms(repaired.Limits()); got != "Server:6000/30000" || len(repaired.Diagnostics) > 0 {
		t.Errorf("the repaired file gave %q:\n%s", got, repaired.Diagnostics)
	}
}

func TestRealServerOnEmittedFiles(t *testing.T) {
	t.Run("admission", func(t *testing.T) {
		if v := agreeWithServer(t, emitFile(t, t.TempDir(), "admission")); !v.Valid() {
			t.Error(v.Diagnostics)
		}
	})
	t.Run("plugin", func(t *testing.T) {
		dir := t.TempDir()
		outer := admissionHeader + "\nplugins: [{name: EventRateLimit, path: " +
			filepath.Base(emitFile(t, dir, "plugin")) + "}]\n"
		if v := agreeWithServer(t, writeFile(t, dir, "outer.yaml", outer)); !v.Valid() {
			t.Error(v.Diagnostics)
		}
	})
}

func TestRealServerOnFlags(t *testing.T) {
	dir := t.TempDir()
	limits := writeFile(t, dir, "limits.yaml", bare("{type: Server, qps: 1, burst: 2}"))
	entry := "\nplugins: [{name: EventRateLimit, path: limits.yaml}]\n"
	admission := writeFile(t, dir, "admission.yaml", admissionHeader+entry)
	others := writeFile(t, dir, "others.yaml", admissionHeader+"\nplugins: []\n")
	for name, extra := range map[string]string{
		"bare Configuration":     "--admission-control-config-file=" + limits,
		"file for other plugins": "--admission-control-config-file=" + others,
		"runtime-config":         "--runtime-config=eventratelimit.admission.k8s.io/v1alpha1=true",
		"runtime-config key":     "--runtime-config=apiserver.config.k8s.io",
		"misspelt plugin":        "--enable-admission-plugins=EventRatelimit",
		"space in the list":      "--enable-admission-plugins=NodeRestriction, EventRateLimit",
		"old flag":               "--admission-control=EventRateLimit",
	} {
		t.Run(name, func(t *testing.T) {
			flags := writeFile(t, dir, "flags.yaml", "command:\n- --admission-control-config-file="+admission+
				"\n- --enable-admission-plugins=EventRateLimit\n- "+extra)
			v := mustLint(t, strings.Join([]string{flags, admission, limits, others}, ","))
			_, startErr := livetest.StartAPIServer(t, admission, extra)
			if startErr == nil || !quotes(v, startErr.Error()) {
				t.Errorf("the server said: %v\nbut lint says:\n%s", startErr, v.Diagnostics)
			}
		})
	}
}

func TestRealServerOnEveryCase(t *testing.T) {
	if !*everyCase {
		t.Skip("this takes a few minutes; ask for it with -every-case")
	}
	for _, c := range loadCases(t, "server") {
		t.Run(c.name, func(t *testing.T) { agreeWithServer(t, c.file) })
	}
}
