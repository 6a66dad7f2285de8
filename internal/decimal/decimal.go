// Package decimal recovers the number that a user typed from a float.
package decimal

import (
	"math/big"
	"strconv"
)

// Exact returns the decimal that a finite float was read from: 1/10 for 0.1.
func Exact(value float64) *big.Rat {
	exact, _ := new(big.Rat).SetString(strconv.FormatFloat(value, 'e', -1, 64))
	return exact
}
