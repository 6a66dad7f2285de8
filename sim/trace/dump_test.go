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
	newGroup := strings.NewReplacer("\n  count", "\n  deprecatedCount", "firstT", "deprecatedFirstT", "lastT",
		"deprecatedLastT",
		"involvedObject", "regarding", "source", "deprecatedSource").Replace(coreDump)
	for name, text := range map[string]string{
		"YAML":          coreDump,
		"JSON":          asJSON(t, coreDump),
		"indented JSON": strings.NewReplacer("{", "{\n", ",", ",\n").Replace(asJSON(t, coreDump)),
		"new group":     newGroup,
		"both groups":   asJSON(t, strings.Replace(coreDump, "count: 3", "count: 2", 1)) + "\n" + asJSON(t, newGroup),
		"crlf":          "---\r\n" + strings.ReplaceAll(coreDump, "\n", "\r\n"),
		"edited": strings.NewReplacer("name: node-1", "name: 'node-1' # ours", "source:\n    component: kubelet",
			"source: {component: kubelet}").Replace(coreDump),
		"indented YAML": strings.NewReplacer("\n-", "\n  -", "\n ", "\n   ").Replace(coreDump),
		"anchors": strings.NewReplacer("  eventTime: null", "  eventTime: &none null", "firstTimestamp: null",
			"firstTimestamp: *none").Replace(coreDump),
		"merge keys": strings.Replace(coreDump, "    kind: Pod", "    <<: {kind: Pod}", 1),
		"appended":   strings.Replace(coreDump, "- eventTime", "kind: List\napiVersion: v1\nitems:\n- eventTime", 1),
		"bare list":  strings.NewReplacer("apiVersion: v1\nitems:\n", "", "kind: List\n", "").Replace(coreDump),
		"flow style": "---\n" + strings.NewReplacer(`"involvedObject":`, "\n  involvedObject: ").Replace(asJSON(t,
			coreDump)),
		"other kinds": strings.Replace(coreDump, "kind: List", "- {kind: Pod, source: {host: a}}\nkind: List", 1),
	} {
		t.Run(name, func(t *testing.T) {
			const node = " namespace=default source.component=kubelet object.kind=Node object.namespace= " +
				"object.name=node-1"
			const pod = " namespace=ci api=events.k8s.io object.kind=Pod object.namespace=ci exempt"
			traffic := mustRead(t, text)
			wantEvents(t, traffic, "0s"+node, "1.5s"+pod, "2s"+pod, "5s"+node, "10s"+node)
			wantFindings(t, traffic, "estimate", "exempt-guess")
			if !traffic.Estimate || traffic.HasVerdicts || !traffic.Senders.HasNoColumnFor("user") {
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
	wantFindings(t, mustRead(t, truncated), "estimate", "exempt-guess", "dump-truncated")
}

// singleEvent is what kubectl prints for one Event.
func singleEvent(i int) string {
	return fmt.Sprintf("apiVersion: v1\nfirstTimestamp: 2026-03-14T12:00:00Z\ninvolvedObject:\n  kind: Pod\nkind: "+
		"Event\n"+
		"message: |\n  ---\n  - kind: x\nmetadata:\n  name: e%d\n  namespace: ci\n", i)
}

// longList has several batches of items, which all refer to an anchor in the first.
func longList(items int, indent string) string {
	var text strings.Builder
	text.WriteString("apiVersion: v1\nitems:\n")
	for i := range items {
		source := "source: *first"
		if i == 0 {
			source = "source: &first {host: n1}"
		}
		text.WriteString(indent + "- " + strings.ReplaceAll(singleEvent(i)+source, "\n", "\n  "+indent) + "\n")
	}
	return text.String()
}

func TestYAMLDumpsLoseNoEvent(t *testing.T) {
	const end = "kind: List\n"
	for name, c := range map[string]struct {
		text      string
		events    int
		truncated bool
	}{
		"appended Events": {singleEvent(0) + singleEvent(1) + singleEvent(2), 3, false},
		"an Event and lists": {singleEvent(9) + longList(2, "") + end + singleEvent(8) + "---\n" + longList(3, "  ") +
			end, 5, false},
		"long":                {longList(1000, "") + end, 1000, false},
		"long and indented":   {longList(1000, "    ") + end, 1000, false},
		"truncated":           {longList(1000, "  "), 1000, true},
		"truncated, and more": {longList(2, "") + longList(3, "") + end, 3, true},
		"a truncated Event":   {singleEvent(0) + strings.Split(singleEvent(1), "metadata")[0], 2, true},
	} {
		t.Run(name, func(t *testing.T) {
			traffic := mustRead(t, c.text)
			if got := len(describe(traffic)); got != c.events {
				t.Errorf("%d events, want %d", got, c.events)
			}
			if c.truncated {
				wantFindings(t, traffic, "estimate", "dump-truncated")
			} else {
				wantFindings(t, traffic, "estimate")
			}
		})
	}
}

func TestALongYAMLListKeepsItsAnchorsAndItsLines(t *testing.T) {
	text := longList(1000, "")
	if last := describe(mustRead(t, text))[999]; !strings.Contains(last, "source.host=n1") {
		t.Errorf("the last event is %s", last)
	}
	place := fmt.Sprintf("stdin:%d:", strings.Count(text, "\n")+1)
	for _, bad := range []string{"- {kind: Event}\n", "- {kind: Event, kind: Event}\n", "- a: b: c\n",
		"- &a {<<: *a}\n"} {
		_, err := read(t, text+bad, Options{})
		wantError(t, err, place)
	}
	packed := gzipped(t, longList(5000, ""))
	_, err := read(t, packed[:len(packed)-100], Options{})
	wantError(t, err, "gzip data is truncated")
}

func TestJSONDumpsLoseNoEvent(t *testing.T) {
	a, b := asJSON(t, singleEvent(0)), asJSON(t, singleEvent(1))
	watched := mustRead(t, `{"type":"ADDED","object":`+a+"}\n"+`{"type":"ADDED","object":`+b+"}\n")
	wantEvents(t, watched, describe(mustRead(t, a+b))...)
	wantFindings(t, mustRead(t, `{"kind":"EventList","metadata":{"continue":"x"},"items":[`+a+"]}"), "estimate",
		"dump-truncated")
	wantFindings(t, mustRead(t, a+"\n"+`{"wrapped":`+b+"}\n"), "estimate", "unreadable-lines")
	_, err := read(t, a+"\n"+`{"items":[`+a+" "+b+"]}\n", Options{})
	wantError(t, err, "stdin:2:", "not valid JSON")
}
