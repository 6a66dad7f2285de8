package trace

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/ratelab/ratelab/limiter"
)

// FuzzRead checks that any input is refused, or gives traffic that the engine can take.
func FuzzRead(f *testing.F) {
	patch := logged{at: 5, verb: "patch", more: `,"requestObject":[{"op":"add","path":"/source/host","value":"x"}]`}
	for _, seed := range []string{
		logOf(logged{more: `,"requestObject":` + podEvent}, patch), cleanCSV, coreDump, asJSON(f, coreDump),
		"Time;server;verdict;rejected_by\n14.03.2026 10:00:00,5;\"a\";rejected;A+B\n", `[{"time":-1,"a":{"b":[1]},"stream":"s"}]`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		traffic, err := read(t, text, Options{})
		if err != nil {
			return
		}
		last := traffic.Start
		for e := range traffic.Events {
			if e.At < last || e.At > traffic.End || e.Latency < 0 || e.Tokens < limiter.NoTokens || int(e.Sender) >= traffic.Senders.Count ||
				int(e.Stream) >= len(traffic.Streams) || int(e.Replica) >= traffic.Replicas || int(e.RejectedBy) >= len(traffic.RejectedBy) {
				t.Fatalf("%+v does not fit %+v", e, traffic)
			}
			last = e.At
		}
	})
}

// FuzzWalker holds the walker against encoding/json, whatever it walked earlier.
func FuzzWalker(f *testing.F) {
	f.Add(`{"a\\":"\\\"}", "b" : [{"c":"]"}],"\u0064":-1e3,"e":null}`, `{"a\\":"\\"}`)
	f.Add(`{"a": 12,"a":{"b":1},"a":{"b":1,"c":2}}`, `{"a":1}`)
	f.Fuzz(func(t *testing.T, text, earlier string) {
		text = strings.ToValidUTF8(strings.TrimSpace(text), "")
		var last precedent
		members(earlier).nextLike(&last)
		got, w := map[string]json.RawMessage{}, members(text)
		for w.nextLike(&last) {
			got[jsonText(`"`+w.key+`"`)] = json.RawMessage(w.value)
		}
		var want map[string]json.RawMessage
		// Libraries differ on what half of a surrogate pair becomes.
		if json.Unmarshal([]byte(text), &want) != nil || !strings.HasPrefix(text, "{") || strings.Contains(strings.ToLower(text), `\ud`) {
			return
		}
		if !w.whole() || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}
