package installer

import (
	"strings"
	"testing"

	"github.com/ratelab/ratelab/internal/seal"

	"golang.org/x/text/encoding/unicode"

	"github.com/ratelab/ratelab/limiter/eventlimit"
)

var planned = eventlimit.Policy{
	{Type: eventlimit.Namespace, QPS: 70, Burst: 900, CacheSize: 4096},
	{Type: eventlimit.User, QPS: 8, Burst: 30, CacheSize: 5000},
}

// parts are what the cases below abbreviate.
var parts = strings.NewReplacer(
	"HEADER", "apiVersion: apiserver.config.k8s.io/v1\nkind: AdmissionConfiguration",
	"INNER", "apiVersion: eventratelimit.admission.k8s.io/v1alpha1\n    kind: Configuration",
	"CONFIGURATION", `configuration:
    apiVersion: eventratelimit.admission.k8s.io/v1alpha1
    kind: Configuration
    limits:
    - type: Namespace
      qps: 70
      burst: 900
      cacheSize: 4096
    - type: User
      qps: 8
      burst: 30
      cacheSize: 5000`,
	"FLOW", "configuration: {apiVersion: eventratelimit.admission.k8s.io/v1alpha1, kind: Configuration, limits: "+
		"[{type: Namespace, qps: 70, burst: 900, cacheSize: 4096}, {type: User, qps: 8, burst: 30, cacheSize: 5000}]}",
)

// copyCases mark what changes as «old¦new». Every other byte must stay.
var copyCases = map[string]string{
	"numbers": `# Ours.
HEADER

plugins:
- name:   "PodSecurity"   # naïve
  path: 'pss.yaml'

- name: EventRateLimit
  configuration:
    INNER
    limits:
    # agreed with the tenants
    - type: User
      qps: «10¦8»   # low on purpose
      burst: «0x20¦30»«¦
      cacheSize: 5000»
    - {type: Namespace, qps: «50¦70», burst: «100¦900»}
# The end.
`,
	"a new type, in a block": `HEADER
plugins:
  - name: EventRateLimit
    configuration:
      limits:
        -   type: Namespace
            qps: 70
            burst: 900«¦
        - type: User
          qps: 8
          burst: 30
          cacheSize: 5000»

  # Next.
  - name: PodSecurity
`,
	"a new type, in flow": `HEADER
plugins: [{name: A, path: "a]#'"}, {name: EventRateLimit, configuration: {limits: [
  {type: Namespace, qps: 70, burst: 900}«¦,» # it's ] here«¦
  {type: User, qps: 8, burst: 30, cacheSize: 5000}»
]}}]
`,
	"anchors among the numbers": `HEADER
plugins:
- name: EventRateLimit
  configuration:
    limits:
    - {type: Namespace, qps: &rate «50¦70», burst: !!int «100¦900»}
    - {type: User, qps: «*rate¦8», burst: 30«¦, cacheSize: 5000»}
`,
	"a type twice": `HEADER
plugins:
- name: EventRateLimit
  «configuration:
    limits:
    - {type: User, qps: 1, burst: 70} # slow
    - {type: User, qps: 5, burst: 7}¦# slow
  CONFIGURATION»
- name: PodSecurity
`,
	"no entry, and a legacy header": `apiVersion: apiserver.k8s.io/v1alpha1
kind: AdmissionConfiguration
plugins:
- name: Other
  configuration:
    text: |
      one
      # two«¦
- name: EventRateLimit
  CONFIGURATION»

# The end.
---
another: document
`,
	"no entry, and the list first": "plugins:\n- {name: A, path: a}" +
		"«¦\n- name: EventRateLimit\n  CONFIGURATION»\nHEADER\n",
	"no last newline": "HEADER\nplugins:\n- name: A«¦\n- name: EventRateLimit\n  CONFIGURATION»",
	"an empty list":   "plugins:« []¦\n- name: EventRateLimit\n  CONFIGURATION»\nHEADER\n",
	"a null list":     "HEADER\nplugins:«¦\n- name: EventRateLimit\n  CONFIGURATION»\n",
	"no list":         "---\nHEADER«¦\nplugins:\n- name: EventRateLimit\n  CONFIGURATION»\n...\n",
	"a flow list":     "HEADER\nplugins: [ {name: A}«¦, {name: EventRateLimit, FLOW}» ]\n",
	"a path": "HEADER\nplugins:\n- name: EventRateLimit\n  «path: e.yaml ¦»" +
		"# ours«¦\n  CONFIGURATION»\n-\n  name: A\n",
	"a path first": "HEADER\nplugins:\n- «path: e.yaml¦CONFIGURATION»\n  name: EventRateLimit\n",
	"a path and a null": "HEADER\nplugins:\n- name: EventRateLimit\n  «path: e.yaml\n" +
		"  configuration:¦CONFIGURATION»\n",
	"a path in flow": "HEADER\nplugins:\n- {«path: e.yaml¦FLOW», name: EventRateLimit}\n",
	"another's configuration": `HEADER
plugins:
- name: A
  configuration: &shared {limits: [{type: User, qps: 1, burst: 1}]}
- name: EventRateLimit
  «configuration: *shared¦CONFIGURATION»
`,
	"an anchor that another plugin uses": `HEADER
plugins:
«- name: EventRateLimit
  configuration:
    limits: [{type: User, qps: &n 1, burst: 1}] # ours¦# ours
- name: EventRateLimit
  CONFIGURATION»
- name: A
  configuration:
    retries: «*n¦1» # theirs
`,
	"JSON on one line": `{"kind":"AdmissionConfiguration","plugins":[{"name":"A","path":"\/a\ud83d\ude00"},` +
		`{"name":"EventRateLimit","configuration":{"limits":[{"type":"Namespace","qps":«1¦70»,"burst":900}` +
		`«¦, {"type": "User", "qps": 8, "burst": 30, "cacheSize": 5000}»]}}]}`,
	"JSON with tabs": `{
	"kind": "AdmissionConfiguration",
	"plugins": [
		{
			"name": "EventRateLimit",
			"configuration": {
				"limits": [
					{
						"type": "User",
						"qps": «1¦8»,
						"burst": 30«¦,
						"cacheSize": 5000»
					}«¦,
					{
						"type": "Namespace",
						"qps": 70,
						"burst": 900,
						"cacheSize": 4096
					}»
				]
			}
		}
	]
}
`,
}

