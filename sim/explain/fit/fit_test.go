package fit

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"golang.org/x/time/rate"
)

// A server decides one key's requests, in time order.
type server func(at time.Duration) (admitted bool)

func bucketServer(perSecond float64, capacity int) server {
	limiter := rate.NewLimiter(rate.Limit(perSecond), capacity)
	return func(at time.Duration) bool { return limiter.AllowN(time.Unix(1000, 0).Add(at), 1) }
}

func windowServer(opening Opening, length, phase time.Duration, capacity int) server {
	closes, used := time.Duration(-1), 0
	return func(at time.Duration) bool {
		if at >= closes {
			closes, used = at+length, 0
			if opening == ByClock {
				closes -= (at + phase) % length
			}
		}
		used++
		return used <= capacity
	}
}

// observe sends floods at about perSecond, with pauses, and blurs each decision by up to blur on both sides.
func observe(random *rand.Rand, decide server, count int, perSecond float64, pause, blur time.Duration) Key {
	key := Key{Fresh: true}
	at := time.Second
	for i := range count {
		at += time.Duration(random.ExpFloat64() / perSecond * 1e9)
		if i%(count/3+1) == count/3 {
			at += pause + time.Duration(random.Int64N(int64(pause)))
		}
		before, after := random.Int64N(int64(blur)+1), random.Int64N(int64(blur)+1)
		key.Verdicts = append(key.Verdicts, Verdict{at - time.Duration(before), at + time.Duration(after), !decide(at)})
	}
	return key
}

// cut drops a key's first verdicts, as a log that starts late does.
func cut(key Key, count int) Key {
	return Key{Verdicts: key.Verdicts[count:], Since: key.Verdicts[count-1].To}
}

func TestBucketRangesHoldTheTruth(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for trial := range 300 {
		rates, perSecond, capacity := Rates(trial%2 == 0), float64(1+random.IntN(60)), 1+random.IntN(80)
		if rates == AnyRate {
			perSecond *= random.Float64()
		}
		var keys []Key
		for range 1 + random.IntN(3) {
			blur := time.Duration(random.IntN(4)) * 10 * time.Millisecond
			key := observe(random, bucketServer(perSecond, capacity), 20+random.IntN(500), perSecond*4, time.Second,
				blur)
			if trial%3 == 0 {
				key = cut(key, len(key.Verdicts)/5)
			}
			keys = append(keys, key)
		}
		evidence := New(keys...)
		got, ok := evidence.Bucket(rates)
		if !ok || !got.Rate.Holds(perSecond) || !got.Capacity.Holds(float64(capacity)) {
			t.Fatalf("trial %d: %v/%d gave %+v, %v", trial, perSecond, capacity, got, ok)
		}
		if at, ok := evidence.CapacityAt(perSecond); !ok || !at.Holds(float64(capacity)) {
			t.Fatalf("trial %d: CapacityAt(%v) = %+v, want %d", trial, perSecond, at, capacity)
		}
	}
}

func TestWindowRangesHoldTheTruth(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for trial := range 200 {
		opening, capacity := Opening(trial%2), 1+random.IntN(30)
		length := time.Duration(200+random.IntN(5000)) * time.Millisecond
		phase := time.Duration(random.Int64N(int64(length)))
		var keys []Key
		for range 1 + random.IntN(2) {
			perSecond := float64(capacity) / length.Seconds() * (0.8 + 3*random.Float64())
			blur := time.Duration(random.IntN(3)) * 10 * time.Millisecond
			key := observe(random, windowServer(opening, length, phase, capacity), 20+random.IntN(200), perSecond,
				length, blur)
			if trial%3 == 0 {
				key = cut(key, len(key.Verdicts)/5)
			}
			keys = append(keys, key)
		}
		got, ok := New(keys...).Window(opening)
		if !ok || !got.Length.Holds(length.Seconds()) || !got.Capacity.Holds(float64(capacity)) {
			t.Fatalf("trial %d: %d in %v gave %+v, %v", trial, capacity, length, got, ok)
		}
	}
}

