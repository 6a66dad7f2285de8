package quotas

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/plan/sizing"
)

// Unit is what the quota counts.
func (q *Quota) Unit() string {
	if q.Tokens {
		return "token"
	}
	return "request"
}

// Title names the limit and the rate.
func (q *Quota) Title() string { return q.Name + " (" + q.Window + ")" }

func (p *planner) sayFindings(binding *limiter.Binding) {
	for _, stream := range p.Uncontained {
		p.Say("flood-not-contained", "The plan rejects none of the flood in %s: "+
			"no limit counts it apart from quiet requests, or it stays within what they need.", stream)
	}
	span := p.traffic.End - p.traffic.Start
	for _, l := range p.limits {
		if denies(l) {
			p.Say("deny-kept", "%s has a limit of 0, which denies on purpose. The plan keeps it, "+
				"and counts its requests as noisy.", l.Name)
		}
	}
	var kept, short []string
	for _, q := range p.Quotas {
		switch {
		case denies(p.limits[q.limit]):
			continue
		case q.outlastsTraffic:
			short = append(short, q.Title())
			continue
		case q.Least == 0:
			kept = append(kept, q.Title())
			continue
		}
		if q.QuietOnly > 0 {
			p.Say("flood-sets-limit", "A flood sets %s: %s, where the quiet requests alone need %s. "+
				"It shares a counter with them.",
				q.Title(), words.Count(q.Limit, q.Unit()), humanize.Comma(q.QuietOnly))
		}
		if p.Serve == 0 {
			p.sayOutlier(&q)
		} else if q.Counters == 1 {
			p.Say("one-counter", "%s has only one counter, so it is sized to reject no quiet request.", q.Title())
		}
	}
	if len(kept) > 0 {
		p.Say("not-sized", "No quiet request was counted in a window of %s, so the plan leaves that as it is.",
			english.WordSeries(kept, "or"))
	}
	if len(short) > 0 {
		p.Say("short-traffic", "The traffic (%s) is shorter than the window of %s, "+
			"so it cannot show what a whole window spends. "+
			"The plan leaves that as it is, with whatever it rejects today. To size it, "+
			"plan on traffic that lasts at least one window.",
			words.Clock(span), english.WordSeries(short, "and"))
		p.Findings[len(p.Findings)-1].Headline = limiter.AfterPrediction
	}
	for _, out := range binding.Skipped {
		f := p.traffic.SkippedFinding(out)
		f.Caveat = "the " + out.Name + " limit was left out"
		p.Findings = append(p.Findings, f)
	}
	p.SayWarnings(p.counts)
}

// sayOutlier points out one counter that sets a quota far above what the others need.
func (p *planner) sayOutlier(q *Quota) {
	const far = 5
	senders, n := p.traffic.Senders, len(q.admits)
	if !senders.FromTrace || p.counts.Noisy > 0 || n < 2 || q.admits[n-1] < far*q.admits[n-2] {
		return
	}
	flag := "--noisy ATTRIBUTE=VALUE"
	sender := int32(slices.Index(q.keys.Of, int32(slices.Index(q.keys.Names, q.SetBy.Key))))
	for _, name := range senders.Attributes() {
		if value, set := senders.Columns[name].Value(sender); set && value == q.SetBy.Key {
			flag = sizing.NoisyFlag(name, value)
		}
	}
	p.Say("dominant-key", "One counter, %s, sets %s; the others need at most %s. If that is a flood, mark it: %s",
		q.SetBy.Key, q.Title(), words.Count(q.admits[n-2], q.Unit()), flag)
}

// nothingToSize gives every cause that it can find for a policy that counted no quiet request.
func (p *planner) nothingToSize(binding *limiter.Binding) error {
	var causes []string
	for _, out := range binding.Skipped {
		causes = append(causes, p.traffic.SkippedFinding(out).Message)
	}
	for _, f := range binding.Findings {
		causes = append(causes, f.Message)
	}
	for _, f := range binding.Diagnose(p.counts.Quiet) {
		causes = append(causes, f.Message)
	}
	for _, q := range p.Quotas {
		if q.Current == 0 {
			causes = append(causes, q.Title()+" has a limit of 0, which denies on purpose.")
		} else if q.length == 0 {
			causes = append(causes, q.Title()+" has a window under a second, which counts nothing.")
		}
	}
	if len(causes) == 0 {
		if err := p.counts.CheckQuiet(p.traffic); err != nil {
			return err
		}
		causes = []string{
			"fix: check that its attributes match the limits' predicates, and that it reports usage; " +
				"`ratelab run` shows what each limit covers",
		}
	}
	return fmt.Errorf("no limit counts any quiet request of %s, so there is nothing to size them on\n  %s",
		p.traffic.Name, strings.Join(causes, "\n  "))
}
