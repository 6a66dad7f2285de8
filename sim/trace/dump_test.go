package trace

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

const coreDump = `apiVersion: v1
items:
- apiVersion: v1
  count: 3
  eventTime: null
  firstTimestamp: "2026-03-14T12:00:00Z"
  involvedObject:
    kind: Node
    name: node-1
  kind: Event
  lastTimestamp: "2026-03-14T12:00:10Z"
  message: |-
    it holds what looks like a field
    count: 9
  metadata:
    managedFields:
    - manager: kubelet
    name: a
    namespace: default
  source:
    component: kubelet
- eventTime: "2026-03-14T12:00:01.500000Z"
  firstTimestamp: null
  involvedObject:
    kind: Pod
    namespace: ci
  kind: Event
  metadata:
    name: b
    namespace: ci
  series:
    count: 2
    lastObservedTime: "2026-03-14T12:00:02.000000Z"
  source: {}
kind: List
`

func asJSON(t testing.TB, text string) string {
	converted, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return string(converted)
}

func TestDumpsSpreadTheirRepeats(t *testing.T) {
	newGroup := strings.NewReplacer("\n  count", "\n  deprecatedCount", "firstT", "deprecatedFirstT", "lastT", "deprecatedLastT",
		"involvedObject", "regarding", "source", "deprecatedSource").Replace(coreDump)
	for name, text := range map[string]string{
		"YAML":          coreDump,
		"JSON":          asJSON(t, coreDump),
		"indented JSON": strings.NewReplacer("{", "{\n", ",", ",\n").Replace(asJSON(t, coreDump)),
		"new group":     newGroup,
		"both groups":   asJSON(t, strings.Replace(coreDump, "count: 3", "count: 2", 1)) + "\n" + asJSON(t, newGroup),
		"crlf":          "---\r\n" + strings.ReplaceAll(coreDump, "\n", "\r\n"),
		"edited":        strings.NewReplacer("name: node-1", "name: 'node-1' # ours", "source:\n    component: kubelet", "source: {component: kubelet}").Replace(coreDump),
		"indented YAML": strings.NewReplacer("\n-", "\n  -", "\n ", "\n   ").Replace(coreDump),
		"other kinds":   strings.Replace(coreDump, "kind: List", "- kind: Pod\nkind: List", 1),
	} {
		t.Run(name, func(t *testing.T) {
			const node = " namespace=default source.component=kubelet object.kind=Node object.namespace= object.name=node-1"
			const pod = " namespace=ci api=events.k8s.io object.kind=Pod object.namespace=ci exempt"
			traffic := mustRead(t, text)
			wantEvents(t, traffic, "0s"+node, "1.5s"+pod, "2s"+pod, "5s"+node, "10s"+node)
			wantFindings(t, traffic, "estimate")
			if !traffic.Estimate || traffic.HasVerdicts || !traffic.Senders.Lacks("user") {
				t.Errorf("got %+v", traffic)
			}
		})
	}
}

func TestDumpTakesNanosecondsFromTheName(t *testing.T) {
	text := strings.Replace(coreDump, "name: a", fmt.Sprintf("name: a.%x", noon.UnixNano()+250), 1)
	if got := mustRead(t, text).Origin.Sub(noon); got != 250 {
		t.Errorf("the first event is %v after noon", got)
	}
}

func TestDumpErrors(t *testing.T) {
	for text, want := range map[string][]string{
		"apiVersion: v1\nitems: []\nkind: List\n":                       {"holds no events"},
		`{"apiVersion": "v1", "items": [], "kind": "List"}`:             {"holds no events"},
		asJSON(t, coreDump)[:400]:                                       {"truncated"},
		strings.Replace(coreDump, "count: 3", "count: 2000000000", 1):   {"100,000,000 events"},
		strings.Replace(coreDump, "    kind: Pod", "\tkind: Pod", 1):    {"stdin:25:", "not valid YAML"},
		strings.Replace(coreDump, "2026-03-14", "1970-01-01", 1):        {"stdin:3:", "1970"},
		"LAST SEEN   TYPE     REASON\n5m          Normal   Scheduled\n": {"-o json"},
	} {
		_, err := read(t, text, Options{})
		wantError(t, err, want...)
	}
	truncated, _, _ := strings.Cut(coreDump, "  series")
	wantFindings(t, mustRead(t, truncated), "estimate", "dump-truncated")
}
