package gateway

import (
	"fmt"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/explain/incident"
)

// A model is a limit to replay: a token bucket, or if it has a window, one that a request opens.
type model struct {
	rate, capacity float64
	window         time.Duration
}

// A counter is the state of one key under a model.
type counter struct {
	used  float64
	since time.Duration
}

// hasRoom brings a counter up to a time, and reports whether it may count one more request.
func (m model) hasRoom(c *counter, at time.Duration) bool {
	switch {
	case m.window == 0:
		c.used, c.since = max(0, c.used-m.rate*(at-c.since).Seconds()), at
	case c.used == 0 || at-c.since >= m.window:
		c.used, c.since = 0, at
	}
	return c.used+1 <= m.capacity
}

func (m model) times(factor float64) model {
	return model{roundUp(m.rate * factor), math.Ceil(m.capacity * factor), m.window}
}

// roundUp keeps two significant digits, so that the numbers which are printed are those which were replayed.
func roundUp(value float64) float64 {
	if value == 0 {
		return 0
	}
	unit := math.Pow(10, math.Floor(math.Log10(value))-1)
	return math.Ceil(value/unit) * unit
}

func (m model) String() string {
	if m.window > 0 {
		return fmt.Sprintf("%s in each window of %s", words.Count(int64(m.capacity), "request"), words.Clock(m.window))
	}
	return fmt.Sprintf("%s a second, with a capacity of %s", incident.Figure(m.rate), incident.Figure(m.capacity))
}

func (m *match) model() model {
	f := m.forms[0]
	if f.window != nil {
		return model{capacity: f.capacity.Best, window: time.Duration(f.window.Best * float64(time.Second))}
	}
	return model{rate: f.rate.Best, capacity: f.capacity.Best}
}

// replay returns which events the limit would reject. If keys is set, each key also has a limit
// of its own, and a request counts only if both have room.
func (m *match) replay(limit, own model, keys *limiter.Keys) (rejected []bool) {
	events := m.limit.Log.Events
	rejected = make([]bool, len(events))
	for _, b := range m.buckets {
		var shared counter
		var owned []counter
		if keys != nil {
			owned = make([]counter, len(keys.Names))
		}
		for _, i := range b.Events {
			event := &events[i]
			overOwn := keys != nil && !own.hasRoom(&owned[keys.Of[event.Sender]], event.At)
			if overOwn || !limit.hasRoom(&shared, event.At) {
				rejected[i] = true
				continue
			}
			shared.used++
			if keys != nil {
				owned[keys.Of[event.Sender]].used++
			}
		}
	}
	return rejected
}

// advise keeps a flood apart from its victims if that helps, and otherwise sizes the limit for the traffic.
func (m *match) advise(incidents []*incident.Incident, who []string) []string {
	if pace := m.forms[0].pace(); pace.Min == 0 || pace.Open() {
		return []string{"No change can be proved while the log leaves the limit's numbers open. " +
			"Log times in milliseconds, over a longer period, or measure the limit with `ratelab probe`."}
	}
	harmed := slices.ContainsFunc(incidents, func(in *incident.Incident) bool {
		return in.Culprit != nil && len(in.Victims) > 0
	})
	if harmed && m.scope.attribute == "" {
		for _, attribute := range who {
			if advice := m.separate(incidents, who, attribute); advice != nil {
				return advice
			}
		}
	}
	// The search goes up in steps of about 19%.
	const stepsPerDoubling, maxSteps = 4, 128
	scaled := func(step int) model { return m.model().times(math.Exp2(float64(step) / stepsPerDoubling)) }
	admitsAll := func(step int) bool { return !slices.Contains(m.replay(scaled(step), model{}, nil), true) }
	step := sort.Search(maxSteps, admitsAll)
	// A window that is tied to the clock may catch the busiest part of two that requests open.
	enough := scaled(step + stepsPerDoubling)
	rejected := m.replay(enough, model{}, nil)
	if slices.Contains(rejected, true) {
		return nil
	}
	for _, in := range incidents {
		in.SetAfterChange(rejected)
	}
	subject := "the " + limitNoun(m.limit.Name)
	if m.only != "" {
		subject += fmt.Sprintf(" for %s %s", m.scope.attribute, m.only)
	}
	return []string{fmt.Sprintf("Slow the senders down or, if their requests are wanted and the server can take them, "+
		"raise %s to %s. That has 2x headroom, and a replay under it rejects nothing.", subject, enough)}
}

// separate looks for the loosest limit on each value of an attribute under which only the culprits lose requests.
func (m *match) separate(incidents []*incident.Incident, who []string, attribute string) []string {
	log := m.limit.Log
	keys := log.Traffic.Senders.KeysBy(attribute)
	guilty := log.Senders(who...).CulpritsOf(incidents, log.Traffic.Senders.Count)
	for _, share := range []float64{0.75, 0.5, 0.35, 0.25, 0.15, 0.1} {
		own := m.model().times(share)
		rejected := m.replay(m.model(), own, keys)
		lost, harmless := int64(0), true
		for i, is := range rejected {
			if is {
				lost++
				harmless = harmless && guilty[log.Events[i].Sender]
			}
		}
		if !harmless {
			continue
		}
		for _, in := range incidents {
			in.SetAfterChange(rejected)
		}
		return []string{fmt.Sprintf("Keep the shared limit, and add one for each %s of %s. A request that the new "+
			"limit "+
			"rejects must not count against the shared one. In a replay, the flood then loses %s, and nobody else any.",
			attribute, own, words.Count(lost, "request"))}
	}
	return nil
}
