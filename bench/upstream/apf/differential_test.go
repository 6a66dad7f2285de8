package apf

import (
	"flag"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/apf"
	"github.com/ratelab/ratelab/limiter/apf/config"
	"github.com/ratelab/ratelab/limiter/apf/engine"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first trial")
	trials    = flag.Uint64("trials", 100, "how many random configs to try, with 10,000 requests each")
)

// An outcome is all that is compared of one request.
type outcome struct {
	schema, level, verdict   string
	seats, finalSeats        int
	linger, wait, retryAfter time.Duration
}

func TestSameDecisionsAsKubernetes(t *testing.T) {
	seen := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+*trials; seed++ {
		tr := randomTrial(seed, 10_000)
		want := runUpstream(t, tr)
		got := make([]outcome, len(want))
		c, classes := classify(t, tr)
		stats := replay(tr, c, classes, func(d *engine.Decision) {
			class := classes[d.Sender]
			got[d.ID] = outcome{
				schema: c.Schemas[class.Schema].Name, level: c.Levels[d.Level].Name, verdict: d.Reason.String(),
				seats: class.Work.Seats, finalSeats: class.Work.FinalSeats, linger: class.Work.Linger,
				wait: d.Wait, retryAfter: d.RetryAfter,
			}
			if int(d.Seats) < class.Work.FinalSeats {
				seen["narrowed"]++
			}
		})
		for i, w := range want {
			if got[i] != w {
				event := tr.events[i]
				t.Errorf("seed %d, request %d at %v, from %+v:\n got %+v\nwant %+v",
					seed, i, event.At, tr.senders[event.Sender], got[i], w)
				break
			}
			seen[w.verdict]++
			if w.verdict == "served" && w.wait > 0 {
				seen["served after a wait"]++
			}
		}
		for _, s := range stats {
			for _, sample := range s.Timeline {
				nominal := float64(s.Level.Nominal * tr.replicas)
				if !s.Level.Exempt && sample.Held > nominal && sample.Limit >= sample.Held {
					seen["levels that ran on borrowed seats"]++
					break
				}
			}
		}
	}
	t.Log(seen)
	if len(seen) < 7 && *trials >= 20 {
		t.Errorf("the trials should reach all four verdicts, waits, narrowed writes and borrowing")
	}
}

func classify(t *testing.T, tr *trial) (*config.Config, []engine.Class) {
	c, err := config.New(tr.objects, tr.seats)
	if err != nil {
		t.Fatal(err)
	}
	senders := &limiter.Senders{Count: len(tr.senders), Columns: map[string]limiter.Column{}}
	for i, s := range tr.senders {
		attributes := map[string]string{
			"user": s.user, "groups": strings.Join(s.groups, ";"), "verb": s.verb, "resource": s.target.String(),
			"namespace": s.namespace, "name": s.name, "query": s.query,
			"watchers": strconv.Itoa(s.watchers), "seats": "",
		}
		if s.seats > 0 {
			attributes["seats"] = strconv.Itoa(s.seats)
		}
		for name, value := range attributes {
			column := senders.Columns[name]
			column.Values, column.IDs = append(column.Values, value), append(column.IDs, int32(i))
			senders.Columns[name] = column
		}
	}
	classes, err := apf.Classify(c, senders, apf.Server{Storage: tr.storage})
	if err != nil {
		t.Fatal(err)
	}
	return c, classes
}

func replay(tr *trial, c *config.Config, classes []engine.Class, decided func(*engine.Decision)) []engine.Stats {
	// Upstream's servers start on a whole second.
	origin := time.Unix(0, 0).Add(tr.uptime)
	e := engine.New(c, classes, engine.Options{Replicas: tr.replicas, Uptime: tr.uptime, Origin: origin})
	collect := func() {
		decisions := e.Decisions()
		for i := range decisions {
			decided(&decisions[i])
		}
	}
	for i := range tr.events {
		e.Arrive(int32(i), &tr.events[i])
		collect()
	}
	for next := e.Next(); next != limiter.Forever; next = e.Next() {
		e.Advance(next)
		collect()
	}
	return e.Stats()
}
