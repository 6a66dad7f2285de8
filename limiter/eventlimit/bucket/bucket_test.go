package bucket

import (
	"math/rand/v2"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/ratelab/ratelab/limiter"
)

const (
	qps, burst = 50, 100
	keys       = 200
)

// traffic makes chunks of events that come at some multiple of what the buckets allow in all.
type traffic struct {
	random *rand.Rand
	load   float64
	now    time.Duration
	events [64]limiter.Event
	refs   [64]Ref
}

func (t *traffic) next() {
	for i := range t.events {
		t.now += time.Duration(t.random.ExpFloat64() * 1e9 / (t.load * qps * keys))
		t.events[i] = limiter.Event{At: t.now, Sender: t.random.Int32N(keys)}
		t.refs[i] = At(t.events[i].Sender)
	}
}

// spenders returns this package's way to decide a chunk, and x/time/rate's.
func spenders() (ours, library func(*traffic) uint64) {
	params, buckets, limiters := NewParams(qps, burst), make([]Bucket, keys), make([]*rate.Limiter, keys)
	for i := range limiters {
		limiters[i] = rate.NewLimiter(qps, burst)
	}
	ours = func(t *traffic) uint64 { return params.Spend(buckets, t.events[:], t.refs[:]) }
	library = func(t *traffic) (rejected uint64) {
		for i, e := range t.events {
			if !limiters[e.Sender].AllowN(epoch.Add(e.At), 1) {
				rejected |= 1 << i
			}
		}
		return rejected
	}
	return ours, library
}

func TestSpendAgreesWithTheLibrary(t *testing.T) {
	for _, load := range []float64{0.2, 1, 1.3, 10} {
		ours, library := spenders()
		chunk := &traffic{random: rand.New(rand.NewPCG(1, 1)), load: load}
		var anyRejected uint64
		for range 3000 {
			chunk.next()
			got, want := ours(chunk), library(chunk)
			if got != want {
				t.Fatalf("at %v times the rate, by %s: got %b, want %b", load, chunk.now, got, want)
			}
			anyRejected |= got
		}
		if load > 1 && anyRejected == 0 {
			t.Errorf("at %v times the rate, nothing was rejected", load)
		}
	}
}

func BenchmarkSpend(b *testing.B) {
	for _, load := range []struct {
		name     string
		multiple float64
	}{{"calm", 0.2}, {"storm", 10}} {
		ours, library := spenders()
		for name, spend := range map[string]func(*traffic) uint64{"bucket": ours, "x-time-rate": library} {
			b.Run(load.name+"/"+name, func(b *testing.B) {
				chunk := &traffic{random: rand.New(rand.NewPCG(1, 1)), load: load.multiple}
				var spent time.Duration
				for b.Loop() {
					chunk.next()
					start := time.Now()
					spend(chunk)
					spent += time.Since(start)
				}
				b.ReportMetric(float64(spent)/float64(b.N*len(chunk.events)), "ns/event")
			})
		}
	}
}

// A plot reads a bucket's level after every event. Through a long overload, that must not add up to a wrong verdict.
func TestReadingTokensChangesNoVerdict(t *testing.T) {
	const qps, burst = 500, 2000
	params, buckets, library := NewParams(qps, burst), make([]Bucket, 1), rate.NewLimiter(qps, burst)
	random, at := rand.New(rand.NewPCG(2, 2)), time.Duration(0)
	for range 200_000 {
		at += time.Duration(random.ExpFloat64() * 1e9 / (2 * qps))
		admitted := params.Spend(buckets, []limiter.Event{{At: at}}, []Ref{At(0)}) == 0
		if want := library.AllowN(epoch.Add(at), 1); admitted != want {
			t.Fatalf("at %s: admitted is %v, want %v", at, admitted, want)
		}
		if got, want := buckets[0].Tokens(params, at), library.TokensAt(epoch.Add(at)); got != want {
			t.Fatalf("at %s: %v tokens, want %v", at, got, want)
		}
	}
}
