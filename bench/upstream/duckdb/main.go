// Duckdb times a whole ratelab run under four limits beside DuckDB, which only counts the same events by the
// columns that those limits read. DuckDB is told the columns and their types, which is its fastest form.
// It must be on PATH: conda-forge has it as duckdb-cli.
//
//	go run ./duckdb [-count 3] [-only NAME] [-keep DIR]
package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/ratelab/ratelab/bench/stopwatch"
	"github.com/ratelab/ratelab/bench/workloads"
)

func main() {
	log.SetFlags(0)
	count := flag.Int("count", 3, "runs of each program; the median is reported")
	only := flag.String("only", "", "time only the inputs whose file names contain this")
	keep := flag.String("keep", "", "a folder to leave the traces in")
	flag.Parse()
	if err := compareAll(max(1, *count), *only, *keep); err != nil {
		log.Fatal(err)
	}
}

// A bench is a folder that holds the ratelab program and the traces.
type bench struct{ dir, ratelab string }

func compareAll(count int, only, keep string) error {
	version, err := exec.Command("duckdb", "--version").Output()
	if err != nil {
		return err
	}
	b := bench{dir: keep}
	if keep == "" {
		b.dir, err = os.MkdirTemp("", "ratelab-duckdb")
		if err != nil {
			return err
		}
		defer os.RemoveAll(b.dir)
	}
	b.ratelab, err = stopwatch.Build(b.dir)
	if err != nil {
		return err
	}
	if err := b.writeWorkloads(); err != nil {
		return err
	}
	fmt.Printf("DuckDB %s; the median of %d. Times are wall (CPU).\n\n", strings.Fields(string(version))[0], count)
	fmt.Println("| trace | size | events | DuckDB | ratelab | times as fast | peak memory | for each event | with " +
		"--plot |")
	fmt.Println("|---|--:|--:|--:|--:|--:|--:|--:|--:|")
	for _, t := range allTraces {
		if !strings.Contains(t.file, only) {
			continue
		}
		if err := b.compare(t, count); err != nil {
			return fmt.Errorf("%s: %w", t.file, err)
		}
		if keep == "" {
			_ = os.Remove(filepath.Join(b.dir, t.file)) // only to save space until the folder is removed
		}
	}
	return b.comparePlots(count, only)
}

// comparePlots times --plot on scenarios.
func (b bench) comparePlots(count int, only string) error {
	fmt.Println("\n| scenario | ratelab | with an SVG plot | with a PNG plot |\n|---|--:|--:|--:|")
	for _, workload := range workloads.Names {
		file := workload + ".yaml"
		if !strings.Contains(file, only) {
			continue
		}
		var readings [3][]stopwatch.Reading
		for range count {
			for i, flags := range [][]string{nil, {"--plot", "plot.svg"}, {"--plot", "plot.png"}} {
				reading, err := stopwatch.Time(io.Discard, b.dir, b.ratelab, append([]string{"run", file}, flags...)...)
				if err != nil {
					return err
				}
				readings[i] = append(readings[i], reading)
			}
		}
		run := stopwatch.Median(readings[0])
		fmt.Printf("| *%s* | %s | %s | %s |\n", workload, times(run),
			ratios(stopwatch.Median(readings[1]), run), ratios(stopwatch.Median(readings[2]), run))
	}
	return nil
}

// compare runs the programs in turn, so that a change in the machine's load affects them alike.
func (b bench) compare(t trace, count int) error {
	if err := t.write(b, t.file); err != nil {
		return err
	}
	info, err := os.Stat(filepath.Join(b.dir, t.file))
	if err != nil {
		return err
	}
	run := slices.Concat([]string{"run", t.file, "-o", "json"}, t.limits)
	var events int64
	var ours, theirs, plots []stopwatch.Reading
	for range count {
		var report, counted bytes.Buffer
		our, err := stopwatch.Time(&report, b.dir, b.ratelab, run...)
		if err != nil {
			return err
		}
		their, err := stopwatch.Time(&counted, b.dir, "duckdb", "-csv", "-noheader", "-c", fmt.Sprintf(t.query, t.file))
		if err != nil {
			return err
		}
		plot, err := stopwatch.Time(io.Discard, b.dir, b.ratelab, append(run, "--plot", "plot.svg")...)
		if err != nil {
			return err
		}
		events, err = sameCount(report.Bytes(), counted.String())
		if err != nil {
			return err
		}
		ours, theirs, plots = append(ours, our), append(theirs, their), append(plots, plot)
	}
	our, their := stopwatch.Median(ours), stopwatch.Median(theirs)
	fmt.Printf("| %s | %s | %s | %s | %s | %s | %s | %d bytes | %s |\n",
		t.description, humanize.Bytes(uint64(info.Size())), humanize.Comma(events), times(their), times(our),
		ratios(their, our), humanize.Bytes(our.Peak), our.Peak/uint64(events), ratios(stopwatch.Median(plots), our))
	return nil
}

func times(r stopwatch.Reading) string {
	return fmt.Sprintf("%.2f s (%.2f s)", r.Wall.Seconds(), r.CPU.Seconds())
}

func ratios(a, b stopwatch.Reading) string {
	return fmt.Sprintf("%.2fx (%.2fx)", a.Wall.Seconds()/b.Wall.Seconds(), a.CPU.Seconds()/b.CPU.Seconds())
}

// sameCount makes sure that both programs did the whole job, and returns the number of events.
func sameCount(report []byte, counted string) (int64, error) {
	var parsed struct {
		Runs []struct{ Events, Exempt int64 }
	}
	if err := json.Unmarshal(report, &parsed); err != nil {
		return 0, err
	}
	events := parsed.Runs[0].Events + parsed.Runs[0].Exempt
	counted = strings.TrimSpace(counted)
	if events == 0 || counted != strconv.FormatInt(events, 10) {
		return 0, fmt.Errorf("ratelab replayed %d events, and DuckDB counted %s", events, counted)
	}
	return events, nil
}
