package chart_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/compare"
	"github.com/ratelab/ratelab/sim/report/chart"
	"github.com/ratelab/ratelab/sim/report/timeline"
	"github.com/ratelab/ratelab/sim/tally"
)

func stacksOf(name string, panels ...string) []chart.Stack {
	return chart.StacksOf(must(timeline.Run(runs()[name], chart.Options{Panels: panels})))
}

// limitLines returns the heights of a panel's dashed lines.
func limitLines(p *chart.Panel) (heights []float64) {
	for _, s := range p.Series {
		if s.Stroke.Dashes != nil {
			heights = append(heights, s.End())
		}
	}
	return heights
}

func TestFiguresSayWhatTheyFound(t *testing.T) {
	all := figures(chart.Options{})
	for name, wants := range map[string][]string{
		"contained": {
			"Predicted: the Namespace limit rejects 68.6% of the flood and none of other tenants' events\n",
			"Traffic of Namespace “ci”", "events per second\n",
		},
		"one event":    {"Predicted: the only event is admitted\n", "1,000/s, far above"},
		"no event":     {"No event reaches a limit\n"},
		"no rejection": {"Predicted: all 59,820 events are admitted\n"},
		"all rejected": {"Predicted: the Server limit rejects all 100 events\n"},
		"week":         {"events per second, peak of each 20m", "tokens left, least of each 20m", "\n7d\n"},
		"fifty":        {"40 other limits"},
		"two configs":  {"b.yaml rejects none of the other tenants' events; a.yaml rejects 19.1%\n"},
		"long names":   {"rejects none of the other tenants' events;"},
		"odd names":    {"</text><script>", `\x1b[31m\n`},
		"starved":      {"Other tenants, without the flood", " (19.1%)\n"},
		"faults":       {"3 replicas × 60/s", "replica 1 at 2m", "unenforced\n16.7% of the time"},
		"64 replicas":  {"most used of 64", "unenforced for 25%"},
		"recorded": {
			"8,605 observed, 16,286 predicted. They differ", "they differ", "Time since Mon 2026-03-02 09:30:00 UTC",
		},
		"profile":      {"Observed: the server rejected 14.4% of 59,820 events"},
		"bare profile": {"59,820 events, with a peak of 489/s"},
		"caveats":      {"Left out, as the trace lacks its keys: User.", "An estimate"},
		"heat 20x20":   {"\n<1%\n", "\n0%\n", "\n100%\n", "expectations met"},
		"heat 300x300": {"the worst of each 5 × 5 points"},
		"curve":        {"expectations met", "\n50%\n"},
		"curve panels": {"plan: 140/s, burst 640", "qps (log scale)", "\n10k\n"},
	} {
		text := textOf(all[name])
		for _, want := range wants {
			if !strings.Contains(text, want) {
				t.Errorf("%s lacks %q in:\n%s", name, want, text)
			}
		}
	}
	if text := textOf(chart.Curves{Title: "Привет 日本"}.Figure(chart.Options{})); !strings.HasPrefix(text,
		`Привет \u65e5\u672c`) {
		t.Errorf("letters that the font lacks are not spelt out in:\n%s", text)
	}
	if text := textOf(all["bare profile"]); strings.Contains(text, "admitted") {
		t.Errorf("traffic with no verdicts is called admitted:\n%s", text)
	}
}

func TestWhatIsNotDrawnIsCounted(t *testing.T) {
	r := *runs()["recorded"][0]
	r.Exempt, r.Comparison = 12, &compare.Comparison{Failed: 1}
	if got := textOf(must(timeline.Run([]*tally.Result{&r}, chart.Options{}))); !strings.Contains(got,
		"12 exempt events") || !strings.Contains(got, "1 failed event") {
		t.Errorf("the subtitle is %q", got)
	}
}

func TestALimitIsDrawnOnlyAgainstWhatItCounts(t *testing.T) {
	for _, c := range []struct {
		run, panel string
		want       []float64
	}{
		{"contained", "traffic", []float64{1000}},
		{"contained", "key", []float64{100}},
		{"contained", "bucket", []float64{3000}},
		{"faults", "traffic", []float64{3 * 60}},
		{"64 replicas", "traffic", nil},
		{"64 replicas", "key", []float64{64 * 2}},
		{"profile", "traffic", nil},
	} {
		if got := limitLines(stacksOf(c.run, c.panel)[0].Panels[0]); !slices.Equal(got, c.want) {
			t.Errorf("%s, %s: limits at %v, want %v", c.run, c.panel, got, c.want)
		}
	}
}

