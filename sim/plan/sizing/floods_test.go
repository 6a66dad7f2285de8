package sizing

import (
	"fmt"
	"testing"

	"github.com/ratelab/ratelab/sim/tally"
)

func TestWhatIsMarkedWithinStreamsIsOneFlood(t *testing.T) {
	stray, caught := tally.StreamResult{Name: "a", Events: 9, Noisy: 1},
		tally.StreamResult{Name: "b", Events: 9, Noisy: 5, Rejected: 2}
	if got := fmt.Sprint(uncontained([]tally.StreamResult{stray, caught, {Name: "c", Events: 9, Noisy: 9}}),
		uncontained([]tally.StreamResult{stray})); got != "[c] [a]" {
		t.Errorf("got %s, want [c] [a]", got)
	}
}
