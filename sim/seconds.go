package sim

import (
	"strconv"
	"time"

	"github.com/ratelab/ratelab/internal/words"
)

// Seconds is a time on the traffic's clock, which JSON gives in seconds.
type Seconds time.Duration

// MarshalJSON implements json.Marshaler.
func (s Seconds) MarshalJSON() ([]byte, error) {
	return strconv.AppendFloat(nil, time.Duration(s).Seconds(), 'f', -1, 64), nil
}

func (s Seconds) String() string { return words.Clock(time.Duration(s)) }
