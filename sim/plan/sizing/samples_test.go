package sizing

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim/internal/rows"
)

func TestSamplesAreNoEvidence(t *testing.T) {
	regular, random := rows.Every(30*time.Second, 30, rows.Row{}), rows.Random(rand.New(rand.NewPCG(1, 11)))
	withGap := slices.Delete(slices.Clone(regular), 4, 6)
	for _, c := range []struct {
		events  []rows.Row
		column  string
		samples bool
	}{
		{regular, "events/s", true}, {random, "sum(rate(x[5m]))", true}, {withGap, "Value #A", true},
		{regular[:3], "count", true},
		{regular, "apiserver_writes", true}, {regular[:9], "reason", false}, {random, "count", false},
		{regular, "user", false},
		{random, "request.path/sub", false},
	} {
		traffic := rows.Traffic(c.events)
		traffic.Senders.FromTrace, traffic.Senders.InTrace = true, []string{"namespace", c.column}
		if err := CheckEvidence(traffic, eventlimit.Kind); (err != nil) != c.samples {
			t.Errorf("%d rows with the column %q: got %v", len(c.events), c.column, err)
		}
	}
}
