package plan

import (
	"math"
	"math/big"
	"sort"

	"github.com/ratelab/ratelab/limiter"
)

// maxSetting is the highest qps, burst or cacheSize that kube-apiserver takes.
const maxSetting = math.MaxInt32

// least returns the least number from 1 on that is enough, or maxSetting+1 if
// none is. It asks the fewer questions the better the guess.
func least(guess int64, enough func(int64) bool) int64 {
	short, ample := int64(0), int64(maxSetting+1)
	for next, step := guess, int64(1); short < next && next < ample; step *= 2 {
		if enough(next) {
			ample, next = next, next-step
		} else {
			short, next = next, next+step
		}
	}
	return short + 1 + int64(sort.Search(int(ample-short-1), func(i int) bool { return enough(short + 1 + int64(i)) }))
}

// withHeadroom multiplies by the decimal that the user typed, and rounds up:
// in floats, 100 x 1.1 would come to 111.
func withHeadroom(n int64, headroom float64) int64 {
	product := limiter.Exact(headroom)
	product.Mul(product, big.NewRat(n, 1))
	whole, rest := new(big.Int).QuoRem(product.Num(), product.Denom(), new(big.Int))
	if whole.Add(whole, big.NewInt(int64(rest.Sign()))); !whole.IsInt64() {
		return math.MaxInt64
	}
	return whole.Int64()
}
