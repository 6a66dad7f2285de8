package sizing

import (
	"math"
	"math/big"

	"github.com/ratelab/ratelab/internal/decimal"
)

// WithHeadroom multiplies by the decimal that the user typed, and rounds up:
// in floats, 100 x 1.1 would come to 111.
func WithHeadroom(n int64, headroom float64) int64 {
	product := decimal.Exact(headroom)
	product.Mul(product, big.NewRat(n, 1))
	whole, rest := new(big.Int).QuoRem(product.Num(), product.Denom(), new(big.Int))
	whole.Add(whole, big.NewInt(int64(rest.Sign())))
	if !whole.IsInt64() {
		return math.MaxInt64
	}
	return whole.Int64()
}
