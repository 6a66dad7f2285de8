package limiter

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestBitsetCountsAnyRange(t *testing.T) {
	random, bits := rand.New(rand.NewPCG(1, 2)), NewBitset(200)
	var set []int
	for i := range 200 {
		if random.IntN(2) == 0 {
			bits.Set(i)
			set = append(set, i)
		}
	}
	if got := slices.Collect(bits.All); !slices.Equal(got, set) {
		t.Fatalf("All gives %v, want %v", got, set)
	}
	for from := range 201 {
		want := int64(0)
		for to := from; to <= 200; to++ {
			if got := bits.Count(from, to); got != want {
				t.Fatalf("Count(%d, %d) = %d, want %d", from, to, got, want)
			}
			if to < 200 && bits.Has(to) {
				want++
			}
		}
	}
}

func TestLapseAgreesWithItsDefinition(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pick := func(n int) time.Duration { return time.Duration(random.IntN(n)) }
	for range 2000 {
		l := Lapse{Length: 1 + pick(6), Start: pick(10), Stop: Forever}
		if random.IntN(3) > 0 {
			l.Every = l.Length + pick(6)
		}
		if random.IntN(2) > 0 {
			l.Stop = l.Start + 1 + pick(30)
		}
		on := func(at time.Duration) bool {
			phase := at - l.Start
			if l.Every > 0 {
				phase %= l.Every
			}
			return at >= l.Start && at < l.Stop && phase < l.Length
		}
		var before time.Duration
		for at := range time.Duration(50) {
			lapsed, until := l.State(at)
			if lapsed != on(at) || until <= at || l.Before(at) != before {
				t.Fatalf("%+v at %d: State = %v, %d; Before = %d, want %d", l, at, lapsed, until, l.Before(at), before)
			}
			for later := at; later < min(until, 100); later++ {
				if on(later) != lapsed {
					t.Fatalf("%+v at %d: changes at %d, before %d", l, at, later, until)
				}
			}
			if lapsed {
				before++
			}
		}
	}
}

func TestWords(t *testing.T) {
	for _, c := range [][2]string{
		{Printable("a\x1b[2J\nb\u202e é 日本"), `a\x1b[2J\nb\u202e é 日本`},
		{Count(1, "event"), "1 event"},
		{Count(12000, "stretch"), "12,000 stretches"},
		{Share(0, 0), "0%"},
		{Share(1, 1e6), "<0.01%"},
		{Share(999999, 1e6), ">99.9%"},
		{Share(2, 3), "66.7%"},
		{Share(5, 5), "100%"},
		{Clock(90 * time.Second), "1m30s"},
		{Clock(2 * time.Hour), "2h"},
		{Clock(147 * time.Hour), "6d3h"},
		{Clock(7 * 24 * time.Hour), "7d"},
		{Clock(0), "0s"},
		{Diagnostic{File: "a.yaml", Line: 2, Column: 3, Severity: Error, Rule: "r", Message: "m", Fix: "f"}.String(), "a.yaml:2:3: error: m [r]\n  fix: f"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestConcatKeepsEachSendersValues(t *testing.T) {
	head := &Senders{Count: 2, Columns: map[string]Column{"user": {Values: []string{"a"}, IDs: []int32{0, Unset}}}}
	tail := &Senders{Count: 1, Columns: map[string]Column{"user": {Values: []string{"b"}, IDs: []int32{0}}, "namespace": {Values: []string{"n"}, IDs: []int32{0}}}}
	all := head.Concat(tail)
	users, namespaces := all.KeysBy("user"), all.KeysBy("namespace")
	if !slices.Equal(users.Names, []string{"a", "", "b"}) || !slices.Equal(namespaces.Of, []int32{0, 0, 1}) {
		t.Errorf("users %v, namespaces %v", users, namespaces)
	}
}
