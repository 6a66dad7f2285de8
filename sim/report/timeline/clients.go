package timeline

import (
	"cmp"
	"fmt"
	"image/color"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"gonum.org/v1/plot/plotter"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/sim/client"
	"github.com/ratelab/ratelab/sim/report/chart"
	"github.com/ratelab/ratelab/sim/tally"
)

const (
	clientsPanel     = "clients"
	mostClientPanels = 6
)

// forEachClient replaces the clients panel with one for each stream that has a client or workers.
func forEachClient(kinds []panelKind, r *tally.Result) []panelKind {
	at := slices.IndexFunc(kinds, func(kind panelKind) bool { return kind.name == clientsPanel })
	streams := r.ClientStreams()
	if at < 0 || len(streams) == 0 {
		return kinds
	}
	var each []panelKind
	for _, stream := range streams[:min(len(streams), mostClientPanels)] {
		kind := kinds[at]
		kind.build = func(t view) *chart.Panel { return t.client(&t.Streams[stream]) }
		each = append(each, kind)
	}
	return slices.Concat(kinds[:at], each, kinds[at+1:])
}

func (t view) noClients() *chart.Panel {
	return t.blank("From emitted to stored", "No stream has a client or workers")
}

// client stacks a stream's events by their fates, at the times that they were emitted.
func (t view) client(s *tally.StreamResult) *chart.Panel {
	c, heading := s.Client, "What becomes of "+chart.Brief(s.Name)
	if len(c.Flow.Bins) == 0 {
		return t.blank(heading, "There is nothing to draw over time")
	}
	p := &chart.Panel{Heading: heading, Detail: c.Noun() + "s emitted per second", X: t.x}
	if c.Flow.Bin > time.Second {
		p.Detail = c.Noun() + "s emitted in each " + words.Clock(c.Flow.Bin)
	}
	layers := []struct {
		fate client.Fate
		name string
		fill color.RGBA
	}{
		{client.Delivered, c.DeliveredWord(), chart.Blue},
		{client.Rejected, "rejected, given up", chart.Orange},
		{client.Overflowed, "dropped: queue full", chart.Pink},
		{client.Filtered, "dropped: spam filter", chart.AxisGrey},
	}
	if !t.hasVerdicts() {
		layers[0].name = "sent"
	}
	stacked := make([]int64, len(c.Flow.Bins))
	for _, layer := range layers {
		if c.Flow.Fates[layer.fate] == 0 {
			continue
		}
		height := 0.0 // of its label: the middle of the layer, where the layer is thickest
		var thickest int64
		own := make([]int64, len(stacked))
		for i, bin := range c.Flow.Bins {
			stacked[i] += bin.Fates[layer.fate]
			if bin.Fates[layer.fate] > 0 { // or the colour would show as a fringe on the layer below
				own[i] = stacked[i]
			}
			if n := bin.Fates[layer.fate]; n > thickest {
				thickest, height = n, float64(stacked[i])-float64(n)/2
			}
		}
		area := t.flowSteps(c.Flow, own)
		area.Fill = layer.fill
		p.Series = slices.Insert(p.Series, 0, area)
		p.Labels = append(p.Labels, chart.Label{
			Name: layer.name, Note: countAndShare(c.Flow.Fates[layer.fate], c.Emitted), Y: height,
			Fill: layer.fill,
		})
	}
	if c.Retried() || time.Duration(c.Wait.Max) >= time.Second {
		t.addAttempts(p, c)
	}
	return p
}

// addAttempts draws a line of what reaches the server, and when.
func (t view) addAttempts(p *chart.Panel, c *tally.ClientResult) {
	attempts := make([]int64, len(c.Flow.Bins))
	for i, bin := range c.Flow.Bins {
		attempts[i] = bin.Attempts
	}
	line := t.flowSteps(c.Flow, attempts)
	line.Stroke = chart.Solid(chart.Ink, 1)
	p.Add(line, humanize.Comma(c.Attempts)+" sent", "longest wait "+c.Wait.Max.String())
}

// flowSteps makes a series of the counts in a flow's bins.
func (t view) flowSteps(f *client.Flow, counts []int64) chart.Series {
	s := chart.Series{Stepped: true}
	end := t.columnStart(t.columns)
	for i, count := range counts {
		from := (f.Start + time.Duration(i)*f.Bin).Seconds()
		s.Points = append(s.Points, plotter.XY{X: min(from, end), Y: float64(count)})
	}
	last := f.Start + time.Duration(len(counts))*f.Bin
	s.Points = append(s.Points, plotter.XY{X: min(last.Seconds(), end), Y: s.End()})
	return s
}

// clientFinding is the title of a result whose clients change what is lost. For any other, it is empty.
func clientFinding(r *tally.Result) string {
	total := r.ClientTotal()
	dropped := total.Dropped()
	emitted := words.Count(total.Emitted, total.Noun())
	switch {
	case dropped > 0 && r.Basis == "":
		return fmt.Sprintf("Clients drop %s of the %s, before any limit", shareInWords(dropped, total.Emitted), emitted)
	case dropped > 0:
		return fmt.Sprintf("Predicted: clients drop %s of the %s emitted, and the server rejects %s",
			shareInWords(dropped, total.Emitted), emitted, shareInWords(total.Failed, total.Emitted))
	case total.Retried() && total.Failed == 0:
		return fmt.Sprintf("Predicted: retries turn %s into %s, and all are served in the end",
			emitted, words.Count(total.Attempts, "attempt"))
	case total.Retried():
		return fmt.Sprintf("Predicted: retries turn %s into %s, and %s still fail",
			emitted, words.Count(total.Attempts, "attempt"), shareInWords(total.Failed, total.Emitted))
	}
	return ""
}

// contrastLosses says how several configs differ in all that is lost, by clients too.
func contrastLosses(results []*tally.Result) string {
	share := func(r *tally.Result) float64 {
		emitted, lost := r.Lost("")
		return float64(lost) / float64(max(1, emitted))
	}
	inWords := func(r *tally.Result) string {
		emitted, lost := r.Lost("")
		return shareInWords(lost, emitted)
	}
	byLoss := func(a, b *tally.Result) int { return cmp.Compare(share(a), share(b)) }
	best, worst := slices.MinFunc(results, byLoss), slices.MaxFunc(results, byLoss)
	if byLoss(best, worst) == 0 {
		return inWords(best) + " of what is emitted is lost under each config"
	}
	return fmt.Sprintf("%s of what is emitted is lost under %s, and %s under %s",
		inWords(best), chart.Brief(configName(best, results)), inWords(worst), chart.Brief(configName(worst, results)))
}
