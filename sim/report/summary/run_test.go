package summary

import (
	"strings"
	"testing"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/tally"
)

func TestTheAnswerLeadsWithRejectionsByFairness(t *testing.T) {
	traffic := &sim.Traffic{
		Senders: &limiter.Senders{Count: 1}, Streams: []string{"all"}, Replicas: 1, HasVerdicts: true,
		RejectedByFairness: 37, Open: sim.Stored([]limiter.Event{{Observed: limiter.Admitted}}),
	}
	runs, err := tally.Run(t.Context(), traffic, limiter.Faults{}, []tally.Candidate{
		{Binding: tally.AsObserved(traffic, eventlimit.Kind, nil)},
	})
	if err != nil {
		t.Fatal(err)
	}
	answer := Run("log", runs).Document.Answer
	if !strings.Contains(answer[0], "Fairness rejected 37") ||
		!strings.Contains(answer[1], "the server rejected 0 of 1") {
		t.Errorf("the answer is %q", answer)
	}
}
