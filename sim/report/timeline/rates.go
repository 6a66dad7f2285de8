package timeline

import (
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize"
	"gonum.org/v1/plot/vg/draw"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/report/chart"
	"github.com/ratelab/ratelab/sim/tally"
)

// traffic draws every event, against the tightest limit on the total.
func (t view) traffic() *chart.Panel {
	p := t.perSecond("All traffic", t.noun)
	t.stackVerdicts(p, t.Timeline.Events, t.Timeline.Rejected, "admitted")
	if total := t.totalLimit(); total != nil {
		t.addRateLimit(p, total, t.Replicas)
	} else if t.oneKey() {
		t.addKeyLimit(p)
	}
	return p
}

func (t view) totalLimit() (tightest *limiter.Limit) {
	for i := range t.Limits {
		if l := &t.Limits[i].Limit; l.Total && !l.Tokens && !t.Profile() &&
			(tightest == nil || l.PerSecond < tightest.PerSecond) {
			tightest = l
		}
	}
	return tightest
}

// oneKey reports whether the key that is shown in detail sends all of the traffic.
func (t view) oneKey() bool {
	return t.KeyDetail != nil && tally.Total(t.KeyDetail.Events.Sum) == t.Events
}

// quiet draws the traffic that is not noisy on a scale of its own, since a flood would hide its losses.
func (t view) quiet() *chart.Panel {
	p := t.perSecond("Other tenants, without the flood", t.noun)
	p.Redundant = t.Noisy == 0 || t.Collateral == 0
	t.stackVerdicts(p, t.Timeline.Quiet, t.Timeline.Collateral, "admitted")
	if main := t.MainLimit(); main != nil && t.Collateral > 0 && main.Collateral == t.Collateral {
		p.Labels[len(p.Labels)-1].Name = "rejected by " + chart.Brief(main.Name)
	}
	return p
}

// key draws the traffic of the key that is shown in detail, against the limit on that key.
func (t view) key() *chart.Panel {
	if t.KeyDetail == nil || t.Limits[t.KeyDetail.Limit].Limit.Total {
		return t.blank("One key's traffic", "No limit by key stands out")
	}
	p := t.perSecond("Traffic of "+t.keyName(), t.noun)
	limit := &t.Limits[t.KeyDetail.Limit]
	p.Subject = limit.Name
	p.Redundant = limit.Limit.Tokens || t.oneKey() && t.totalLimit() == nil
	t.stackVerdicts(p, t.KeyDetail.Events, t.KeyDetail.Rejected, "let through")
	t.addKeyLimit(p)
	return p
}

// addKeyLimit counts only the replicas that the key reached. A limit on tokens has no place on a scale of requests.
func (t view) addKeyLimit(p *chart.Panel) {
	if limit := &t.Limits[t.KeyDetail.Limit].Limit; !limit.Tokens {
		reached, _ := t.levelsByReplica()
		t.addRateLimit(p, limit, len(reached))
	}
}

// stackVerdicts puts the rejected on top of the rest. In a wide column the whole is as high as
// the busiest second and the rejected part as the worst one, so that no rejection is hidden.
func (t view) stackVerdicts(p *chart.Panel, events, rejected tally.Series, restName string) {
	all, worst := t.peaks(events), t.peaks(rejected)
	total, lost := tally.Total(events.Sum), tally.Total(rejected.Sum)
	if !t.hasVerdicts() {
		s := t.steps(all)
		s.Fill = chart.Blue
		p.Add(s, t.noun+"s", humanize.Comma(total))
		return
	}
	rest := make([]int64, len(all))
	for i := range all {
		rest[i] = all[i] - worst[i]
		if worst[i] == 0 {
			all[i] = 0 // or orange would show as a fringe on the blue
		}
	}
	top, bottom := t.steps(all), t.steps(rest)
	top.Fill, bottom.Fill = chart.Orange, chart.Blue
	p.Series = append(p.Series, top, bottom)

	// Traffic mostly ends calm, so the two are named level with where the most is rejected.
	at := slices.Index(worst, slices.Max(worst))
	if lost == 0 {
		at = slices.Index(rest, slices.Max(rest))
	}
	p.Labels = append(p.Labels,
		chart.Label{
			Name: restName, Note: countAndShare(total-lost, total), Y: float64(rest[at]) / 2, Fill: chart.Blue,
		},
		chart.Label{
			Name: "rejected", Note: countAndShare(lost, total), Y: float64(rest[at]) + float64(worst[at])/2,
			Fill: chart.Orange,
		})
}

