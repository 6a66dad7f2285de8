package kuadrant

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ratelab/ratelab/internal/bitset"
	"github.com/ratelab/ratelab/limiter"
)

// replay returns a + for each event that is admitted and a - for each that is rejected.
func replay(group limiter.Group, limits int, events ...limiter.Event) string {
	rejected := make([]bitset.Bits, limits)
	for i := range rejected {
		rejected[i] = bitset.New(len(events))
	}
	group.Decide(events, 0, rejected)
	verdicts := slices.Repeat([]byte("+"), len(events))
	for _, bits := range rejected {
		for i := range bits.All {
			verdicts[i] = '-'
		}
	}
	return string(verdicts)
}

func seconds(s float64) time.Duration { return time.Duration(s * 1e9) }

func request(at float64, tokens int32, latency float64) limiter.Event {
	return limiter.Event{At: seconds(at), Tokens: tokens, Latency: seconds(latency)}
}

func requestsAt(times ...float64) (events []limiter.Event) {
	for _, at := range times {
		events = append(events, request(at, 0, 0))
	}
	return events
}

func groupOf(t *testing.T, policies string) (limiter.Group, int) {
	p := mustRead(t, policies)
	binding := mustBind(t, p, sendersOf(p, ""))
	return binding.Groups[0].New(2), len(binding.Limits)
}

var hundredTokens = tokenPolicy("limits: {a: {rates: [{limit: 100, window: 10s}]}}")

func TestVerdicts(t *testing.T) {
	for name, c := range map[string]struct {
		policy string
		events []limiter.Event
		want   string
	}{
		"a window opens at its first request": {withRate("{limit: 2, window: 10s}"), requestsAt(7, 8, 10, 16.999, 17),
			"++--+"},
		"a window counts microseconds": {withRate("{limit: 1, window: 1s}"),
			[]limiter.Event{{At: 900}, {At: 1e9 - 1}, {At: 1e9}}, "+-+"},
		"a rejection spends nothing": {withRate("{limit: 1, window: 1s}, {limit: 2, window: 1m}"),
			requestsAt(0, 0, 0, 1, 2), "+--+-"},
		"a window of 0s never fills": {withRate("{limit: 1, window: 500ms}"), requestsAt(0, 0, 0), "+++"},
		"a limit of 0 refuses all":   {withRate("{limit: 0, window: 500ms}"), requestsAt(0, 9), "--"},
		"replicas count apart": {withRate("{limit: 1, window: 1m}"),
			[]limiter.Event{{}, {Replica: 1}, {Replica: 1}}, "++-"},
		"a failed request is not seen": {withRate("{limit: 1, window: 1m}"),
			[]limiter.Event{{Observed: limiter.Failed}, {}, {}}, "++-"},
		"tokens in flight are not seen": {hundredTokens,
			[]limiter.Event{request(0, 80, 5), request(1, 80, 5), request(5.5, 80, 5), request(6, 1, 0),
				request(14.9, 1, 0), request(15, 1, 0)}, "+++--+"},
		"no usage is free, and 0 costs 1": {hundredTokens,
			[]limiter.Event{request(0, 99, 0), request(1, limiter.NoTokens, 0), request(2, 0, 0), request(2, 0, 0)},
			"+++-"},
		"a rejection for tokens still counts as a request": {hundredTokens + withRate("{limit: 2, window: 1m}"),
			[]limiter.Event{request(0, 100, 0), request(1, 1, 0), request(20, 1, 0)}, "+--"},
		"a rejection for requests costs no tokens": {hundredTokens + withRate("{limit: 1, window: 1s}"),
			[]limiter.Event{request(0, 1, 0), request(0, 500, 0), request(1, 1, 0)}, "+-+"},
	} {
		group, limits := groupOf(t, c.policy)
		if got := replay(group, limits, c.events...); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestMeteringIsSettledOnArrival(t *testing.T) {
	group, _ := groupOf(t, hundredTokens)
	replay(group, 1, request(0, 30, 2))
	group.Enforce(0, false)
	replay(group, 1, request(1, 500, 5))
	group.Enforce(0, true)
	if got := group.Remaining(seconds(7), 0, 0, 0); got != 70 {
		t.Errorf("%v tokens remain, want 70: only the request that came before the outage counts", got)
	}
}

func TestAResetSparesChargesFromItsInstantOn(t *testing.T) {
	group, _ := groupOf(t, hundredTokens)
	replay(group, 1, request(0, 1, 1), request(0, 10, 2), request(0, 200, 3), limiter.Event{Replica: 1, Tokens: 5})
	group.Reset(seconds(2), 0, 0)
	got := []float64{group.Remaining(seconds(2), 0, 0, 0), group.Remaining(seconds(2), 0, 1, 0),
		group.Remaining(seconds(11), 0, 0, 0), group.Remaining(seconds(12), 0, 0, 0)}
	if want := []float64{90, 95, -110, 100}; !slices.Equal(got, want) {
		t.Errorf("got %v remaining, want %v", got, want)
	}
}

func TestTheWorstWindowIsTheHighestMultiple(t *testing.T) {
	group, _ := groupOf(t, tokenPolicy("limits: {a: {rates: [{limit: 1000, window: 1h}, {limit: 100, window: 1s}]}}"))
	replay(group, 1, request(0, 400, 0), request(2, limiter.NoTokens, 0))
	group.ClearStats()
	replay(group, 1, request(2, 150, 1), request(2, 150, 1.5))
	want := limiter.Window{Start: seconds(3), Spent: 300, Allowed: 100, Length: "1s"}
	if got := group.Stats()[0].Worst; got == nil || *got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestDecidingAllocatesNothing(t *testing.T) {
	group, _ := groupOf(t, tokenPolicy("limits: {a: {rates: [{limit: 5000, window: 1s}]}}"))
	events, rejected := make([]limiter.Event, 1000), []bitset.Bits{bitset.New(1000)}
	var at time.Duration
	allocations := testing.AllocsPerRun(20, func() {
		for i := range events {
			at += time.Millisecond
			events[i] = limiter.Event{At: at, Tokens: 1, Latency: 300 * time.Millisecond}
		}
		group.Decide(events, 0, rejected)
	})
	if allocations > 0 {
		t.Errorf("%v allocations for each batch", allocations)
	}
}

func TestManySendersEachGetTheirOwnCounter(t *testing.T) {
	p := mustRead(t, withCounter("auth.identity.userid"))
	const many = 1 << 15                   // enough for the counters to be prefetched
	attributes := make([]string, many+100) // the last few have no counter
	var events []limiter.Event
	for sender := range attributes {
		if sender < many+50 {
			attributes[sender] = "auth.identity.userid=u" + strconv.Itoa(sender)
		}
		events = append(events, limiter.Event{Sender: int32(sender), Tokens: 1})
	}
	got := replay(mustBind(t, p, sendersOf(p, attributes...)).Groups[0].New(1), 1, slices.Concat(events, events)...)
	if got != strings.Repeat("+", len(events))+strings.Repeat("-", len(events)-50)+strings.Repeat("+", 50) {
		t.Errorf("%d of the second round of %d were rejected, want all but 50", strings.Count(got, "-"), len(events))
	}
}
