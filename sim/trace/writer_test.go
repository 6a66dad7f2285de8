package trace

import (
	"cmp"
	"flag"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/ratelab/ratelab/internal/bitset"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/trace/decisions"
)

// written returns the CSV of some traffic, in which limit l refuses the events that refused[l] lists.
func written(t interface{ Fatal(...any) }, traffic *sim.Traffic, configs []decisions.Verdicts,
	rejected ...[]int) string {
	var batch sim.Batch
	for e := range traffic.Events {
		batch.Events = append(batch.Events, *e)
	}
	for _, events := range rejected {
		bits := bitset.New(len(batch.Events))
		for _, i := range events {
			bits.Set(i)
		}
		batch.Rejected = append(batch.Rejected, bits)
	}
	var out strings.Builder
	w := decisions.NewWriter(&out, traffic, configs)
	if err := cmp.Or(w.Write(&batch), w.Close()); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestWriterComparesConfigs(t *testing.T) {
	traffic := mustRead(t, "time,user,api\n0,=1+1,\n0.5,\"a,b\",\n1,c,events.k8s.io\n")
	got := written(t, traffic, []decisions.Verdicts{
		{Config: "a.yaml", Limits: []string{"Server", "User"}}, {Config: "b.yaml", Limits: []string{"User"}},
	}, []int{1}, []int{1}, []int{0})
	const want = `time,stream,noisy,user,api,verdict:a.yaml,rejected_by:a.yaml,verdict:b.yaml,rejected_by:b.yaml
0.000000000,trace,false,'=1+1,,admitted,,rejected,User
0.500000000,trace,false,"a,b",,rejected,Server+User,admitted,
1.000000000,trace,false,c,events.k8s.io,exempt,,exempt,
`
	if got != want {
		t.Fatalf("got\n%s", got)
	}
	wantEvents(t, mustRead(t, got), describe(traffic)...)
	picked, err := read(t, got, Options{Columns: map[string]string{"verdict": "verdict:b.yaml"}})
	if err != nil {
		t.Fatal(err)
	}
	wantEvents(t, picked, "0s user==1+1 rejected by User", "500ms user=a,b admitted",
		"1s user=c api=events.k8s.io exempt")
}

func TestAnswersReadBack(t *testing.T) {
	var out strings.Builder
	w := decisions.NewAnswerWriter(&out, mustRead(t, "time\n0\n"), "user")
	err := cmp.Or(
		w.Write(decisions.Answer{Event: limiter.Event{At: 2 * time.Second, Observed: limiter.Failed},
			Planned: time.Second, Cause: "timeout"}),
		w.Write(decisions.Answer{Event: limiter.Event{At: time.Second, Latency: 5, Observed: limiter.Rejected},
			RejectedBy: []string{"User"}}),
		w.Close(),
	)
	if err != nil {
		t.Fatal(err)
	}
	traffic := mustRead(t, out.String())
	wantEvents(t, traffic, "1s took 5ns rejected by User", "2s failed")
	wantNote(t, traffic, "1 failed request: timeout (1)")
	if traffic.Senders.HasNoColumnFor("user") {
		t.Error("the unset attribute has no column")
	}
}

func TestDecisionsReadBackExactly(t *testing.T) {
	if err := cmp.Or(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "500")); err != nil {
		t.Fatal(err)
	}
	text := rapid.StringOfN(rapid.RuneFrom([]rune("a'=-@\",; \t\ne\u0301{`")), 0, 4, -1)
	rapid.Check(t, func(r *rapid.T) {
		traffic := &sim.Traffic{Replicas: 3, HasTokens: true, Streams: []string{"s" + text.Draw(r, "stream")}}
		events := make([]limiter.Event, rapid.IntRange(1, 6).Draw(r, "events"))
		traffic.Senders = &limiter.Senders{Count: len(events), Columns: map[string]limiter.Column{}}
		for _, name := range []string{"object.namespace", "Server", "User", "verdict:x"} {
			traffic.Senders.Columns[name] = limiter.Column{
				Values: rapid.SliceOfN(text, 2, 2).Draw(r, name),
				IDs:    rapid.SliceOfN(rapid.Int32Range(limiter.Unset, 1), len(events), len(events)).Draw(r, name),
			}
		}
		at := time.Duration(0)
		for i := range events {
			at += time.Duration(rapid.Int64Range(0, int64(400*24*time.Hour)).Draw(r, "wait"))
			events[i] = limiter.Event{
				At: at, Latency: at / 7, Sender: int32(i), Replica: uint8(2 - i%3), Observed: limiter.Admitted,
				Tokens: rapid.Int32Min(limiter.NoTokens).Draw(r, "tokens"), Noisy: rapid.Bool().Draw(r, "noisy"),
			}
		}
		traffic.Open = sim.Stored(events)
		csv := written(r, traffic, []decisions.Verdicts{{}})
		back, err := read(t, csv, Options{})
		if err != nil {
			r.Fatal(csv, err)
		}
		if got, want := describe(back), describe(traffic); !slices.Equal(got, want) || back.Start != 0 {
			r.Fatalf("%s\nread as %q\nwant    %q", csv, got, want)
		}
	})
}
