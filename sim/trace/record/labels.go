package record

import (
	"math"

	"github.com/ratelab/ratelab/internal/intern"
	"github.com/ratelab/ratelab/sim"
)

// Labels numbers the few names of streams, servers or rejecting limits. The empty name is 0.
type Labels struct{ intern.Table }

// Number returns the number of a name, which it adds if it is new.
func (l *Labels) Number(name string) int {
	if name == "" {
		return 0
	}
	return int(l.Copy(name)) + 1
}

// Name returns the name that has a number.
func (l *Labels) Name(number int) string {
	if number == 0 {
		return ""
	}
	return l.Text(int32(number - 1))
}

// NumbersOf returns, for each number of other, that name's number here.
func (l *Labels) NumbersOf(other *Labels) []uint16 {
	numbers := make([]uint16, 1+len(other.Texts()))
	for i := range numbers {
		numbers[i] = uint16(l.Number(other.Name(i)))
	}
	return numbers
}

// CheckLabels refuses more streams, servers or lists of rejecting limits than an Event can number.
func CheckLabels(streams, servers, rejectedBy int) *Error {
	switch {
	case streams > sim.MaxStreams:
		return PastLimit(sim.MaxStreams, "stream").WithFix("rename the stream column, to make it an attribute")
	case servers > sim.MaxReplicas:
		return PastLimit(sim.MaxReplicas, "replica").
			WithFix("each value of server is a replica; rename that column, to make it an attribute")
	case rejectedBy > math.MaxUint16:
		return PastLimit(math.MaxUint16, "different rejected_by value").WithFix("put only the names of limits there")
	}
	return nil
}
