package report

import (
	"bytes"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ratelab/ratelab/internal/browsertest"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/job"
	"github.com/ratelab/ratelab/sim/report/chart"
	"github.com/ratelab/ratelab/sim/report/timeline"
	"github.com/ratelab/ratelab/sim/tally"
)

const markup = `</script></text><img src=x onerror="f()">`

// pageRuns replays ten seconds in which second k holds 100(k+1) events at one
// instant, under a bucket that refills to 450 each second and under a roomy one.
func pageRuns(t *testing.T) []*tally.Result {
	t.Helper()
	var events []limiter.Event
	for second := range 10 {
		events = append(events, slices.Repeat([]limiter.Event{{At: time.Duration(second) * time.Second}},
			100*(second+1))...)
	}
	traffic := &sim.Traffic{
		Name: markup, Streams: []string{markup}, Replicas: 1, End: 10 * time.Second, Open: sim.Stored(events),
		Origin: time.Date(2026, 3, 2, 9, 30, 0, 0, time.UTC),
		Senders: &limiter.Senders{
			Count: 1, Columns: map[string]limiter.Column{"namespace": {Values: []string{markup}, IDs: []int32{0}}},
		},
	}
	var results []*tally.Result
	for i, size := range []int32{450, 5000} {
		candidate, err := tally.Bind(traffic, fmt.Sprint(markup, i), eventlimit.Policy{
			{Type: eventlimit.Namespace, QPS: size, Burst: size},
		})
		if err != nil {
			t.Fatal(err)
		}
		one, err := tally.Run(t.Context(), traffic, limiter.Faults{}, []tally.Candidate{candidate})
		if err != nil {
			t.Fatal(err)
		}
		if err := tally.AddKeyDetail(t.Context(), traffic, candidate, one[0]); err != nil {
			t.Fatal(err)
		}
		results = append(results, one...)
	}
	return results
}

// hostilePage has markup in every place that takes text.
func hostilePage(t *testing.T) []byte {
	t.Helper()
	runs := pageRuns(t)
	figure, err := timeline.Run(runs, chart.Options{Title: markup})
	if err != nil {
		t.Fatal(err)
	}
	table := &Table{Columns: []string{"name", "count", markup}, Screen: 1}
	table.Add(Text("pod-10"), Int(900), Text(markup))
	table.Add(Text("pod-9"), Text("-"), Text(strings.Repeat("long", 200)))
	table.Add(Text("pod-100"), Int(12_000_000), Text("\x1b[31m"))
	table.Add(Text("pod-1"), Int(1000), Text("日本語"))
	doc := Document{Title: markup, Answer: []string{markup}, Sections: []Section{
		{Heading: markup, Lines: []string{markup}, Table: table, Bullets: []string{markup}, Code: markup, Detail: true},
	}}
	evidence := Evidence{
		Configs: []ConfigEvidence{{
			Name: markup, Limits: []limiter.Setting{{Name: markup, Terms: markup, Source: markup}},
			Summary:  []string{markup},
			Warnings: diag.List{{File: markup, Severity: diag.Warning, Message: markup}},
		}},
		Metric: markup, Version: markup, Inputs: []job.Input{{Name: markup, SHA256: strings.Repeat("ab", 32)}},
		Command: markup,
	}
	var page bytes.Buffer
	if err := HTML(&page, doc, figure, runs, evidence); err != nil {
		t.Fatal(err)
	}
	return page.Bytes()
}

func TestPageRepeatsAndHoldsNoRawText(t *testing.T) {
	page := hostilePage(t)
	if !bytes.Equal(page, hostilePage(t)) {
		t.Error("the same input gave two pages")
	}
	for _, raw := range []string{"<img", "\x1b"} {
		if bytes.Contains(page, []byte(raw)) {
			t.Errorf("the page holds %q as it came", raw)
		}
	}
}

func TestPageNeedsNoFigure(t *testing.T) {
	var page strings.Builder
	if err := HTML(&page, Document{Answer: []string{"All is well."}}, nil, nil, Evidence{}); err != nil {
		t.Fatal(err)
	}
	if got := page.String(); !strings.Contains(got, "All is well.") || strings.Contains(got, "<figure") {
		t.Errorf("want the answer and no figure in:\n%s", got)
	}
}