func TestFloodsTellTheFormsApart(t *testing.T) {
	flood := func(decide server) *Evidence {
		return New(observe(rand.New(rand.NewPCG(5, 6)), decide, 1500, 60, 5*time.Second, time.Millisecond))
	}
	bucket := flood(bucketServer(10, 21))
	if got, _ := bucket.Bucket(WholeRates); got != (Bucket{Range{10, 10, 10}, Range{21, 21, 21}}) {
		t.Errorf("whole rates: %+v", got)
	}
	if got, _ := bucket.Bucket(AnyRate); !got.Rate.Within(0.01) || !got.Capacity.Exact() {
		t.Errorf("any rate: %+v", got)
	}
	for _, opening := range []Opening{ByRequest, ByClock} {
		if got, ok := bucket.Window(opening); ok {
			t.Errorf("a bucket fits opening %d: %+v", opening, got)
		}
		window := flood(windowServer(opening, 2*time.Second, time.Second/3, 20))
		if got, _ := window.Window(opening); !got.Length.Within(0.01) || got.Capacity != (Range{20, 20, 20}) {
			t.Errorf("opening %d: %+v", opening, got)
		}
		if got, ok := window.Window(1 - opening); ok {
			t.Errorf("opening %d fits the other: %+v", opening, got)
		}
		if got, ok := window.Bucket(AnyRate); ok {
			t.Errorf("opening %d fits a bucket: %+v", opening, got)
		}
	}
}

func TestRequestsThatAlwaysOverlap(t *testing.T) {
	key := observe(rand.New(rand.NewPCG(9, 9)), bucketServer(2000, 4000), 60_000, 8000, time.Second, 5*time.Millisecond)
	got, _ := New(key).Bucket(WholeRates)
	if !got.Rate.Holds(2000) || !got.Rate.Within(0.01) || !got.Capacity.Holds(4000) || !got.Capacity.Within(0.02) {
		t.Errorf("the whole flood: %+v", got)
	}
	key.Verdicts = key.Verdicts[:19_000]
	got, _ = New(cut(key, 8000)).Bucket(WholeRates)
	if !got.Rate.Holds(2000) || math.Abs(got.Rate.Best-2000) > 100 || !got.Capacity.Open() {
		t.Errorf("the middle of the flood: %+v", got)
	}
}

func TestOpenEnds(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	quiet, ok := New(observe(random, bucketServer(1000, 1000), 100, 50, time.Second, 0)).Bucket(AnyRate)
	if !ok || !quiet.Rate.Open() || !quiet.Capacity.Open() || quiet.Rate.Min != 0 {
		t.Errorf("with no rejections: %+v, %v", quiet, ok)
	}
	late := cut(observe(random, bucketServer(10, 50), 2000, 100, time.Millisecond, 0), 200)
	got, ok := New(late).Bucket(WholeRates)
	if !ok || got.Rate != (Range{10, 10, 10}) || !got.Capacity.Open() {
		t.Errorf("with a bucket that was never full: %+v, %v", got, ok)
	}
}

func BenchmarkFit(b *testing.B) {
	for name, decide := range map[string]server{
		"bucket": bucketServer(100, 200), "window": windowServer(ByRequest, time.Second, 0, 100),
	} {
		key := observe(rand.New(rand.NewPCG(1, 1)), decide, 100_000, 300, 5*time.Second, time.Millisecond)
		evidence := New(key)
		for form, fit := range map[string]func(){
			"bucket":     func() { evidence.Bucket(AnyRate) },
			"by-request": func() { evidence.Window(ByRequest) },
			"by-clock":   func() { evidence.Window(ByClock) },
		} {
			b.Run(name+"-as-"+form, func(b *testing.B) {
				for b.Loop() {
					fit()
				}
			})
		}
	}
}

func TestLargeEvidenceIsSampledFirst(t *testing.T) {
	flood := func(decide server) *Evidence {
		key := observe(rand.New(rand.NewPCG(2, 3)), decide, 100_000, 200, 5*time.Second, time.Millisecond)
		evidence := New(cut(key, 50))
		if evidence.sample() == nil {
			t.Fatal("the evidence is too small to be sampled")
		}
		return evidence
	}
	if got, _ := flood(bucketServer(99.5, 6000)).Bucket(AnyRate); !got.Rate.Holds(99.5) || !got.Rate.Within(0.001) ||
		!got.Capacity.Holds(6000) {
		t.Errorf("bucket: %+v", got)
	}
	for _, opening := range []Opening{ByRequest, ByClock} {
		got, _ := flood(windowServer(opening, 3*time.Second, time.Second, 300)).Window(opening)
		if !got.Length.Holds(3) || !got.Length.Within(0.001) || !got.Capacity.Holds(300) {
			t.Errorf("opening %d: %+v", opening, got)
		}
	}
}
