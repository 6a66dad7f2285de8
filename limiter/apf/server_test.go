package apf

import (
	"testing"

	"github.com/ratelab/ratelab/limiter/apf/config"
)

func TestTotalSeatsFromTheLevels(t *testing.T) {
	for seats := 1; seats <= 5000; seats++ {
		c, err := config.New(nil, seats)
		if err != nil {
			t.Fatal(err)
		}
		nominal := map[string]int64{}
		for _, l := range c.Levels {
			nominal[l.Name] = int64(l.Nominal)
		}
		got, slack := int(totalSeats(nominal)), len(c.Levels)
		if seats%10 == 0 {
			slack = 0
		}
		if got < 1 || got < seats-slack || got > seats+slack {
			t.Fatalf("got %d for a server of %d seats", got, seats)
		}
	}
}
