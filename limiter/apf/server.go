package apf

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/internal/yamlnode"
	"github.com/ratelab/ratelab/limiter/apf/config"
	"github.com/ratelab/ratelab/limiter/apf/work"
	"github.com/ratelab/ratelab/limiter/source"
)

const inflightFlags = "--max-requests-inflight and --max-mutating-requests-inflight"

// A seatsSource says how a server's seats came to be known.
type seatsSource int

const (
	assumedSeats seatsSource = iota
	seatsFromMetrics
	givenSeats
)

var errSeats = fmt.Errorf("the seats must be a whole number from 1 to 1,000,000: the sum of the server's %s",
	inflightFlags)

// The flags that describe the server.
const (
	seatsFlag   = "seats"
	metricsFlag = "metrics"
)

// withOptions returns a copy with what the flags say of the server.
func (p *Policy) withOptions(in source.Input) (*Policy, error) {
	if path := in.Option(metricsFlag); path != "" {
		text, err := in.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("--%s: %s", metricsFlag, err.Error())
		}
		p, err = p.withMetrics(yamlnode.UTF8(text))
		if err != nil {
			return nil, fmt.Errorf("--%s %s: %w", metricsFlag, words.Printable(path), err)
		}
	}
	if in.Option(seatsFlag) == "" {
		return p, nil
	}
	seats, _ := strconv.ParseInt(in.Option(seatsFlag), 10, 64) // anything else is 0, which is refused
	p, err := p.withSeats(seats, givenSeats)
	if err != nil {
		return nil, fmt.Errorf("--%s: %w", seatsFlag, err)
	}
	return p, nil
}

func (p *Policy) withSeats(seats int64, from seatsSource) (*Policy, error) {
	if seats < 1 || seats > config.MaxSeats {
		return nil, errSeats
	}
	changed := p.rebuilt(p.objects, int(seats))
	changed.seatsSource = from
	return changed, nil
}

func (p *Policy) withMetrics(text string) (*Policy, error) {
	storage, err := work.ReadMetrics(strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	changed := *p
	changed.server.Storage = storage
	if seats := totalSeats(storage.NominalSeats); seats > 0 {
		return changed.withSeats(min(seats, config.MaxSeats), seatsFromMetrics)
	}
	return &changed, nil
}

// totalSeats estimates a server's seats from those of its levels, or returns 0. Each level's seats are
// rounded up, so several totals would fit; people choose round numbers, so this takes the roundest.
func totalSeats(nominal map[string]int64) int64 {
	var sum, roundedUp int64
	for _, seats := range nominal {
		if seats > 0 {
			sum += min(seats, config.MaxSeats)
			roundedUp++
		}
	}
	for _, unit := range []int64{100, 10} {
		if round := sum / unit * unit; round > sum-roundedUp {
			return round
		}
	}
	return sum - roundedUp/2
}
