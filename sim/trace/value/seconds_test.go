package value

import (
	"cmp"
	"fmt"
	"math/big"
	"regexp"
	"testing"
	"time"
)

// FuzzCutSeconds checks the number against exact arithmetic.
func FuzzCutSeconds(f *testing.F) {
	for _, seed := range []string{
		"", ".", "7.", ".5,", "12.345678901,a", "0.9999999995", "1.2345678:", "1.1234567/9", "7258118401", "1e3",
	} {
		f.Add(seed)
	}
	number := regexp.MustCompile(`^(\d*)(\.\d*)?`)
	f.Fuzz(func(t *testing.T, text string) {
		got, length, hasPoint := CutSeconds(text)
		parts := number.FindStringSubmatch(text)
		whole, _ := new(big.Int).SetString("0"+parts[1], 10)
		if parts[0] == "" || parts[0] == "." || whole.Cmp(big.NewInt(lastSecond)) > 0 {
			if length != 0 {
				t.Fatalf("found a number of length %d", length)
			}
			return
		}
		exact, _ := new(big.Rat).SetString("0" + parts[1] + cmp.Or(parts[2], ".") + "0")
		want := exact.Mul(exact, big.NewRat(int64(time.Second), 1)).FloatString(0) // it rounds halves up
		if fmt.Sprint(int64(got)) != want || length != len(parts[0]) || hasPoint != (parts[2] != "") {
			t.Fatalf("got %d, %d, %t, want %s from %q", got, length, hasPoint, want, parts[0])
		}
	})
}
