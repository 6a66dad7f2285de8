package trace

import (
	"testing"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/trace/wrapper/wrappertest"
)

// FuzzRead checks that any input is refused, or gives traffic that the engine can take.
func FuzzRead(f *testing.F) {
	patch := logged{at: 5, verb: "patch", more: `,"requestObject":[{"op":"add","path":"/source/host","value":"x"}]`}
	for _, seed := range []string{
		logOf(logged{more: `,"requestObject":` + podEvent}, patch), cleanCSV, coreDump, asJSON(f, coreDump),
		"Time;server;verdict;rejected_by\n14.03.2026 10:00:00,5;\"a\";rejected;A+B\n",
		`[{"time":-1,"a":{"b":[1]},"stream":"s"}]`,
		envoyLog, istioJSON, nginxLog, `{"data":[` + liteLLMRows + `],"total":3}`,
		wrappertest.Named("insights-cli").Wrap(logOf(logged{}, patch)),
		wrappertest.Named("cri-split").Wrap(logOf(patch)),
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
			if e.At < last || e.At > traffic.End || e.Latency < 0 || e.Tokens < limiter.NoTokens ||
				int(e.Sender) >= traffic.Senders.Count ||
				int(e.Stream) >= len(traffic.Streams) || int(e.Replica) >= traffic.Replicas ||
				int(e.RejectedBy) >= len(traffic.RejectedBy) {
				t.Fatalf("%+v does not fit %+v", e, traffic)
			}
			last = e.At
		}
	})
}