func countAndShare(part, whole int64) string {
	if part == 0 {
		return "none"
	}
	return fmt.Sprintf("%s (%s)", humanize.Comma(part), words.Share(part, whole))
}

// A limit more than this many times the peak would flatten the traffic, so it is named but not drawn.
const farAbove = 8

func (t view) addRateLimit(p *chart.Panel, l *limiter.Limit, replicas int) {
	note := words.Decimal(l.PerSecond, 2) + "/s"
	if l.Window != "" {
		note = allowance(l)
	}
	if replicas > 1 {
		note = fmt.Sprintf("%d replicas × %s", replicas, note)
	}
	allowed := l.PerSecond * float64(replicas)
	if _, peak := p.Reach(); allowed > farAbove*peak {
		p.Labels = append(p.Labels, chart.Label{Name: l.Name + " limit", Note: note + ", far above ↑", Y: math.Inf(1)})
		return
	}
	p.Add(t.level(allowed), l.Name+" limit", note)
}

// usage draws the tokens that admitted requests went on to spend.
func (t view) usage() *chart.Panel {
	const heading = "Usage admitted"
	if t.Tokens == nil {
		return t.blank(heading, "The traffic reports no tokens")
	}
	p := t.perSecond(heading, "token")
	s := t.steps(t.peaks(t.Timeline.Tokens))
	s.Fill = chart.Sky
	p.Add(s, "tokens", humanize.Comma(t.Tokens.Admitted)+" in all")
	return p
}

// rejections draws a line for each limit that rejected anything. They are not
// stacked, as an event counts under every limit that rejected it.
func (t view) rejections() *chart.Panel {
	const heading = "Rejections by limit"
	p := t.perSecond(heading, t.noun)
	add := func(peaks []int64, stroke draw.LineStyle, name, note string) {
		s := t.steps(peaks)
		s.Stroke = stroke
		p.Series = append(p.Series, s)
		p.Labels = append(p.Labels, chart.Label{Name: name, Note: note, Y: float64(slices.Max(peaks)), Stroke: stroke})
	}
	var others []int64
	var otherLimits int64
	for i, l := range t.Limits {
		peaks := t.peaks(t.Timeline.Limits[i])
		switch {
		case l.Rejected == 0:
		case slices.Contains(t.colored, l.Name):
			add(peaks, chart.Solid(t.colorOf(l.Name), 1.5), l.Name, humanize.Comma(l.Rejected))
		default:
			for column, peak := range others {
				peaks[column] = max(peaks[column], peak)
			}
			others, otherLimits = peaks, otherLimits+1
		}
	}
	if others != nil {
		add(others, chart.Solid(chart.AxisGrey, 1), words.Count(otherLimits, "other limit"), "the highest")
	}
	switch len(p.Series) {
	case 0:
		return t.blank(heading, "Nothing was rejected")
	case 1:
		p.Series[0].Fill = chart.Tint(p.Series[0].Stroke.Color)
		p.Redundant = t.HasDetails() // the limit has a panel of its own
	}
	return p
}

// observed draws a real server's rejections over the predicted ones, and shades where they differ.
func (t view) observed() *chart.Panel {
	const heading = "Rejections, predicted and observed"
	if t.Comparison == nil || t.Profile() {
		return t.blank(heading, "This needs a config, and traffic with a real server's verdicts")
	}
	if t.Rejected+t.Comparison.Rejected == 0 {
		return t.blank(heading, "None was predicted, and none observed")
	}
	p := t.perSecond(heading, t.noun)
	predicted, recorded := t.steps(t.peaks(t.Timeline.Rejected)), t.steps(t.peaks(t.Timeline.Observed))
	predicted.Stroke, recorded.Stroke = chart.Solid(chart.Orange, 4), chart.Solid(chart.Ink, 1)
	p.Add(predicted, "predicted", humanize.Comma(t.Rejected))
	p.Add(recorded, "observed", humanize.Comma(t.Comparison.Rejected))
	if divergences := t.Comparison.Divergences; len(divergences) > 0 {
		b := chart.Band{Color: chart.DivergenceShade}
		for _, divergence := range divergences {
			b.Stretches = append(b.Stretches, chart.Stretch{
				From: inSeconds(divergence.From), To: inSeconds(divergence.To),
			})
		}
		p.Shade(b, "they differ", words.Count(int64(len(divergences)), "stretch"))
	}
	return p
}
