//go:build unix

// Speed times the whole `ratelab run` process beside the real plugin's Validate
// call alone, on the same events, and prints a Markdown table. It fails if the
// two disagree on how many events are rejected.
//
//	go run -C bench/upstream ./speed [-count N] [WORKLOAD...]
package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/ratelab/ratelab/bench/stopwatch"
	"github.com/ratelab/ratelab/bench/upstream/plugin"
	"github.com/ratelab/ratelab/bench/workloads"
	"github.com/ratelab/ratelab/limiter"
)

func main() {
	log.SetFlags(0)
	count := flag.Int("count", 3, "runs of each side, taken in turns, of which the median counts")
	flag.Parse()
	names := flag.Args()
	if len(names) == 0 {
		names = workloads.Names
	}
	if err := printTable(names, max(1, *count)); err != nil {
		log.Fatal(err)
	}
}

func printTable(names []string, count int) error {
	scratch, err := os.MkdirTemp("", "ratelab-speed")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	program, err := stopwatch.Build(scratch)
	if err != nil {
		return err
	}
	fmt.Println("| workload | events | rejected | upstream ns/event, wall (CPU) | ratelab ns/event, " +
		"wall (CPU) | wall ratio | CPU ratio |")
	fmt.Println("|---|--:|--:|--:|--:|--:|--:|")
	for _, name := range names {
		if err := printRow(program, name, count); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

type counts struct{ Events, Rejected int64 }

func printRow(program, name string, count int) error {
	path := "../workloads/" + name + ".yaml"
	traffic, limits, err := workloads.Load(path)
	if err != nil {
		return err
	}
	requests := plugin.Requests(traffic.Senders)
	var events []limiter.Event
	for event := range traffic.Events {
		events = append(events, *event)
	}

	theirRuns, ourRuns := make([]stopwatch.Reading, count), make([]stopwatch.Reading, count)
	want := counts{Events: int64(len(events))}
	for i := range count {
		var got counts
		ourRuns[i], got, err = timeRun(program, path)
		if err != nil {
			return err
		}
		theirRuns[i], want.Rejected, err = timeValidate(limits, requests, events)
		if err != nil {
			return err
		}
		if got != want {
			return fmt.Errorf("ratelab counts %+v, but upstream %+v", got, want)
		}
	}

	theirs, ours := stopwatch.Median(theirRuns), stopwatch.Median(ourRuns)
	perEvent := func(d time.Duration) float64 { return float64(d) / float64(want.Events) }
	fmt.Printf("| %s | %s | %s | %.0f (%.0f) | %.1f (%.1f) | %.1fx | %.1fx |\n",
		name, humanize.Comma(want.Events), humanize.Comma(want.Rejected),
		perEvent(theirs.Wall), perEvent(theirs.CPU), perEvent(ours.Wall), perEvent(ours.CPU),
		theirs.Wall.Seconds()/ours.Wall.Seconds(), theirs.CPU.Seconds()/ours.CPU.Seconds())
	return nil
}

func timeRun(program, path string) (stopwatch.Reading, counts, error) {
	var stdout bytes.Buffer
	reading, err := stopwatch.Time(&stdout, ".", program, "run", path, "-o", "json")
	if err != nil {
		return reading, counts{}, err
	}
	var result struct{ Runs [1]counts }
	err = json.Unmarshal(stdout.Bytes(), &result)
	return reading, result.Runs[0], err
}