// pointAt moves the mouse to a second of a config's timeline. It takes its
// bearings from the plot's own ticks, so that figures for the wrong moment fail.
func pointAt(t *testing.T, b browsertest.Tab, config int, second float64) {
	t.Helper()
	tick := func(label string) []float64 {
		return browsertest.Run(t, b, chromedp.Evaluate[[]float64](fmt.Sprintf(`{
			const boxes = [...document.querySelectorAll("svg text")].filter((e) => e.checkVisibility() && e.textContent === %q).map((e) => e.getBoundingClientRect());
			const box = boxes[%d * boxes.length / 2];
			[box.x + box.width / 2, box.y]}`, label, config)))
	}
	first, last := tick("0s"), tick("10s")
	b.Do(t, chromedp.MouseEvent("mouseMoved", first[0]+(last[0]-first[0])*second/10, first[1]-30))
}

func TestPageInChromium(t *testing.T) {
	b := browsertest.Open(t, hostilePage(t))
	const figures = `all("#moment tr").map((row) => row.cells[1].textContent).join(" ")`

	t.Run("markup stays text", func(t *testing.T) {
		pointAt(t, b, 0, 1)
		b.Expect(t, `all("img").length + " " + all("script").length`, "0 2")
		for _, selector := range []string{"h1", ".answer", "svg text", "h2", "section p", "li", "pre", "th:last-child",
			"td:nth-child(3)", "dd b"} {
			b.Expect(t, fmt.Sprintf("all(%q)[0].textContent", selector), markup)
		}
		b.Expect(t, `all("#moment p")[2].textContent`, markup+"0")
	})
	t.Run("it fetches nothing", func(t *testing.T) {
		b.Expect(t, `performance.getEntriesByType("resource").length + all("[src], [href]").length`, "0")
	})
	t.Run("hovering shows that moment", func(t *testing.T) {
		pointAt(t, b, 0, 6.1)
		b.Expect(t, `all("#moment p").slice(0, 2).map((p) => p.textContent)`, "6s to 7s,Mon 2026-03-02 09:30:06 UTC")
		b.Expect(t, figures, "700 450 250 250 0")
		pointAt(t, b, 1, 9.9)
		b.Expect(t, figures, "1,000 1,000 0 4,000")
		b.Do(t, chromedp.MouseEvent("mouseMoved", 1, 1))
		b.Expect(t, `moment.checkVisibility()`, "false")
	})
	t.Run("so do the arrow keys", func(t *testing.T) {
		b.Do(t, chromedp.Focus(chromedp.CSS(".timeline")), chromedp.KeyEvent(kb.Home+kb.ArrowRight))
		b.Expect(t, figures, "200 200 0 250")
		b.Expect(t, `moment.checkVisibility()`, "true")
	})
	t.Run("tables sort", func(t *testing.T) {
		for _, step := range []struct {
			column int
			want   string
		}{{2, "pod-100,pod-1,pod-10,pod-9"}, {2, "pod-10,pod-1,pod-100,pod-9"}, {1, "pod-1,pod-9,pod-10,pod-100"}} {
			b.Do(t, chromedp.Click(chromedp.CSS(fmt.Sprintf("th:nth-child(%d) span", step.column))))
			b.Expect(t, `all(".sortable td:first-child").map((cell) => cell.textContent)`, step.want)
		}
	})
	t.Run("it fits a phone", func(t *testing.T) {
		b.Do(t, chromedp.EmulateViewport(360, 700))
		b.Expect(t, `document.documentElement.scrollWidth <= 360`, "true")
		b.Expect(t, `all("figure .scrolls").map((plot) => plot.scrollWidth <= plot.clientWidth)`, "true")
		b.Do(t, chromedp.Reload(), chromedp.ScrollIntoView(chromedp.CSS("h1")))
		pointAt(t, b, 0, 2.5)
		b.Expect(t, figures, "300 300 0 150")
	})
	t.Run("it prints whole", func(t *testing.T) {
		if _, err := exec.LookPath("pdftotext"); err != nil {
			t.Skip("pdftotext is not on PATH")
		}
		read := exec.CommandContext(t.Context(), "pdftotext", "-", "-")
		read.Stdin = bytes.NewReader(browsertest.Run(t, b, chromedp.PrintToPDF()))
		text, err := read.Output()
		if err != nil {
			t.Fatal(err)
		}
		for _, want := range []string{"Rejections by limit", "12,000,000", strings.Repeat("ab", 32), "To reproduce"} {
			if !bytes.Contains(text, []byte(want)) {
				t.Errorf("the printed page lacks %q", want)
			}
		}
	})
}
