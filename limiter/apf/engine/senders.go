package engine

import (
	"time"

	"k8s.io/apiserver/pkg/util/shufflesharding"

	"github.com/ratelab/ratelab/limiter/apf/config"
	"github.com/ratelab/ratelab/limiter/apf/work"
)

// A sender is a Class with all worked out that does not change from request to request.
type sender struct {
	linger, waitLimit   time.Duration
	charge, finalCharge work.Amount // what a queue pays at dispatch, and the part of that for the linger
	level               int32
	hand                int32 // where its flow's hand starts in Engine.hands
	seats               int32 // the larger of the next two
	initial, final      int32
}

// dealHands fills in the senders and their hands. It returns, for each level, the numbers of the queues that
// some flow can use. Only those are kept, since a level may have ten million.
func (e *Engine) dealHands(c *config.Config, classes []Class) [][]int32 {
	type key struct {
		level int
		value uint64
	}
	hands, queues := map[key]int32{}, map[key]int32{}
	dealt := make([][]int32, len(c.Levels))
	e.senders = make([]sender, len(classes))
	for i, class := range classes {
		w := class.Work
		s := &e.senders[i]
		*s = sender{
			level: int32(class.Level), waitLimit: class.WaitLimit, linger: w.Linger,
			initial: int32(w.Seats), final: int32(w.FinalSeats), seats: int32(max(w.Seats, w.FinalSeats)),
			finalCharge: work.Of(float64(w.FinalSeats), w.Linger),
		}
		s.charge = work.Of(float64(w.Seats), assumedLatency) + s.finalCharge
		if class.Level == Bypass || c.Levels[class.Level].Queues == 0 {
			continue
		}
		flow := key{class.Level, class.Flow}
		if _, ok := hands[flow]; !ok {
			hands[flow] = int32(len(e.hands))
			l := c.Levels[class.Level]
			dealer, _ := shufflesharding.NewDealer(l.Queues, l.HandSize) // config.New has checked them
			dealer.Deal(class.Flow, func(number int) {
				queue := key{class.Level, uint64(number)}
				if _, ok := queues[queue]; !ok {
					queues[queue] = int32(len(dealt[class.Level]))
					dealt[class.Level] = append(dealt[class.Level], int32(number))
				}
				e.hands = append(e.hands, queues[queue])
			})
		}
		s.hand = hands[flow]
	}
	return dealt
}
