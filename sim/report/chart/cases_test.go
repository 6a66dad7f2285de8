package chart_test

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/report/chart"
	"github.com/ratelab/ratelab/sim/report/timeline"
	"github.com/ratelab/ratelab/sim/tally"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A flow is one namespace's Poisson arrivals.
type flow struct {
	namespace string
	rate      float64
	from, to  time.Duration
	noisy     bool
}

func trafficOf(replicas int, flows ...flow) *sim.Traffic {
	random := rand.New(rand.NewPCG(1, 2))
	t := &sim.Traffic{Name: "traffic.yaml", Replicas: replicas}
	var namespaces limiter.Column
	var events []limiter.Event
	for i, f := range flows {
		namespaces.Values, namespaces.IDs = append(namespaces.Values, f.namespace), append(namespaces.IDs, int32(i))
		t.Streams, t.End = append(t.Streams, f.namespace), max(t.End, f.to)
		for at := f.from; at <= f.to; at += 1 + time.Duration(random.ExpFloat64()/f.rate*1e9) {
			events = append(events, limiter.Event{
				At: at, Sender: int32(i), Stream: uint16(i), Replica: uint8(len(events) % replicas), Noisy: f.noisy,
			})
		}
	}
	slices.SortStableFunc(events, func(a, b limiter.Event) int { return cmp.Compare(a.At, b.At) })
	t.Open, t.Senders = sim.Stored(events), &limiter.Senders{
		Count: len(flows), Columns: map[string]limiter.Column{"namespace": namespaces},
	}
	return t
}

func replay(t *sim.Traffic, faults limiter.Faults, policies ...limiter.Policy) []*tally.Result {
	var candidates []tally.Candidate
	for i, policy := range policies {
		candidates = append(candidates, must(tally.Bind(t, fmt.Sprintf("%c.yaml", 'a'+i), policy)))
	}
	if len(policies) == 0 {
		candidates = []tally.Candidate{{Binding: tally.AsObserved(t, eventlimit.Kind, nil)}}
	}
	results := must(tally.Run(context.Background(), t, faults, candidates))
	for i, r := range results {
		must(r, tally.AddKeyDetail(context.Background(), t, candidates[i], r))
	}
	return results
}

func server(qps, burst int32) eventlimit.Limit {
	return eventlimit.Limit{Type: eventlimit.Server, QPS: qps, Burst: burst}
}

func perNamespace(qps, burst int32) eventlimit.Limit {
	return eventlimit.Limit{Type: eventlimit.Namespace, QPS: qps, Burst: burst}
}

func limits(l ...eventlimit.Limit) limiter.Policy { return eventlimit.Policy(l) }

var noFaults limiter.Faults

func flood(replicas int, name string) *sim.Traffic {
	return trafficOf(replicas, flow{"tenants", 40, 0, 5 * time.Minute, false},
		flow{name, 400, time.Minute, 3 * time.Minute, true})
}

// withVerdicts records that the server rejected one event in three during the second minute.
func withVerdicts(t *sim.Traffic) *sim.Traffic {
	t.HasVerdicts, t.Origin = true, time.Date(2026, 3, 2, 9, 30, 0, 0, time.UTC)
	return t.Edited(func() func([]limiter.Event) {
		return func(events []limiter.Event) {
			for i := range events {
				events[i].Observed = limiter.Admitted
				if events[i].At/time.Minute == 1 && events[i].At%3 == 0 {
					events[i].Observed = limiter.Rejected
				}
			}
		}
	})
}

const awkwardName = "</text><script>&amp; \"Привет\" 日本語 🙂\x1b[31m\n\x00\xff"

var longName = strings.Repeat("a-very-long-name-", 40) + "end"

func renamed(results []*tally.Result, name string) []*tally.Result {
	for _, r := range results {
		r.Config, r.Traffic = name+r.Config, name
		for i := range r.Limits {
			r.Limits[i].Name, r.Limits[i].Limit.Name = name+r.Limits[i].Name, name+r.Limits[i].Name
		}
	}
	return results
}

