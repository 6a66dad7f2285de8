package limiter

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestOutageAgreesWithItsDefinition(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pick := func(n int) time.Duration { return time.Duration(random.IntN(n)) }
	for range 2000 {
		l := Outage{Length: 1 + pick(6), Start: pick(10), Stop: Forever}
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
			unenforced, until := l.State(at)
			if unenforced != on(at) || until <= at || l.Before(at) != before {
				t.Fatalf("%+v at %d: State = %v, %d; Before = %d, want %d",
					l, at, unenforced, until, l.Before(at), before)
			}
			for later := at; later < min(until, 100); later++ {
				if on(later) != unenforced {
					t.Fatalf("%+v at %d: changes at %d, before %d", l, at, later, until)
				}
			}
			if unenforced {
				before++
			}
		}
	}
}

func TestConcatKeepsEachSendersValues(t *testing.T) {
	head := &Senders{Count: 2, Columns: map[string]Column{"user": {Values: []string{"a"}, IDs: []int32{0, Unset}}}}
	tail := &Senders{
		Count: 1, Columns: map[string]Column{
			"user": {Values: []string{"b"}, IDs: []int32{0}}, "namespace": {Values: []string{"n"}, IDs: []int32{0}},
		},
	}
	all := head.Concat(tail)
	users, namespaces := all.KeysBy("user"), all.KeysBy("namespace")
	if !slices.Equal(users.Names, []string{"a", "", "b"}) || !slices.Equal(namespaces.Of, []int32{0, 0, 1}) {
		t.Errorf("users %v, namespaces %v", users, namespaces)
	}
}
