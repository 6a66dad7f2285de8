package chart

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// traffic draws every event, against the tightest limit on the total.
func (t timeline) traffic() *panel {
	p := t.perSecond("All traffic", t.noun)
	t.stackVerdicts(p, t.Timeline.Events, t.Timeline.Rejected, "admitted")
	var tightest *limiter.Limit
	for i := range t.Limits {
		if l := &t.Limits[i].Limit; l.Total && !l.Tokens && (tightest == nil || l.PerSecond < tightest.PerSecond) {
			tightest = l
		}
	}
	if tightest != nil && !t.Profile() {
		t.addRateLimit(p, tightest, t.Replicas)
	}
	return p
}

// key draws the traffic of the key in focus, against the limit on that key.
func (t timeline) key() *panel {
	const heading = "One key's traffic"
	if t.Focus == nil || t.Limits[t.Focus.Limit].Limit.Total {
		return t.blank(heading, "No limit by key stands out")
	}
	limit := &t.Limits[t.Focus.Limit]
	p := t.perSecond("Traffic of "+FocusName(t.Result), t.noun)
	p.limit = limit
	t.stackVerdicts(p, t.Focus.Events, t.Focus.Refused, "within its limit")
	if !limit.Limit.Tokens {
		t.addRateLimit(p, &limit.Limit, t.replicasInUse())
	}
	return p
}

// stackVerdicts puts the rejected on top of the rest. In a wide column the whole is as high as
// the busiest second and the rejected part as the worst one, so that no rejection is hidden.
func (t timeline) stackVerdicts(p *panel, events, rejected sim.Series, restName string) {
	all, rest := t.peaks(events), t.peaks(rejected)
	middle := float64(all[len(all)-1]) - float64(rest[len(rest)-1])/2
	for i, worst := range rest {
		if rest[i] = all[i] - worst; worst == 0 {
			all[i] = 0 // or orange would show as a fringe on the blue
		}
	}
	total, refused := sum(events), sum(rejected)
	top, bottom := t.steps(all), t.steps(rest)
	top.fill, bottom.fill = orange, blue
	if t.Profile() && t.Recorded == nil {
		p.add(bottom, t.noun+"s", humanize.Comma(total))
		return
	}
	p.series = append(p.series, top, bottom)
	p.labels = append(p.labels,
		label{name: restName, note: countAndShare(total-refused, total), y: bottom.end() / 2, fill: blue},
		label{name: "rejected", note: countAndShare(refused, total), y: middle, fill: orange})
}

func sum(s sim.Series) (total int64) {
	for _, n := range s.Sum {
		total += n
	}
	return total
}

func countAndShare(part, whole int64) string {
	if part == 0 {
		return "none"
	}
	return fmt.Sprintf("%s (%s)", humanize.Comma(part), limiter.Share(part, whole))
}

// A limit more than this many times the peak would flatten the traffic, so it is named but not drawn.
const farAbove = 8

func (t timeline) addRateLimit(p *panel, l *limiter.Limit, replicas int) {
	note := limiter.Decimal(l.PerSecond, 2) + "/s"
	if len(l.Rates) > 0 {
		note = l.Terms
	}
	if replicas > 1 {
		note = fmt.Sprintf("%d replicas × %s", replicas, note)
	}
	allowed := l.PerSecond * float64(replicas)
	if _, peak := p.reach(); allowed > farAbove*peak {
		p.labels = append(p.labels, label{name: "↑ " + l.Name + " limit", note: note + ", off the scale", y: math.Inf(1)})
		return
	}
	p.add(t.level(allowed), l.Name+" limit", note)
}

// usage draws the tokens that admitted requests went on to spend.
func (t timeline) usage() *panel {
	const heading = "Usage admitted"
	if t.Tokens == nil {
		return t.blank(heading, "The traffic reports no tokens")
	}
	p := t.perSecond(heading, "token")
	s := t.steps(t.peaks(t.Timeline.Tokens))
	s.fill = sky
	p.add(s, "tokens", humanize.Comma(t.Tokens.Admitted)+" in all")
	return p
}

// rejections draws a line for each limit that refused anything. They are not
// stacked, as an event counts under every limit that refused it.
func (t timeline) rejections() *panel {
	const heading = "Rejections by limit"
	var fired []int
	for i, l := range t.Limits {
		if l.Rejected > 0 {
			fired = append(fired, i)
		}
	}
	if len(fired) == 0 {
		return t.blank(heading, "Nothing was rejected")
	}
	slices.SortStableFunc(fired, func(a, b int) int { return cmp.Compare(t.Limits[b].Rejected, t.Limits[a].Rejected) })
	p := t.perSecond(heading, t.noun)
	if len(fired) > len(lineColors) {
		rest := fired[len(lineColors)-1:]
		fired = fired[:len(lineColors)-1]
		highest := t.peaks(t.Timeline.Limits[rest[0]])
		for _, i := range rest {
			for column, peak := range t.peaks(t.Timeline.Limits[i]) {
				highest[column] = max(highest[column], peak)
			}
		}
		s := t.steps(highest)
		s.stroke = solid(axisGrey, 1)
		p.add(s, fmt.Sprintf("highest of %d others", len(rest)), "")
	}
	for rank, i := range fired {
		s := t.steps(t.peaks(t.Timeline.Limits[i]))
		s.stroke = solid(lineColors[rank], 1.5)
		if len(t.Limits) <= len(lineColors) {
			s.stroke.Color = lineColors[i] // a limit keeps its colour from one config to the next
		}
		p.add(s, t.Limits[i].Name, humanize.Comma(t.Limits[i].Rejected))
	}
	slices.Reverse(p.labels) // lines that end level are named from the top in order of their rejections
	return p
}

// recorded draws a real server's rejections over the predicted ones, and shades where they part.
func (t timeline) recorded() *panel {
	const heading = "Rejections, predicted and recorded"
	if t.Recorded == nil || t.Profile() {
		return t.blank(heading, "This needs a config, and traffic with a real server's verdicts")
	}
	p := t.perSecond(heading, t.noun)
	predicted, recorded := t.steps(t.peaks(t.Timeline.Rejected)), t.steps(t.peaks(t.Timeline.Recorded))
	predicted.fill, recorded.stroke = orange, solid(ink, 1.25)
	p.add(predicted, "predicted", humanize.Comma(t.Rejected))
	p.add(recorded, "recorded", humanize.Comma(t.Recorded.Rejected))
	if partings := t.Recorded.Partings; len(partings) > 0 {
		b := band{color: partingShade}
		for _, parting := range partings {
			b.stretches = append(b.stretches, stretch{inSeconds(parting.From), inSeconds(parting.To)})
		}
		p.shade(b, "they part", limiter.Count(int64(len(partings)), "stretch"))
	}
	return p
}