// runs holds the results that are hardest to draw.
var runs = sync.OnceValue(func() map[string][]*tally.Result {
	const week = 7 * 24 * time.Hour
	contained, starved := limits(server(1000, 2000), perNamespace(100, 3000)),
		limits(server(200, 4000), perNamespace(100, 1000))
	var fiftyFlows []flow
	var fiftyLimits []eventlimit.Limit
	for i := range int32(50) {
		fiftyFlows = append(fiftyFlows, flow{
			fmt.Sprint("team-", i), float64(1 + i/5), time.Duration(i) * time.Second, 2 * time.Minute, false,
		})
		fiftyLimits = append(fiftyLimits, server(100+4*i, 200))
	}
	partial := flood(1, "ci")
	partial.Estimate, partial.Senders.FromTrace, partial.Senders.InTrace = true, true, []string{"namespace"}
	empty := trafficOf(1, flow{"a", 1, 0, time.Minute, false})
	empty.Open = sim.Stored(nil)
	late := trafficOf(1, flow{
		"a", 50, 3*24*time.Hour + 5*time.Hour, 3*24*time.Hour + 5*time.Hour + 95*time.Second, false,
	})
	late.Start = 3*24*time.Hour + 5*time.Hour + 2500*time.Millisecond
	drained := trafficOf(1, flow{"a", 100, 0, 999 * time.Millisecond, false})
	drained.Start = 100 * time.Millisecond
	faults := limiter.Faults{
		Restarts: []limiter.Restart{{At: 2 * time.Minute, Replica: 1}},
		Outages: []limiter.Outage{
			{Length: 10 * time.Second, Every: time.Minute, Start: 30 * time.Second, Stop: limiter.Forever},
		},
	}
	return map[string][]*tally.Result{
		"contained":    replay(flood(1, "ci"), noFaults, contained),
		"starved":      replay(flood(1, "ci"), noFaults, starved),
		"one event":    replay(trafficOf(1, flow{"a", 1, 0, 0, false}), noFaults, contained),
		"no event":     replay(empty, noFaults, contained),
		"no rejection": replay(flood(1, "ci"), noFaults, limits(server(5000, 20000))),
		"all rejected": replay(drained, noFaults, limits(server(1, 1))),
		"late start":   replay(late, noFaults, limits(server(40, 500))),
		"week": replay(trafficOf(1, flow{"a", 0.1, 0, week, false},
			flow{"b", 200, week / 2, week/2 + 10*time.Second, false}), noFaults, limits(server(50, 100))),
		"ten years": replay(trafficOf(1, flow{"a", 1e-5, 0, sim.MaxDuration, false}), noFaults,
			limits(server(math.MaxInt32, math.MaxInt32))),
		"2000 bins": replay(trafficOf(1, flow{"a", 20, 0, 2000 * time.Second, false}), noFaults,
			limits(server(20, 10), perNamespace(19, 20))),
		"fifty":       replay(trafficOf(1, fiftyFlows...), noFaults, limits(fiftyLimits...)),
		"long names":  renamed(replay(flood(1, longName), noFaults, contained, starved), longName),
		"odd names":   renamed(replay(flood(1, awkwardName), noFaults, contained), awkwardName),
		"two configs": replay(flood(1, "ci"), noFaults, starved, contained),
		"five configs": replay(flood(1, "ci"), noFaults, starved, contained, limits(server(100, 100)),
			limits(perNamespace(500, 500)), limits(perNamespace(30, 30))),
		"faults": replay(flood(3, "ci"), faults, limits(server(60, 1000))),
		"64 replicas": replay(flood(64, "ci"), limiter.Faults{Outages: []limiter.Outage{{Length: time.Millisecond,
			Every: 4 * time.Millisecond, Stop: limiter.Forever}}}, limits(perNamespace(2, 100))),
		"recorded":     replay(withVerdicts(flood(1, "ci")), noFaults, limits(server(300, 300))),
		"profile":      replay(withVerdicts(flood(1, "ci")), noFaults),
		"bare profile": replay(flood(1, "ci"), noFaults),
		"caveats": replay(partial, noFaults,
			limits(server(200, 200), eventlimit.Limit{Type: eventlimit.User, QPS: 1, Burst: 1})),
	}
})

