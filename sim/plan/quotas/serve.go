package quotas

import (
	"context"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/ratelab/ratelab/internal/bitset"
	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/plan/sizing"
)

// Served counts one limit's users, which are its counters that have quiet requests.
type Served struct {
	Name   string `json:"name"`
	Users  int64  `json:"users"`
	Served int64  `json:"served"` // those of whose quiet requests no limit rejects any
}

// shareOf returns the least whole number that is at least a share of n.
func shareOf(n int64, share float64) int64 { return sizing.WithHeadroom(n, share) }

// lowerToServe lowers the quotas as far as still serves the share of each limit's users that was asked for.
//
// Each rate first gets the least number that serves that share, taken alone. If the rates then
// reject different users, and so too many in all, every rate aims at a higher share.
func (p *planner) lowerToServe(ctx context.Context) error {
	const steps = 10 // they narrow the share to a thousandth of what lies above it
	tooLow, enough := p.Serve, 1.0
	if ok, err := p.aimAt(ctx, tooLow); ok || err != nil {
		return err
	}
	for range steps {
		middle := (tooLow + enough) / 2
		ok, err := p.aimAt(ctx, middle)
		if err != nil {
			return err
		}
		if ok {
			enough = middle
		} else {
			tooLow = middle
		}
	}
	_, err := p.aimAt(ctx, enough)
	return err
}

// aimAt sizes every rate for a share of its users, and reports whether a replay then serves enough of them.
func (p *planner) aimAt(ctx context.Context, share float64) (bool, error) {
	for i := range p.Quotas {
		q := &p.Quotas[i]
		if q.Least == 0 || denies(p.limits[q.limit]) {
			continue
		}
		needs := slices.DeleteFunc(slices.Sorted(slices.Values(q.needs)), func(need int64) bool { return need == 0 })
		q.Least = needs[shareOf(int64(len(needs)), share)-1]
		q.Limit = sizing.WithHeadroom(q.Least, p.Headroom)
		q.SetBy, q.QuietOnly = Spend{}, 0
	}
	loses := make([]bool, p.traffic.Senders.Count) // by sender
	err := p.prove(ctx, sim.AfterWarmup(func(b *sim.Batch) error {
		for _, rejected := range b.Rejected {
			for i := range rejected.All {
				if !b.Events[i].Noisy {
					loses[b.Events[i].Sender] = true
				}
			}
		}
		return nil
	}))
	p.countServed(loses)
	return len(p.underserved()) == 0, err
}

func (p *planner) countServed(loses []bool) {
	p.Served = nil
	for _, l := range p.limits {
		keyLoses := make([]bool, len(l.Keys.Names))
		for sender, key := range l.Keys.Of {
			if key >= 0 && loses[sender] {
				keyLoses[key] = true
			}
		}
		s := Served{Name: l.Name}
		for key, quiet := range p.counts.QuietByKey(l.Keys) {
			s.Users += bitset.Bit(quiet > 0)
			s.Served += bitset.Bit(quiet > 0 && !keyLoses[key])
		}
		if s.Users > 0 {
			p.Served = append(p.Served, s)
		}
	}
}

// underserved has a clause for each limit that serves too few of its users.
func (p *Plan) underserved() []string {
	var clauses []string
	for _, s := range p.Served {
		if s.Served < shareOf(s.Users, p.Serve) {
			clauses = append(clauses, "serves only "+s.String())
		}
	}
	return clauses
}

func (s Served) String() string {
	return fmt.Sprintf("%s of the %s of %s (%s)",
		humanize.Comma(s.Served), words.Count(s.Users, "user"), s.Name, words.Share(s.Served, s.Users))
}

// Title names the plan.
func (p *Plan) Title() string {
	if p.Serve == 0 {
		return p.Plan.Title()
	}
	title := fmt.Sprintf("Plan for %s, to serve %s%% of users", p.Proof.Traffic, words.Decimal(100*p.Serve, 2))
	if p.Headroom > 1 {
		title += fmt.Sprintf(", with %vx headroom", p.Headroom)
	}
	return title
}

// servedSentences says how many users lose nothing, if a share was asked for.
func (p *Plan) servedSentences() []string {
	var clauses []string
	for _, s := range p.Served {
		clauses = append(clauses, s.String())
	}
	if clauses == nil {
		return nil
	}
	return []string{"It rejects nothing from " + english.WordSeries(clauses, "and") + "."}
}