func TestAKeyOnOneReplicaGetsOneLimit(t *testing.T) {
	sticky := flood(3, "ci").Edited(func() func([]limiter.Event) {
		return func(events []limiter.Event) {
			for i := range events {
				events[i].Replica = uint8(events[i].Sender)
			}
		}
	})
	results := replay(sticky, noFaults, limits(perNamespace(100, 100)))
	p := chart.StacksOf(must(timeline.Run(results, chart.Options{Panels: []string{"key"}})))[0].Panels[0]
	if got := limitLines(p); !slices.Equal(got, []float64{100}) {
		t.Errorf("limits at %v, want 100", got)
	}
}

func TestAWeekShowsATenSecondStorm(t *testing.T) {
	panels := stacksOf("week", "traffic", "bucket")[0].Panels
	if _, high := panels[0].Reach(); high != float64(runs()["week"][0].Timeline.Events.Highest()) || high < 200 {
		t.Errorf("the traffic reaches %v/s, but the storm was about 200/s", high)
	}
	lowest := 100.0
	for _, point := range panels[1].Series[0].Points {
		lowest = min(lowest, point.Y)
	}
	if lowest >= 1 {
		t.Errorf("the bucket falls to %v, but the storm drained it", lowest)
	}
}

func TestConfigsShareTheirAxes(t *testing.T) {
	stacks := stacksOf("two configs", "traffic", "rejections", "bucket")
	for i, left := range stacks[0].Panels {
		if right := stacks[1].Panels[i]; left.X != right.X || left.Y != right.Y {
			t.Errorf("%s: axes %v, %v beside %v, %v", left.Heading, left.X, left.Y, right.X, right.Y)
		}
	}
}

func TestShadingFollowsOutagesAndDivergences(t *testing.T) {
	want := []chart.Stretch{{30, 40}, {90, 100}, {150, 160}, {210, 220}, {270, 280}}
	for _, p := range stacksOf("faults")[0].Panels {
		if !slices.Equal(p.Bands[0].Stretches, want) || !slices.Equal(p.Restarts, []float64{120}) {
			t.Errorf("%s: outages %v and restarts %v", p.Heading, p.Bands, p.Restarts)
		}
	}
	other := limiter.Faults{
		Outages: []limiter.Outage{{Length: time.Second, Stop: limiter.Forever, Limits: []string{"Server"}}},
	}
	results := replay(flood(1, "ci"), other, limits(server(1000, 2000), perNamespace(100, 100)))
	panels := chart.StacksOf(must(timeline.Run(results, chart.Options{Panels: []string{"traffic",
		"bucket"}})))[0].Panels
	if len(panels[0].Bands) != 1 || len(panels[1].Bands) != 0 {
		t.Error("an outage of the Server limit should shade the traffic, and not a namespace's bucket")
	}
	// The recording stops rejecting at 2m, and the flood goes on until 3m.
	divergences := stacksOf("recorded", "recorded")[0].Panels[0].Bands[0].Stretches
	if last := divergences[len(divergences)-1]; last.From > 120.5 || last.To < 179.5 || last.To > 180.5 {
		t.Errorf("the last parting is %v, want about 120 to 180", last)
	}
}

func TestPanelsAreChosenByName(t *testing.T) {
	var headings []string
	for _, p := range stacksOf("no rejection", "Rejections", " traffic", "traffic")[0].Panels {
		headings = append(headings, p.Heading)
	}
	if want := []string{"Rejections by limit (predicted)", "All traffic (predicted)"}; !slices.Equal(headings, want) {
		t.Errorf("got %q, want %q", headings, want)
	}
	if err := timeline.CheckPanels([]string{"buckets"}); err == nil || !strings.Contains(err.Error(), "traffic, ") {
		t.Errorf("an unknown panel gave %v, want a list of the known ones", err)
	}
}

func TestMomentsAddUpToTheResult(t *testing.T) {
	for name, results := range runs() {
		r := results[0]
		m := timeline.DetailsOf(r)
		for _, row := range m.Rows {
			want, counted := map[string]int64{"events": r.Events, "admitted": r.Admitted,
				"rejected": r.Rejected}[row.Name]
			if len(row.Values) != len(m.Edges)-1 || counted && sum(row.Values) != want {
				t.Errorf("%s: %q has %d values between %d edges, which add up to %d",
					name, row.Name, len(row.Values), len(m.Edges), sum(row.Values))
			}
		}
	}
}

func sum(counts []int64) (total int64) {
	for _, n := range counts {
		total += n
	}
	return total
}
