package backlog

import (
	"math"
	"sort"

	"github.com/dustin/go-humanize"

	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim/plan/sizing"
)

// MaxSetting is the highest qps, burst or cacheSize that kube-apiserver takes.
const MaxSetting = math.MaxInt32

// AsSetting returns the nearest number that kube-apiserver takes.
func AsSetting(n int64) int32 { return int32(min(max(1, n), MaxSetting)) }

// Numbers are a token bucket's.
type Numbers struct {
	QPS   int64 `json:"qps"`
	Burst int64 `json:"burst"`
}

// NumbersOf returns a limit's qps and burst.
func NumbersOf(l eventlimit.Limit) Numbers { return Numbers{int64(l.QPS), int64(l.Burst)} }

func (n Numbers) String() string {
	return humanize.Comma(n.QPS) + "/s, burst " + humanize.Comma(n.Burst)
}

// Times adds headroom to both numbers.
func (n Numbers) Times(headroom float64) Numbers {
	return Numbers{sizing.WithHeadroom(n.QPS, headroom), sizing.WithHeadroom(n.Burst, headroom)}
}

// Least returns the least number from 1 on that is enough, or MaxSetting+1 if
// none is. It asks the fewer questions the better the guess.
func Least(guess int64, enough func(int64) bool) int64 {
	low, high := int64(0), int64(MaxSetting+1) // low is not enough, and high is
	for next, step := guess, int64(1); low < next && next < high; step *= 2 {
		if enough(next) {
			high, next = next, next-step
		} else {
			low, next = next, next+step
		}
	}
	return low + 1 + int64(sort.Search(int(high-low-1), func(i int) bool { return enough(low + 1 + int64(i)) }))
}
