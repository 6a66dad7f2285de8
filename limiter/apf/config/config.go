// Package config holds the objects that configure API Priority and Fairness, lays them over the stock ones,
// and works out the seats of each priority level.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	flowcontrol "k8s.io/api/flowcontrol/v1"
	"k8s.io/apiserver/pkg/util/shufflesharding"
)

// A server's seats are the sum of its --max-requests-inflight and --max-mutating-requests-inflight.
const (
	DefaultSeats = 600
	MaxSeats     = 1_000_000
)

// A Config is what one server enforces.
type Config struct {
	Seats   int
	Schemas []Schema // in the order that a server tries them
	Levels  []Level  // by name
}

// A Schema is a FlowSchema whose priority level exists. A server skips the others.
type Schema struct {
	*flowcontrol.FlowSchema
	Level int // an index into Config.Levels
}

// A Level is a priority level. One that is not exempt and has no queues rejects what it cannot run at once.
type Level struct {
	Name   string
	Exempt bool
	Shares int

	Nominal int // its part of the server's seats
	Least   int // what it keeps when it lends all it may
	Most    int // what it may borrow up to; with no borrowing limit, Nominal plus the server's seats

	Queues, HandSize, QueueLength int
	RequestSeats                  int // the most seats that one request is charged, or 0 if the level sets no cap
}

// New lays the objects over the stock ones, and divides the server's seats among the levels.
// Lint the objects first: New fails only on those that it cannot work with at all.
func New(objects []Object, seats int) (*Config, error) {
	if seats < 1 || seats > MaxSeats {
		return nil, fmt.Errorf("a server's seats must be from 1 to %d, not %d", MaxSeats, seats)
	}
	var levels []*flowcontrol.PriorityLevelConfiguration
	var schemas []*flowcontrol.FlowSchema
	allShares := 0
	for _, o := range Merge(objects) {
		if o.Schema != nil {
			schemas = append(schemas, o.Schema)
			continue
		}
		if err := checkUsable(o.Level); err != nil {
			return nil, fmt.Errorf("a server would not accept the priority level %q: %w", o.Level.Name, err)
		}
		levels = append(levels, o.Level)
		shares, _ := sharesOf(o.Level)
		allShares += shares
	}

	c := &Config{Seats: seats}
	for _, l := range levels {
		c.Levels = append(c.Levels, newLevel(l, seats, allShares))
	}
	slices.SortFunc(c.Levels, func(a, b Level) int { return cmp.Compare(a.Name, b.Name) })
	for _, s := range schemas {
		if level, ok := c.Level(s.Spec.PriorityLevelConfiguration.Name); ok {
			c.Schemas = append(c.Schemas, Schema{FlowSchema: s, Level: level})
		}
	}
	slices.SortFunc(c.Schemas, func(a, b Schema) int {
		return cmp.Or(cmp.Compare(a.Spec.MatchingPrecedence, b.Spec.MatchingPrecedence), cmp.Compare(a.Name, b.Name))
	})
	return c, nil
}

// Level returns the index of the level with the name, and whether there is one.
func (c *Config) Level(name string) (int, bool) {
	return slices.BinarySearchFunc(c.Levels, name, func(l Level, name string) int { return cmp.Compare(l.Name, name) })
}

func checkUsable(l *flowcontrol.PriorityLevelConfiguration) error {
	if (l.Spec.Limited == nil) == (l.Spec.Exempt == nil) {
		return errors.New("it must be either limited or exempt")
	}
	if l.Spec.Limited != nil && l.Spec.Limited.LimitResponse.Queuing != nil {
		queuing := l.Spec.Limited.LimitResponse.Queuing
		if _, err := shufflesharding.NewDealer(int(queuing.Queues), int(queuing.HandSize)); err != nil {
			return fmt.Errorf("a handSize of %d cannot be dealt from %d queues", queuing.HandSize, queuing.Queues)
		}
	}
	shares, _ := sharesOf(l)
	if shares < 0 || shares == 0 && l.Name == flowcontrol.PriorityLevelConfigurationNameCatchAll {
		return fmt.Errorf("it cannot have %d shares", shares)
	}
	return nil
}

func sharesOf(l *flowcontrol.PriorityLevelConfiguration) (shares int, lendablePercent int32) {
	if limited := l.Spec.Limited; limited != nil {
		return int(*limited.NominalConcurrencyShares), *limited.LendablePercent
	}
	return int(*l.Spec.Exempt.NominalConcurrencyShares), *l.Spec.Exempt.LendablePercent
}

func newLevel(object *flowcontrol.PriorityLevelConfiguration, seats, allShares int) Level {
	shares, lendable := sharesOf(object)
	limited := object.Spec.Limited
	l := Level{Name: object.Name, Exempt: limited == nil, Shares: shares}
	l.Nominal = int(math.Ceil(float64(seats) * float64(shares) / float64(allShares)))
	percent := func(p int32) int { return int(math.Round(float64(l.Nominal) * float64(p) / 100)) }
	l.Least, l.Most = l.Nominal-percent(lendable), l.Nominal+seats
	if l.Exempt {
		return l
	}
	if limited.BorrowingLimitPercent != nil {
		l.Most = l.Nominal + percent(*limited.BorrowingLimitPercent)
	}
	if q := limited.LimitResponse.Queuing; q != nil {
		l.Queues, l.HandSize, l.QueueLength = int(q.Queues), int(q.HandSize), int(q.QueueLengthLimit)
		l.RequestSeats = max(1, min(int(math.Ceil(float64(l.Nominal)*0.15)), l.Nominal/l.HandSize))
	}
	return l
}
