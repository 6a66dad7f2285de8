package apf

import (
	"fmt"
	"slices"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/apf/config"
)

// A Policy is a set of FlowSchemas and priority levels, on a server of some size.
type Policy struct {
	objects     []config.Object // laid over the stock ones
	config      *config.Config
	server      Server
	seatsSource seatsSource

	// unusable says why config is out of date. One change of a sweep may leave
	// a level with more queues in a hand than it has, until the next change.
	unusable error
}

// NewPolicy lays objects over the stock ones, on a server with the default seats. Lint the objects first.
func NewPolicy(objects []config.Object) (*Policy, error) {
	c, err := config.New(objects, config.DefaultSeats)
	if err != nil {
		return nil, err
	}
	return &Policy{objects: objects, config: c}, nil
}

// Kind implements limiter.Policy.
func (*Policy) Kind() *limiter.Kind { return Kind }

// Reads implements limiter.Policy.
func (*Policy) Reads(attribute string) bool { return canRead(attribute) }

// Attributes implements limiter.Policy.
func (*Policy) Attributes() []string {
	return []string{"user", "groups", "verb", "resource", "namespace"}
}

// Settings lists the priority levels by name.
func (p *Policy) Settings() []limiter.Setting {
	settings := make([]limiter.Setting, len(p.config.Levels))
	for i, l := range p.config.Levels {
		entry := levelEntry{
			Type: "PriorityLevel", Name: l.Name, Exempt: l.Exempt, Shares: l.Shares,
			NominalSeats: l.Nominal, LeastSeats: l.Least, MostSeats: p.mostSeats(l),
			Queues: l.Queues, HandSize: l.HandSize, QueueLengthLimit: l.QueueLength,
		}
		settings[i] = limiter.Setting{
			Name: l.Name, Terms: terms(l), Variables: variablesOf(l), JSON: limiter.MustJSON(entry),
			Columns: []string{"priority level", "shares", "nominal seats", "least", "most", "when its seats are taken"},
			Cells: []limiter.Cell{
				text(l.Name), count(l.Shares), count(l.Nominal),
				when(!l.Exempt, count(l.Least)), when(!l.Exempt, count(entry.MostSeats)), text(whenFull(l)),
			},
		}
	}
	return settings
}

type levelEntry struct {
	Type             string `json:"type"`
	Name             string `json:"name"`
	Exempt           bool   `json:"exempt,omitzero"`
	Shares           int    `json:"shares"`
	NominalSeats     int    `json:"nominalSeats"`
	LeastSeats       int    `json:"leastSeats"`
	MostSeats        int    `json:"mostSeats"`
	Queues           int    `json:"queues,omitzero"`
	HandSize         int    `json:"handSize,omitzero"`
	QueueLengthLimit int    `json:"queueLengthLimit,omitzero"`
}

// mostSeats is a level's borrowing limit, or less if the other levels cannot lend that much.
func (p *Policy) mostSeats(level config.Level) int {
	most := level.Nominal
	for _, other := range p.config.Levels {
		if other.Name != level.Name {
			most += other.Nominal - other.Least
		}
	}
	return min(most, level.Most)
}

func terms(l config.Level) string {
	if l.Exempt {
		return "exempt"
	}
	return words.Count(int64(l.Nominal), "seat")
}

func whenFull(l config.Level) string {
	switch {
	case l.Exempt:
		return "never holds a request back"
	case l.Queues == 0:
		return "rejects at once"
	}
	return fmt.Sprintf("%s of length %d, %d for each flow",
		words.Count(int64(l.Queues), "queue"), l.QueueLength, l.HandSize)
}

// Summary implements limiter.Policy.
func (p *Policy) Summary() []string {
	seats := "Each API server has " + words.Count(int64(p.config.Seats), "seat") + " to share among the levels"
	switch p.seatsSource {
	case assumedSeats:
		seats += ", by default. Give --seats if its " + inflightFlags + " add up to another number"
	case seatsFromMetrics:
		seats += ", which is a close guess from the metrics"
	}
	summary := []string{
		seats + ".",
		"A level lends seats down to its least while it is quiet, and borrows up to its most while others are.",
	}
	isGiven := func(o config.Object) bool {
		return slices.ContainsFunc(p.objects, func(own config.Object) bool { return own.ID() == o.ID() })
	}
	if stock := config.Stock(); len(p.objects) > 0 && len(slices.DeleteFunc(stock, isGiven)) > 0 {
		summary = append(summary, "The objects are laid over Kubernetes' stock ones. "+
			"If the cluster has others of its own, include them, since every level takes seats from the rest.")
	}
	return summary
}

// rebuilt returns a copy with other objects or seats.
func (p *Policy) rebuilt(objects []config.Object, seats int) *Policy {
	changed := *p
	changed.objects = objects
	changed.config, changed.unusable = config.New(objects, seats)
	if changed.unusable != nil {
		stale := *p.config
		stale.Seats = seats
		changed.config = &stale
	}
	return &changed
}
