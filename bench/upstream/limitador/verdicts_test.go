package limitador

import (
	"math/bits"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/ratelab/ratelab/internal/bitset"
	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/kuadrant"
)

const requestsPerTrial = 1000

// bind returns the trial's limits, with room for their verdicts.
func (tr *trial) bind(t *testing.T) (*limiter.Binding, []bitset.Bits) {
	policies, diagnostics := kuadrant.Read(tr.policies(t))
	if diagnostics.Has(diag.Error) {
		t.Fatal(diagnostics)
	}
	binding, err := policies.Bind(sendersOf(tr.senders...))
	must(t, err)
	var rejected []bitset.Bits
	for range binding.Limits {
		rejected = append(rejected, bitset.New(len(tr.events)))
	}
	return binding, rejected
}

// predict returns ratelab's verdicts in the harness's form: for each request, a bit for each call that is rejected.
func (tr *trial) predict(t *testing.T) []uint32 {
	binding, rejected := tr.bind(t)
	for _, group := range binding.Groups {
		group.New(1).Decide(tr.events, 0, rejected)
	}
	verdicts := make([]uint32, len(tr.events))
	for i, l := range binding.Limits {
		for event := range rejected[i].All {
			calls := tr.calls(tr.senders[tr.events[event].Sender])
			verdicts[event] |= 1 << slices.IndexFunc(calls, func(c call) bool { return c.covers(l.Name) })
		}
	}
	return verdicts
}

// trials returns seeded trials, and Limitador's verdicts on each.
func trials(t *testing.T, count uint64) ([]*trial, [][]uint32) {
	var all []*trial
	var questions []object
	for seed := range count {
		all = append(all, newTrial(seed, requestsPerTrial))
		questions = append(questions, all[seed].question())
	}
	return all, ask[[]uint32](t, "Replay", questions)
}

func TestVerdictsAreLimitadors(t *testing.T) {
	all, observed := trials(t, 800)
	verdicts, rejections := 0, 0
	for seed, tr := range all {
		for i, got := range tr.predict(t) {
			want := observed[seed][i]
			if got != want {
				t.Errorf("seed %d, request %d: ratelab rejects the calls %03b, and Limitador %03b\n%+v",
					seed, i, got, want, tr.limits)
				break
			}
			verdicts += len(tr.calls(tr.senders[tr.events[i].Sender]))
			rejections += bits.OnesCount32(want)
		}
	}
	t.Logf("%d verdicts agree, of which %d are rejections", verdicts, rejections)
	if verdicts < 1_000_000 || rejections < verdicts/10 || rejections > verdicts*9/10 {
		t.Error("want a million verdicts, with a tenth or more of each kind")
	}
}

// Each change gives ratelab's side the effect of a small mistake in the model.
func TestSmallMistakesAreNoticed(t *testing.T) {
	mistakes := map[string]func(*limiter.Event){
		"a charge lands a nanosecond late": func(e *limiter.Event) { e.Latency++ },
		"the clock counts milliseconds":    func(e *limiter.Event) { e.At = e.At.Truncate(time.Millisecond) },
		"no usage costs a token":           func(e *limiter.Event) { e.Tokens = max(e.Tokens, 0) },
		"a reported 0 is free": func(e *limiter.Event) {
			if e.Tokens == 0 {
				e.Tokens = limiter.NoTokens
			}
		},
	}
	all, observed := trials(t, 20)
	for name, mistake := range mistakes {
		noticed := false
		for seed, tr := range all {
			mistaken := *tr
			mistaken.events = slices.Clone(tr.events)
			for i := range mistaken.events {
				mistake(&mistaken.events[i])
			}
			noticed = noticed || !slices.Equal(mistaken.predict(t), observed[seed])
		}
		if !noticed {
			t.Errorf("no verdict differs when %s", name)
		}
	}
}

func TestTheWindowsInADecisionsFileAreLimitadors(t *testing.T) {
	type window struct {
		Limit                     string
		Start, Allowed, Remaining int64
	}
	compared := 0
	for seed := range uint64(40) {
		tr := newTrial(seed, 300)
		binding, rejected := tr.bind(t)
		if binding.Detail == nil {
			continue
		}
		group := binding.Detail.New(1)
		group.Decide(tr.events, 0, rejected)
		for i, open := range ask[[][]window](t, "Windows", []object{tr.question()})[0] {
			cells := group.Cells(i)
			if cells == nil || cells[2] == "" {
				continue
			}
			start, err := time.ParseDuration(cells[2] + "s")
			must(t, err)
			spent, err := strconv.ParseInt(cells[3], 10, 64)
			must(t, err)
			compared++
			if !slices.ContainsFunc(open, func(w window) bool {
				return w.Limit == cells[0] && w.Start == start.Microseconds() && w.Remaining == max(0, w.Allowed-spent)
			}) {
				t.Fatalf("seed %d, request %d: ratelab has %q, and Limitador %v", seed, i, cells, open)
			}
		}
	}
	t.Logf("%d windows agree", compared)
	if compared < 1000 {
		t.Error("too few windows were compared")
	}
}
