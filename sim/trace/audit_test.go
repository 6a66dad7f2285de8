package trace

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/trace/record"
)

func TestAuditKeepsTheWritesThatSpendAToken(t *testing.T) {
	const denied = `"code":400,"message":"admission webhook \"w\" denied the request"`
	for name, c := range map[string]struct {
		line logged
		want string // the event, or the note
	}{
		"update":         {logged{verb: "update", status: `"code":200`}, "alice admitted"},
		"already exists": {logged{status: `"code":409,"reason":"AlreadyExists"`}, "alice admitted"},
		"later policy": {logged{status: `"code":422,"message":"ValidatingAdmissionPolicy 'p' with binding 'b' ` +
			`denied request"`}, "alice admitted"},
		"later webhook": {logged{status: denied}, "alice admitted"},
		"impersonated":  {logged{more: `,"impersonatedUser":{"username":"b\u00f6b"}`}, "böb admitted"},
		"exempt":        {logged{group: "events.k8s.io"}, "alice api=events.k8s.io exempt"},
		"refused": {logged{status: `"code":429,"message":"[limit reached on type User for key a, ` +
			`limit reached on type Server for key ]"`}, "alice rejected by User and Server"},
		"earlier webhook": {logged{status: denied,
			more: `,"annotations":{"mutation.webhook.admission.k8s.io/round_0_index_0":"{\"webhook\":\"w\"}"}`},
			"failed before the limiter (1)"},
		"conflict": {logged{verb: "update", status: `"code":409,"reason":"Conflict"`},
			"failed before the limiter (1)"},
		"forbidden":     {logged{status: `"code":403`}, "failed before the limiter (1)"},
		"fairness":      {logged{status: `"code":429`}, "priority and fairness (1)"},
		"dry run":       {logged{query: `?a=b\u0026dryRun=All`}, "dry runs (1)"},
		"received":      {logged{stage: stageReceived}, "earlier stages of writes (1)"},
		"no status":     {logged{status: `"metadata":{}`}, "no responseStatus.code (1)"},
		"exported code": {logged{status: `"code":201.0`}, "alice admitted"},
		"delete":        {logged{verb: "delete"}, "reads and deletes (1)"},
		"pod": {logged{resource: "pods", more: `,"requestObject":{"objectRef":{"resource":"events"}}`},
			"other resources (1)"},
		"custom events": {logged{group: "example.com"}, "other resources (1)"},
	} {
		t.Run(name, func(t *testing.T) {
			c.line.at = time.Second
			traffic := mustRead(t, logOf(c.line, logged{}))
			want := []string{"0s namespace=ci user=alice admitted"}
			if strings.HasSuffix(c.want, "(1)") {
				wantNote(t, traffic, c.want)
			} else {
				want = append(want, "1s namespace=ci user="+c.want)
			}
			wantEvents(t, traffic, want...)
			if !traffic.Origin.Equal(noon) || !traffic.Senders.HasNoColumnFor("object.name") {
				t.Errorf("origin %v, attributes %v", traffic.Origin, traffic.Senders.InTrace)
			}
		})
	}
}

const podEvent = `{"kind":"Event","source":{"component":"kubelet","host":"n1"},"involvedObject":{"kind":"Pod",` +
	`"namespace":"ci","name":"p"}}`

func TestAuditRecoversThePatchedKey(t *testing.T) {
	const (
		pod    = "object.kind=Pod object.namespace=ci object.name=p"
		stored = "source.component=kubelet source.host=n1 " + pod
		node   = `{"kind":"Event","involvedObject":{"kind":"Node","name":"n"}}`
	)
	patch := func(body string) logged { return logged{verb: "patch", more: `,"requestObject":` + body} }
	for name, c := range map[string]struct {
		writes []logged
		want   string // the last one's key
	}{
		"count":   {[]logged{patch(`{"count":2}`)}, stored},
		"no body": {[]logged{{verb: "patch"}}, stored},
		"merge": {[]logged{patch(`{"source":{"host":"n2"}}`), patch(`{}`)},
			"source.component=kubelet source.host=n2 " + pod},
		"merge null": {[]logged{patch(`{"source":null}`)}, pod},
		"operations": {[]logged{patch(`[{"op":"add","path":"/count","value":2},{"op":"remove",` +
			`"path":"/source/host"}]`)}, "source.component=kubelet " + pod},
		"replace whole": {[]logged{patch(`[{"op":"replace","path":"/source","value":{"host":"n3"}}]`)},
			"source.host=n3 " + pod},
		"refused patch": {[]logged{{verb: "patch", status: `"code":429,"message":"limit reached on type User"`,
			more: `,"requestObject":{"source":null}`}, patch(`{}`)}, stored},
		"failed create": {[]logged{{status: `"code":409,"reason":"AlreadyExists"`, more: `,"requestObject":` + node},
			patch(`{}`)}, stored},
		"apply creates": {[]logged{{verb: "patch", name: "new", more: `,"requestObject":` + node}},
			"object.kind=Node object.namespace= object.name=n"},
		"response": {[]logged{{verb: "patch", name: "old", more: `,"requestObject":{},"responseObject":` +
			podEvent}}, stored},
		"other group": {
			[]logged{{name: "f", group: "events.k8s.io",
				more: `,"requestObject":{"reportingController":"s","regarding":{"kind":"Job"}}`}, {name: "f",
				verb: "patch"}},
			"object.kind=Job object.namespace=",
		},
		"lost": {[]logged{{name: "x", verb: "patch"}, patch(`{}`), patch(`{}`), {name: "y", verb: "patch"},
			{name: "y", verb: "patch"}}, "object.uid=lost-key-2"},
	} {
		t.Run(name, func(t *testing.T) {
			lines := append([]logged{{more: `,"requestObject":` + podEvent}}, c.writes...)
			for i := range lines {
				lines[i].at = time.Duration(i) * time.Millisecond
			}
			slices.Reverse(lines)
			traffic := mustRead(t, logOf(lines...))
			got := describe(traffic)[len(c.writes)]
			if !strings.HasSuffix(got, "user=alice "+c.want+" admitted") {
				t.Errorf("got %s\nwant the key %s", got, c.want)
			}
			if name == "lost" {
				wantFindings(t, traffic, "lost-keys")
			} else {
				wantFindings(t, traffic)
			}
		})
	}
}

