// Package timeline draws the results of a run over time.
package timeline

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/plot/vg"

	"github.com/ratelab/ratelab/sim/report/chart"
	"github.com/ratelab/ratelab/sim/tally"
)

// A panelKind is one way to look at a result over time.
type panelKind struct {
	name   string
	height vg.Length
	build  func(view) *chart.Panel
	// The key that is shown in detail may differ from one config to the next, and some have none.
	allOrNone bool
	compares  bool // it shows both observed and predicted counts
}

var panelKinds = []panelKind{
	{name: clientsPanel, height: 150, build: view.noClients},
	{name: "traffic", height: 170, build: view.traffic},
	{name: demandPanel, height: 105, build: view.noDemand},
	{name: "quiet", height: 105, build: view.quiet},
	{name: "key", height: 105, build: view.key, allOrNone: true},
	{name: "usage", height: 105, build: view.usage},
	{name: "rejections", height: 105, build: view.rejections},
	{name: "recorded", height: 105, build: view.observed, compares: true},
	{name: "bucket", height: 105, build: view.bucket},
}

// Panels lists the names that Options.Panels takes.
var Panels = func() (names []string) {
	for _, kind := range panelKinds {
		names = append(names, kind.name)
	}
	return names
}()

// CheckPanels returns an error for a name that is not among Panels.
func CheckPanels(names []string) error {
	_, err := kindsNamed(names)
	return err
}

func kindsNamed(names []string) (kinds []panelKind, err error) {
	for _, name := range names {
		named := func(kind panelKind) bool { return strings.EqualFold(kind.name, strings.TrimSpace(name)) }
		i := slices.IndexFunc(panelKinds, named)
		if i < 0 {
			return nil, fmt.Errorf("there is no panel %q: the panels are %s", name, strings.Join(Panels, ", "))
		}
		if !slices.ContainsFunc(kinds, named) {
			kinds = append(kinds, panelKinds[i])
		}
	}
	return kinds, nil
}

// Run draws results of the same traffic over time, side by side on shared
// axes. Unless panels are named, it draws those that have something to show.
func Run(results []*tally.Result, o chart.Options) (chart.Figure, error) {
	kinds, err := kindsNamed(o.Panels)
	if err != nil {
		return nil, err
	}
	if len(results) == 0 {
		return nil, errors.New("there is no result to draw")
	}
	chosen := len(kinds) > 0
	if !chosen {
		kinds = panelKinds
	}
	timelines, colored := make([]view, len(results)), limitsToColor(results)
	for i, r := range results {
		timelines[i] = newView(r)
		timelines[i].colored = colored
	}
	g := gridFor(results)
	for _, kind := range forEachClient(withDemandPanels(kinds, results), results[0]) {
		row, blanks := kind.row(timelines)
		if !chosen && (blanks == len(row) || blanks > 0 && kind.allOrNone) {
			continue
		}
		g.Heights = append(g.Heights, kind.height)
		for i, p := range row {
			g.Stacks[i].Panels = append(g.Stacks[i].Panels, p)
		}
	}
	if len(g.Heights) == 1 {
		g.Heights[0] = 260
	}
	for i, t := range timelines {
		stack := &g.Stacks[i]
		t.markFaults(stack.Panels)
		stack.Filled = float64(t.columns) / float64(max(t.columns, leastColumns))
		stack.Panels[len(stack.Panels)-1].X.Label = timeLabel(t.Timeline.Origin)
	}
	return chart.NewFigure(o, runTitle(results), runSubtitle(results), Caveats(results...), g), nil
}

func (k panelKind) row(timelines []view) (row []*chart.Panel, blanks int) {
	for _, t := range timelines {
		p := k.build(t)
		if t.Basis != "" && !k.compares {
			p.Heading += " (" + string(t.Basis) + ")"
		}
		row = append(row, p)
		if p.Blank != "" || p.Redundant {
			blanks++
		}
	}
	chart.ShareY(row)
	return row, blanks
}

// limitsToColor names the limit that gets each colour. A limit with a fixed name has the same
// one in every plot. The rest go to the limits that are shown in detail, and then to those that rejected the most.
func limitsToColor(results []*tally.Result) []string {
	var limits []tally.LimitResult
	for _, r := range results {
		limits = append(limits, r.Limits...)
	}
	slices.SortStableFunc(limits, func(a, b tally.LimitResult) int { return cmp.Compare(b.Rejected, a.Rejected) })
	for _, r := range slices.Backward(results) {
		if r.KeyDetail != nil {
			limits = slices.Insert(limits, 0, r.Limits[r.KeyDetail.Limit])
		}
	}
	names := make([]string, len(chart.LineColors))
	for _, l := range limits {
		if i := slices.Index(results[0].Kind.Limits, l.Name); i >= 0 && i < len(names) {
			names[i] = l.Name
		}
	}
	for _, l := range limits {
		if free := slices.Index(names, ""); free >= 0 && !slices.Contains(names, l.Name) {
			names[free] = l.Name
		}
	}
	return names
}

func gridFor(results []*tally.Result) *chart.Grid {
	g := &chart.Grid{Stacks: make([]chart.Stack, len(results)), Abreast: 1, Width: 880}
	if len(results) == 1 {
		return g
	}
	g.Abreast, g.Width = 3, 520
	if len(results) == 2 || len(results) == 4 {
		g.Abreast, g.Width = 2, 580
	}
	for i, r := range results {
		g.Stacks[i].Name, g.Stacks[i].Finding = configName(r, results), finding(r)
	}
	return g
}

func timeLabel(origin time.Time) string {
	if origin.IsZero() {
		return "Time since the start"
	}
	return "Time since " + wallClock(origin)
}

func wallClock(at time.Time) string { return at.UTC().Format("Mon 2006-01-02 15:04:05 MST") }