func heatMapOf(columns, rows int, name string) chart.HeatMap {
	h := chart.HeatMap{
		Title: "A share over two variables", XLabel: name + "Server.qps", YLabel: name + "Namespace.qps",
		Measure: "Events rejected",
	}
	for x := range columns {
		h.Columns = append(h.Columns, fmt.Sprint(name, 500*(x+1)))
	}
	for y := range rows {
		h.Rows, h.Cells = append(h.Rows, fmt.Sprint(name, 10*(y+1))), append(h.Cells, nil)
		for x := range columns {
			short := max(0, 1-1.4*min(float64(x)/float64(columns), 1.3*float64(y)/float64(rows)))
			h.Cells[y] = append(h.Cells[y], chart.Cell{
				Part: int64(1e6 * short * short * short), Whole: 1e6, Met: short < 0.2,
			})
		}
	}
	return h
}

func burstPanel(heading string, scale float64) chart.CurvePanel {
	line := chart.Line{Name: "least burst"}
	for qps := scale; qps < 1000*scale; qps *= 1.1 {
		line.Points = append(line.Points, chart.Point{
			X: qps, Y: math.Ceil(1e5 * scale * scale / (qps + qps*qps/scale/20)),
		})
	}
	return chart.CurvePanel{
		Heading: heading, X: chart.Axis{Label: "qps", Log: true}, Y: chart.Axis{Label: "burst, in events", Log: true},
		Lines: []chart.Line{line},
		Marks: []chart.Mark{
			{"plan: 140/s, burst 640", 140 * scale, 640 * scale}, {heading + " now", 150 * scale, 700 * scale},
			{"tight", 70 * scale, 320 * scale},
		},
	}
}

func sweepCurve(points int) chart.Curves {
	rejected, collateral := chart.Line{Name: "rejected"}, chart.Line{Name: "collateral"}
	for i := range points {
		x := 0.5 + 9.5*float64(i)/float64(max(1, points-1))
		rejected.Points = append(rejected.Points, chart.Point{X: x, Y: max(0, 1-3.2/x), Met: x <= 3.2})
		collateral.Points = append(collateral.Points, chart.Point{X: x, Y: max(0, 1-3.2/x) * 0.98})
	}
	return chart.Curves{Title: "These limits hold up to 3.2x today's traffic", Subtitle: "traffic.yaml under a.yaml",
		Panels: []chart.CurvePanel{
			{
				X: chart.Axis{Label: "scale"}, Y: chart.Axis{Label: "Share of events", Share: true},
				Lines: []chart.Line{rejected, collateral},
			},
		}}
}

// figures makes every hard case, by name.
func figures(o chart.Options) map[string]chart.Figure {
	undrawable := chart.Line{Name: "odd", Points: []chart.Point{{X: math.NaN()}, {X: 0, Y: math.Inf(1)}, {X: 0, Y: 0}}}
	all := map[string]chart.Figure{
		"heat 1x1":        heatMapOf(1, 1, "").Figure(o),
		"heat 5x4":        heatMapOf(5, 4, "").Figure(o),
		"heat 20x20":      heatMapOf(20, 20, "").Figure(o),
		"heat 300x300":    heatMapOf(300, 300, "").Figure(o),
		"heat long names": heatMapOf(8, 40, longName).Figure(o),
		"curve":           sweepCurve(20).Figure(o),
		"curve of one":    sweepCurve(1).Figure(o),
		"curve of many":   sweepCurve(5000).Figure(o),
		"curve of none":   chart.Curves{Title: "Nothing"}.Figure(o),
		"curve of zero": chart.Curves{Panels: []chart.CurvePanel{{X: chart.Axis{Log: true}, Y: chart.Axis{Log: true},
			Lines: []chart.Line{undrawable}}}}.Figure(o),
		"curve panels": chart.Curves{Title: "A plan", Panels: []chart.CurvePanel{burstPanel("Server", 10),
			burstPanel(awkwardName, 1), burstPanel(longName, 0.1)}}.Figure(o),
	}
	for name, results := range runs() {
		all[name] = must(timeline.Run(results, o))
	}
	return all
}