// beforeAndAfter returns the two texts of a case.
func beforeAndAfter(marked string) (before, after string) {
	for rest := parts.Replace(marked); rest != ""; {
		var same, change string
		same, rest, _ = strings.Cut(rest, "«")
		change, rest, _ = strings.Cut(rest, "»")
		was, is, _ := strings.Cut(change, "¦")
		before, after = before+same+was, after+same+is
	}
	return before, after
}

func target(t *testing.T, form Form, contents ...string) Target {
	t.Helper()
	var files []File
	for _, content := range contents {
		files = append(files, File{Name: "saved/in-use.yaml", Data: []byte(content)})
	}
	made, err := NewTarget(form, files)
	if err != nil {
		t.Fatal(err)
	}
	return made
}

func written(t *testing.T, to Target) string {
	t.Helper()
	data, err := to.Write(planned)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestACopyKeepsEveryOtherByte(t *testing.T) {
	for name, marked := range copyCases {
		for _, newline := range []string{"\n", "\r\n"} {
			t.Run(name, func(t *testing.T) {
				before, want := beforeAndAfter(marked)
				before, want = strings.ReplaceAll(before, "\n", newline), strings.ReplaceAll(want, "\n", newline)
				if !strings.HasPrefix(want, "{") {
					want = seal.Add(want)
				}
				got := written(t, target(t, "", before))
				if got != want {
					t.Fatalf("got\n%s\nwant\n%s", got, want)
				}
				if again := written(t, target(t, "", got)); again != got {
					t.Errorf("a copy of the copy is\n%s", again)
				}
			})
		}
	}
}

func TestACopyKeepsItsEncoding(t *testing.T) {
	before, after := beforeAndAfter(copyCases["numbers"])
	for _, encoder := range []interface{ String(string) (string, error) }{
		unicode.UTF8BOM.NewEncoder(),
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder(),
		unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder(),
	} {
		source, _ := encoder.String(before)
		want, _ := encoder.String(seal.Add(after))
		if got := written(t, target(t, "", source)); got != want || !seal.Intact([]byte(got)) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTheCheckOfACopySeesAnyOtherChange(t *testing.T) {
	before, after := beforeAndAfter(copyCases["numbers"])
	original := readAdmission(File{Data: []byte(before)})
	if !original.isCopy([]byte(after), planned) {
		t.Fatal("the right copy fails the check")
	}
	for old, changed := range map[string]string{
		"pss.yaml": "other.yaml", "k8s.io/v1\n": "k8s.io/v2\n", "qps: 70": "qps: 71", "cacheSize": "cachesize",
		"# The end.": "- name: Another", "plugins:\n": "plugins:\n- name: EventRateLimit\n",
	} {
		if original.isCopy([]byte(strings.Replace(after, old, changed, 1)), planned) {
			t.Errorf("a copy with %q for %q passes the check", changed, old)
		}
	}
}

func FuzzCopy(f *testing.F) {
	for _, marked := range copyCases {
		before, _ := beforeAndAfter(marked)
		f.Add([]byte(before))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		to, err := NewTarget("", []File{{Name: "in-use.yaml", Data: data}})
		if err != nil {
			t.Fatal(err)
		}
		copied, err := to.Write(planned)
		if err != nil || to.Original() == "" {
			return
		}
		if got, want := len(readAdmission(File{Data: copied}).others()), len(to.admission.others()); got != want {
			t.Errorf("the copy has %d other plugins, want %d", got, want)
		}
	})
}
