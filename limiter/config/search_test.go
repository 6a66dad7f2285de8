package config

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"flag"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"k8s.io/apiserver/pkg/apis/apiserver"

	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/limiter/eventlimit/admission"
	"github.com/ratelab/ratelab/limiter/source"
)

func lintText(t testing.TB, data []byte) Verdict {
	v, err := Lint(Stdin, bytes.NewReader(data), nil)
	must(t, err)
	return v
}

func TestFilesAsWindowsSavesThem(t *testing.T) {
	for _, c := range allCases(t) {
		// Behind a byte order mark, the server reads JSON as YAML.
		if bytes.HasPrefix(c.data, []byte("{")) {
			continue
		}
		crlf := bytes.ReplaceAll(c.data, []byte("\n"), []byte("\r\n"))
		wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(crlf)
		must(t, err)
		saved := map[string][]byte{"CRLF": crlf, "BOM": append([]byte("\ufeff"), crlf...), "UTF-16": wide}
		for name, data := range saved {
			must(t, os.WriteFile(c.file, data, 0o600))
			if got := transcript(mustLint(t, c.arg)); got != string(c.want.Data) {
				t.Errorf("%s in %s: got\n%swant\n%s", c.name, name, got, c.want.Data)
			}
		}
	}
}

// A password may hold any character, and may be pasted in without quotes.
func TestSecretsStayOutOfEveryMessage(t *testing.T) {
	spellings := []string{"*%s", "&%s", "!%s x", "!!int %s", "!!binary %s!", "@%s", "%%s",
		"'%s", `"%s\q"`, "[%s", "{%s", "{[%s]: 1}", "{{%s}}", "%s: x",
		"|%s", "x\n%s", "x\n\t%s", "x\n%s: 1\n%s: 2",
		"{<<: %s}", "!%s!x", "x\n%%s", "\x00%s", "&%s [*%s]"}
	for _, c := range allCases(t) {
		if !bytes.Contains(c.data, []byte(secret)) {
			continue
		}
		for _, spelling := range spellings {
			data := bytes.ReplaceAll(c.data, []byte(secret), []byte(strings.ReplaceAll(spelling, "%s", secret)))
			if said := everything(lintText(t, data)); strings.Contains(said, secret) {
				t.Errorf("%s with %q:\n%s", c.name, spelling, said)
			}
		}
	}
}

// Past its first documents, a large file is parsed one document at a time.
func TestEndOfALargeManifest(t *testing.T) {
	const documents = 3000
	manifest := strings.Repeat("kind: ConfigMap\ndata: {a: b}\n---\n", documents)
	for end, want := range map[string]string{
		bare("{type: Server, qps: 1, burst: 2}"): "Server:1/2\n",
		"a: b: c\n":                              "-:9001:1 error syntax\n",
		"a: &a [*a]\n":                           "-:9001:8 error too-large\n",
	} {
		if got := transcript(lintText(t, []byte(manifest+end))); got != want {
			t.Errorf("got %swant %s", got, want)
		}
	}
}

func TestGzipBombIsRefused(t *testing.T) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write(make([]byte, 9<<20))
	must(t, err)
	must(t, w.Close())
	v := lintText(t, []byte(strings.Repeat("- "+base64.StdEncoding.EncodeToString(packed.Bytes())+"\n", 100)))
	if got := transcript(v); got != "-:2:3 error too-large\n" {
		t.Errorf("got %s", got)
	}
}

// serverLimits is the server's own steps and nothing else, for an inline
// configuration. It returns nil where the server would not start.
func serverLimits(outer *apiserver.AdmissionConfiguration) (limits eventlimit.Policy, inline bool) {
	i := slices.IndexFunc(outer.Plugins, func(p apiserver.AdmissionPluginConfiguration) bool {
		return p.Name == admission.PluginName
	})
	if i < 0 || outer.Plugins[i].Configuration == nil {
		return nil, i < 0
	}
	inner, err := admission.DecodeConfiguration(outer.Plugins[i].Configuration.Raw)
	if err != nil {
		return nil, true
	}
	for _, l := range inner.Limits {
		if eventlimit.Limit(l).Validate() != nil {
			return nil, true
		}
		limits = append(limits, eventlimit.Limit(l))
	}
	return limits, true
}

