package sizing

import "testing"

func TestHeadroomIsDecimal(t *testing.T) {
	for _, c := range []struct {
		n        int64
		headroom float64
		want     int64
	}{{100, 1.1, 110}, {50, 1.1, 55}, {51, 1.1, 57}, {7, 1, 7}, {3, 1.5, 5}, {100, 1.07, 107}, {2, 1e30, 1<<63 - 1}} {
		if got := WithHeadroom(c.n, c.headroom); got != c.want {
			t.Errorf("%d x %v = %d, want %d", c.n, c.headroom, got, c.want)
		}
	}
}
