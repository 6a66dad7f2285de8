package table

import (
	"strconv"
	"testing"

	"github.com/ratelab/ratelab/limiter"
)

func TestRowCacheGrowsToItsLimit(t *testing.T) {
	cache, keys := newRowCache(), make([]fingerprint, maxCachedRows+10)
	for i := range keys {
		keys[i] = fingerprintOf(strconv.Itoa(i))
		cache.add([]newRow{{keys[i], 0}, {keys[i], 1}}, []limiter.Event{{Sender: int32(i)}, {Sender: -1}})
	}
	rows := make([]cachedRow, len(keys))
	cache.find(keys, rows)
	for i, row := range rows {
		want := cachedRow{key: keys[i], sender: int32(i)}
		if i >= maxCachedRows {
			want = cachedRow{}
		}
		if row != want {
			t.Fatalf("row %d is %+v, want %+v", i, row, want)
		}
	}
}
