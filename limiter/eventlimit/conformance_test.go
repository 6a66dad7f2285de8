package eventlimit

import (
	"slices"
	"strconv"
	"testing"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/limitertest"
)

func TestConformance(t *testing.T) {
	const count = 12
	column := func(distinct int) (c limiter.Column) {
		for i := range count {
			c.IDs, c.Values = append(c.IDs, int32(i)), append(c.Values, strconv.Itoa(i%distinct))
		}
		return c
	}
	senders := &limiter.Senders{
		Count:   count,
		Columns: map[string]limiter.Column{"namespace": column(4), "user": column(6), "object.name": column(count)},
	}
	limitertest.TestPolicies(t, senders,
		Policy{
			{Type: Server, QPS: 50, Burst: 100}, {Type: Namespace, QPS: 5, Burst: 10},
			{Type: User, QPS: 5, Burst: 10}, {Type: SourceAndObject, QPS: 2, Burst: 3},
		},
		// These caches evict.
		Policy{{Type: Namespace, QPS: 5, Burst: 10, CacheSize: 3}, {Type: User, QPS: 1, Burst: 2, CacheSize: 4}},
		// The names and numbers of these would be alike if an ID ran them together.
		Policy{{Type: Server, QPS: 1, Burst: 15}},
		Policy{{Type: Server, QPS: 11, Burst: 5}},
		slices.Repeat(Policy{{Type: Server, QPS: 15, Burst: 10}}, 2),
		slices.Repeat(Policy{{Type: Server, QPS: 5, Burst: 10}}, 21),
	)
}