// checkAnyInput holds for all bytes: findings are complete and repeatable,
// and what the server's decoders accept gets the server's verdict.
func checkAnyInput(t *testing.T, data []byte) {
	v := lintText(t, data)
	if again := lintText(t, data); everything(v) != everything(again) {
		t.Fatalf("two runs differ:\n%s\n%s\nfor\n%s", everything(v), everything(again), data)
	}
	for _, d := range v.Diagnostics {
		if d.Line < 1 || d.Column < 1 || CheckRule(d.Rule) != nil || d.Fix == "" {
			t.Fatalf("incomplete: %#v\nfor\n%s", d, data)
		}
	}
	limits := terms(v.Limits())
	if strings.Contains(transcript(v), source.RuleTooLarge) {
		return
	}
	if outer, err := admission.DecodeAdmission(data); err == nil {
		want, inline := serverLimits(outer)
		if inline && (limits != terms(want.Settings()) || v.Valid() != (want != nil)) {
			t.Fatalf("got %q, but the server has %v\n%s\nfor\n%s", limits, want, v.Diagnostics, data)
		}
	}
}

func FuzzSearch(f *testing.F) {
	for _, c := range allCases(f) {
		f.Add(c.data)
	}
	f.Fuzz(checkAnyInput)
}

var slips = flag.Int("slips", 2000, "how many edited files TestSlipsOfTheHand tries")

// TestSlipsOfTheHand edits whole lines and values, which a fuzzer's bytes seldom manage.
func TestSlipsOfTheHand(t *testing.T) {
	cases, random := allCases(t), rand.New(rand.NewPCG(1, 2))
	values := []string{"", " null", " []", " {}", " [~]", " x", " 0", " |",
		" &a", " *a", " '{{ x }}'", " true", " [{}]", " {<<: [1]}"}
	linesOfAny := func() []string { return strings.Split(string(cases[random.IntN(len(cases))].data), "\n") }
	for range *slips {
		lines := linesOfAny()
		for range 1 + random.IntN(3) {
			i := random.IntN(len(lines))
			key, _, _ := strings.Cut(lines[i], ":")
			other := linesOfAny()
			edits := []string{"", "  " + lines[i], strings.TrimPrefix(lines[i], "  "),
				lines[i] + "\n" + lines[i], "---\n" + lines[i],
				strings.Replace(lines[i], "- ", "  ", 1), key + ":" + values[random.IntN(len(values))],
				other[random.IntN(len(other))]}
			lines[i] = edits[random.IntN(len(edits))]
		}
		checkAnyInput(t, []byte(strings.Join(lines, "\n")))
	}
}

func TestWordsThatLookLikeKeysStayOut(t *testing.T) {
	const password = "correcthorse"
	const admission = "apiVersion: apiserver.config.k8s.io/v1\nkind: AdmissionConfiguration\nplugins:\n"
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "tokens.yaml"), []byte(password+": admin\n"), 0o600))
	for _, c := range []struct{ plugins, want string }{
		{"- {name: Other, password: a," + password + "}", `unknown key "password"`},
		{"- name: Other\n" + password + ":\nmetadata:", `unknown key "metadata"`},
		{"- {name: EventRateLimit, path: tokens.yaml}", "the Configuration has no apiVersion"},
	} {
		file := filepath.Join(dir, "admission.yaml")
		must(t, os.WriteFile(file, []byte(admission+c.plugins), 0o600))
		if said := everything(mustLint(t, file)); strings.Contains(said, password) || !strings.Contains(said, c.want) {
			t.Errorf("for %s, want %s and no password:\n%s", c.plugins, c.want, said)
		}
	}
}

func TestWrongVersionIsNamed(t *testing.T) {
	const want = `no kind "Configuration" is registered for version "eventratelimit.admission.k8s.io/v1"`
	said := everything(lintText(t, []byte("apiVersion: eventratelimit.admission.k8s.io/v1\nkind: Configuration\n")))
	if !strings.Contains(said, want) {
		t.Errorf("want %s in:\n%s", want, said)
	}
}