func TestAuditReadsTheSameInEveryWrapping(t *testing.T) {
	log := logOf(logged{more: `,"requestObject":` + podEvent}, logged{at: 1, verb: "get"}, logged{at: time.Second,
		verb: "patch"})
	joined := strings.ReplaceAll(strings.TrimSpace(log), "\n", ",")
	list := `{"kind":"EventList","apiVersion":"audit.k8s.io/v1","metadata":{},"items":[` + joined + "]}\n"
	var indented bytes.Buffer
	if err := json.Indent(&indented, []byte(list), "", "  "); err != nil {
		t.Fatal(err)
	}
	var sortedKeys strings.Builder
	for line := range strings.Lines(log) {
		var fields map[string]json.RawMessage
		if json.Unmarshal([]byte(line), &fields) != nil || json.NewEncoder(&sortedKeys).Encode(fields) != nil {
			t.Fatal("the sample is not JSON")
		}
	}
	huge := logged{resource: "configmaps", more: `,"requestObject":"` + strings.Repeat("x", 3*longLine) + `"`}.String()
	for name, text := range map[string]string{
		"gzip": gzipped(t, log[:100]) + gzipped(t, log[100:]), "list": list, "indented list": indented.String(),
		"array":       "[" + joined + "]",
		"sorted keys": sortedKeys.String(), "spaced": strings.ReplaceAll(log, `":`, `": `), "crlf": "\ufeff" +
			strings.ReplaceAll(log, "\n", "\r\n"),
		"twice": log + list, "cut off": log[90:strings.Index(log, "\n")+1] + log + log[:200], "huge line": huge + log +
			huge,
	} {
		t.Run(name, func(t *testing.T) {
			traffic := mustRead(t, text)
			wantEvents(t, traffic, describe(mustRead(t, log))...)
			if name == "cut off" {
				wantNote(t, traffic, "cut off at the start or end of a file (2)")
				wantFindings(t, traffic, "unreadable-lines")
			} else {
				wantFindings(t, traffic)
			}
		})
	}
}

func TestAuditMayStartWithinAHugeLine(t *testing.T) {
	for _, start := range []string{strings.Repeat("\x00", 3*record.ChunkSize), strings.Repeat("x", record.ChunkSize-9) +
		`}}`} {
		traffic := mustRead(t, start+"\n"+steady("a", 0, 100))
		if got := len(describe(traffic)); got != 1000 {
			t.Errorf("%d events, want 1000", got)
		}
		wantFindings(t, traffic)
	}
	afterZeros := mustRead(t, strings.Repeat("\x00", 3*record.ChunkSize-100)+logged{}.String())
	wantEvents(t, afterZeros, "0s namespace=ci user=alice admitted")
}

func TestAPatchIsItsOwnWriters(t *testing.T) {
	create, patch := logged{more: `,"requestObject":{"source":{"host":"n"}}`}, logged{at: time.Second,
		verb: "patch"}.String()
	log := create.String() + strings.Replace(patch, "alice", "bob", 1) + strings.NewReplacer("alice", "", "01.000",
		"02.000").Replace(patch)
	const key = "source.host=n object.namespace= admitted"
	wantEvents(t, mustRead(t, log), "0s namespace=ci user=alice "+key, "1s namespace=ci user=bob "+key,
		"2s namespace=ci "+key)
}

func TestAuditErrors(t *testing.T) {
	log := steady("a", 0, 1)
	packed := gzipped(t, steady("a", 0, 100))
	for text, want := range map[string][]string{
		logOf(logged{resource: "pods"}): {"no completed write to events", "- level: Request",
			"group: events.k8s.io"},
		logOf(logged{status: `"code":403`}):            {"reached the limiter", "failed before the limiter (1)"},
		log + strings.Repeat("noise\n", 11):            {"stdin:11:", "mostly unreadable"},
		packed[:len(packed)/2]:                         {"truncated"},
		packed[:len(packed)-3]:                         {"truncated"},
		log + strings.ReplaceAll(log, "2026", "1970"):  {"stdin:11:", "1970"},
		strings.Replace(log, "2026", "0001", 1):        {"stdin:1:", "the year 1"},
		strings.Replace(log, "requestReceived", "", 1): {"stdin:1:", "no requestReceivedTimestamp"},
	} {
		_, err := read(t, text, Options{})
		wantError(t, err, want...)
	}
}

func TestOnlyAttributesThatAreReadTellSendersApart(t *testing.T) {
	var lines []logged
	for i := range 5 {
		lines = append(lines, logged{at: time.Duration(i) * time.Second,
			more: fmt.Sprintf(`,"requestObject":{"involvedObject":{"name":"p%d"}}`, i)})
	}
	traffic, err := read(t, logOf(lines...), Options{Reads: func(a string) bool {
		return a == "user" ||
			a == limiter.APIAttribute
	}})
	if err != nil {
		t.Fatal(err)
	}
	if s := traffic.Senders; s.Count != 1 || !slices.Equal(s.Attributes(), []string{"api", "user"}) ||
		s.HasNoColumnFor("object.name") {
		t.Errorf("%d senders with %v of %v", s.Count, s.Attributes(), s.InTrace)
	}
}
