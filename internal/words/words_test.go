package words

import (
	"testing"
	"time"
)

func TestWords(t *testing.T) {
	for _, c := range [][2]string{
		{Printable("a\x1b[2J\nb\u202e é 日本"), `a\x1b[2J\nb\u202e é 日本`},
		{Count(1, "event"), "1 event"},
		{Count(12000, "stretch"), "12,000 stretches"},
		{Share(0, 0), "0%"},
		{Share(1, 1e6), "<0.01%"},
		{Share(999999, 1e6), ">99.9%"},
		{Share(2, 3), "66.7%"},
		{Share(5, 5), "100%"},
		{Clock(90 * time.Second), "1m30s"},
		{Clock(2 * time.Hour), "2h"},
		{Clock(147 * time.Hour), "6d3h"},
		{Clock(7 * 24 * time.Hour), "7d"},
		{Clock(0), "0s"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
