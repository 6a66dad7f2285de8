package work

import "time"

// An Amount of work is seats times time, in the server's unit of one seat for 10 ns.
// Its rounding decides which queue goes next, so it is the server's too.
type Amount int64

// Of returns the work of holding seats for d.
func Of(seats float64, d time.Duration) Amount {
	// This rounds as math.Round does, in less time: twice the fraction truncates to 1 from a half upwards.
	exact := seats * float64(d) / 10
	whole := Amount(exact)
	return whole + Amount(2*(exact-float64(whole)))
}

// Per returns how long the work takes on a number of seats.
func (a Amount) Per(seats int) time.Duration { return time.Duration(float64(a) / float64(seats) * 10) }
