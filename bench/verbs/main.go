// Verbs times every verb through the command line, with each input and output
// format, on a small input and on one a hundred times larger. It prints a
// Markdown table.
//
//	go run ./bench/verbs [-count N] [-only REGEXP]
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/ratelab/ratelab/bench/stopwatch"
)

func main() {
	log.SetFlags(0)
	count := flag.Int("count", 3, "runs of each command, of which the median counts")
	only := regexp.MustCompile("")
	flag.TextVar(only, "only", only, "time only the commands that match this `regexp`")
	flag.Parse()
	if err := printTable(max(1, *count), only); err != nil {
		log.Fatal(err)
	}
}

type timer struct {
	program, url string
	small, large string // the folders that hold the inputs
	count        int
}

func printTable(count int, only *regexp.Regexp) error {
	scratch, err := os.MkdirTemp("", "ratelab-verbs")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()
	t := timer{
		url: server.URL, small: filepath.Join(scratch, "small"), large: filepath.Join(scratch, "large"), count: count,
	}
	t.program, err = stopwatch.Build(scratch)
	if err != nil {
		return err
	}
	if err := errors.Join(writeInputs(t.small, 1), writeInputs(t.large, 100)); err != nil {
		return err
	}

	fmt.Println("| `ratelab …` | small input | wall | wall at 100x | CPU at 100x | memory at 100x |")
	fmt.Println("|---|---|--:|--:|--:|--:|")
	var failures []error
	for _, p := range paths {
		if only.MatchString(p.command) {
			failures = append(failures, t.printRow(p))
		}
	}
	return errors.Join(failures...)
}

func (t timer) printRow(p path) error {
	small, err := t.median(t.small, p.command)
	if err != nil {
		return err
	}
	grown := "| |"
	if p.small != "" {
		large, err := t.median(t.large, p.command)
		if err != nil {
			return err
		}
		grown = fmt.Sprintf("%s | %s | %s",
			milliseconds(large.Wall), milliseconds(large.CPU), humanize.Bytes(large.Peak))
	}
	fmt.Printf("| `%s` | %s | %s | %s |\n", p.command, p.small, milliseconds(small.Wall), grown)
	return nil
}

func (t timer) median(dir, command string) (stopwatch.Reading, error) {
	readings := make([]stopwatch.Reading, t.count)
	for i := range readings {
		var err error
		readings[i], err = stopwatch.Time(nil, dir, t.program,
			strings.Fields(strings.ReplaceAll(command, "URL", t.url))...)
		if err != nil {
			return stopwatch.Reading{}, err
		}
	}
	return stopwatch.Median(readings), nil
}

func milliseconds(d time.Duration) string { return humanize.Comma(d.Milliseconds()) + " ms" }
