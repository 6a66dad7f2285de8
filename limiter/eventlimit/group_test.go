package eventlimit

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/time/rate"

	"github.com/ratelab/ratelab/internal/bitset"
	"github.com/ratelab/ratelab/limiter"
)

func ownKeys(n int) *limiter.Keys {
	keys := &limiter.Keys{Names: make([]string, n)}
	for i := range int32(n) {
		keys.Of = append(keys.Of, i)
	}
	return keys
}

// plainly decides with no shortcut. bench/upstream holds the same against the real plugin.
func plainly(l Limit, cacheSize int, events []limiter.Event) (rejected []bool, evictions int64) {
	buckets, _ := simplelru.NewLRU(cacheSize, func(int32, *rate.Limiter) { evictions++ })
	for _, event := range events {
		bucket, ok := buckets.Get(event.Sender)
		if !ok {
			bucket = rate.NewLimiter(rate.Limit(float32(l.QPS)), int(l.Burst))
			buckets.Add(event.Sender, bucket)
		}
		rejected = append(rejected, !bucket.AllowN(time.Unix(0, 0).Add(event.At), 1))
	}
	return rejected, evictions
}

func TestShortcutsChangeNoVerdict(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 400 {
		l := Limit{
			Type: User, QPS: []int32{1, 3, 7, 50, 5000, 1<<24 + 1, math.MaxInt32}[random.IntN(7)],
			Burst: []int32{1, 2, 25, 100}[random.IntN(4)], CacheSize: 1 + random.Int32N(6),
		}
		keys, load := 1+random.IntN(6), 0.3+2*random.Float64()
		events, at := make([]limiter.Event, 2000), time.Duration(0)
		for i := range events {
			switch perToken := 1e9 / l.Rate(); random.IntN(8) {
			case 0: // a tie
			case 1:
				at += max(0, time.Duration(perToken)+time.Duration(random.IntN(3)-1))
			default:
				at += time.Duration(random.ExpFloat64() * perToken / load / float64(keys))
			}
			events[i] = limiter.Event{At: at, Sender: int32(random.IntN(keys))}
		}
		g, got := newGroup("", l, ownKeys(keys), 1), []bitset.Bits{bitset.New(len(events))}
		if g.caches != nil && random.IntN(2) == 0 {
			g.caches[0] = newCache(keys, int(l.CacheSize), mostDenseKeys) // the form for very many keys
		}
		for first := 0; first < len(events); {
			end := min(len(events), first+1+random.IntN(200))
			g.Decide(events[:end], first, got)
			g.Remaining(events[end-1].At, 0, 0, 0) // looking must disturb nothing
			first = end
		}
		want, evictions := plainly(l, int(l.CacheSize), events)
		for i := range events {
			if got[0].Has(i) != want[i] {
				t.Fatalf("%+v, event %d: refused is %v", l, i, !want[i])
			}
		}
		uncached, _ := plainly(l, keys, events)
		count := func(rejected []bool) int64 {
			return int64(len(slices.DeleteFunc(rejected, func(r bool) bool { return !r })))
		}
		if most := count(uncached) - count(want); g.evictions != evictions || g.admittedAfterEviction > most {
			t.Fatalf("%+v: got %d evictions that admitted %d, want %d and at most %d",
				l, g.evictions, g.admittedAfterEviction, evictions, most)
		}
	}
}

func TestDecidingAllocatesNothing(t *testing.T) {
	g := newGroup("", Limit{Type: User, QPS: 1, Burst: 2, CacheSize: 8}, ownKeys(12), 1)
	random, events, rejected := rand.New(rand.NewPCG(7, 8)), make([]limiter.Event, 4096),
		[]bitset.Bits{bitset.New(4096)}
	var at time.Duration
	allocations := testing.AllocsPerRun(5, func() {
		for i := range events {
			at += 50 * time.Millisecond
			events[i] = limiter.Event{At: at, Sender: random.Int32N(12)}
		}
		g.Decide(events, 0, rejected)
	})
	if allocations > 0 || g.evictions == 0 {
		t.Errorf("%v allocations, %+v", allocations, g.Stats())
	}
}

func TestSourceAndObjectKeys(t *testing.T) {
	column := func(values ...string) limiter.Column {
		c := limiter.Column{Values: values}
		for i, value := range values {
			c.IDs = append(c.IDs, int32(i))
			if value == "unset" {
				c.IDs[i] = limiter.Unset
			}
		}
		return c
	}
	keys := SourceAndObject.Keys(&limiter.Senders{Count: 3, Columns: map[string]limiter.Column{
		"source.component": column("ab", "a", "a"),
		"source.host":      column("c", "bc", "bc"),
		"namespace":        column("ns", "ns", "ns"),
		"object.namespace": column("unset", "ns", ""),
	}})
	if !slices.Equal(keys.Names, []string{"abcns", "abc"}) || !slices.Equal(keys.Of, []int32{0, 0, 1}) {
		t.Errorf("got %+v", keys)
	}
}

func TestApproximateVerdictsAreNearlyExact(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for _, qps := range []int32{3, 7, 5000, 19_999, 300_000_000} {
		for _, cacheSize := range []int32{4, 5} {
			l, events := Limit{Type: User, QPS: qps, Burst: 5, CacheSize: cacheSize}, make([]limiter.Event, 20_000)
			for i := 1; i < len(events); i++ {
				gap := time.Duration(random.ExpFloat64() * 1e8 / l.Rate())
				events[i] = limiter.Event{At: events[i-1].At + gap, Sender: random.Int32N(50) / 12}
			}
			rejections := func(g *group) int64 {
				rejected := []bitset.Bits{bitset.New(len(events))}
				for first := 0; first < len(events); first += 100 {
					g.Reset(events[first].At, 0, 0)
					g.Decide(events[:first+100], first, rejected)
				}
				return rejected[0].Count(0, len(events))
			}
			rough := newGroup("", l, ownKeys(5), 1)
			rough.Approximate()
			got, want := rejections(rough), rejections(newGroup("", l, ownKeys(5), 1))
			if want < 1000 || max(got-want, want-got) > want/200 {
				t.Errorf("%+v rejects about %d, and exactly %d", l, got, want)
			}
		}
	}
}
