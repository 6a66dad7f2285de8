// Jq times a whole ratelab run on a large audit log beside jq, which only
// selects the same writes and prints four fields. jq must be on PATH.
//
//	go run ./jq [-size 1GB] [-events 0.15] [-count 3] [-keep DIR]
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/dustin/go-humanize"

	"github.com/ratelab/ratelab/bench/stopwatch"
	"github.com/ratelab/ratelab/bench/traces"
)

const logName = "audit.log"

const filter = `select(.stage == "ResponseComplete" and .objectRef.resource == "events" and .objectRef.apiGroup == null
	and (.verb == "create" or .verb == "update" or .verb == "patch"))
	| [.requestReceivedTimestamp, .objectRef.namespace, .user.username, .responseStatus.code] | @tsv`

// All four types, so that ratelab also reads the bodies and recovers each patch's key.
var replay = []string{
	"run", logName, "-o", "json",
	"--limit", "Server=200/400", "--limit", "Namespace=5/20", "--limit", "User=2/10", "--limit", "SourceAndObject=1/3",
}

func main() {
	log.SetFlags(0)
	size := flag.String("size", "1GB", "of the log")
	share := flag.Float64("events", 0.15, "the share of the requests that write events")
	count := flag.Int("count", 3, "runs of each program; the median is reported")
	keep := flag.String("keep", "", "a folder to leave the log in")
	flag.Parse()
	if err := compare(*size, *share, max(1, *count), *keep); err != nil {
		log.Fatal(err)
	}
}

func compare(size string, share float64, count int, dir string) error {
	version, err := exec.Command("jq", "--version").Output()
	if err != nil {
		return err
	}
	if dir == "" {
		if dir, err = os.MkdirTemp("", "ratelab-jq"); err != nil {
			return err
		}
		defer os.RemoveAll(dir)
	}
	ratelab, err := stopwatch.Build(dir)
	if err != nil {
		return err
	}
	writes, err := writeLog(filepath.Join(dir, logName), size, share)
	if err != nil {
		return err
	}
	var ours, theirs []stopwatch.Reading
	for range count {
		var result bytes.Buffer
		var selected lineCounter
		our, ourErr := stopwatch.Time(&result, dir, ratelab, replay...)
		their, theirErr := stopwatch.Time(&selected, dir, "jq", "-r", filter, logName)
		if err := errors.Join(ourErr, theirErr, checkCounts(writes, int(selected), result.Bytes())); err != nil {
			return err
		}
		ours, theirs = append(ours, our), append(theirs, their)
	}
	our, their := stopwatch.Median(ours), stopwatch.Median(theirs)
	fmt.Printf("A %s audit log with %s writes to events; the median of %d.\n\n", size, humanize.Comma(int64(writes)), count)
	fmt.Println("| program | wall | CPU | peak memory |\n|---|---|---|---|")
	printRow("ratelab run", our)
	printRow(string(bytes.TrimSpace(version)), their)
	fmt.Printf("\nratelab is %.1fx as fast, and %.1fx by CPU time.\n", their.Wall.Seconds()/our.Wall.Seconds(), their.CPU.Seconds()/our.CPU.Seconds())
	return nil
}

func printRow(name string, r stopwatch.Reading) {
	fmt.Printf("| %s | %.2f s | %.2f s | %s |\n", name, r.Wall.Seconds(), r.CPU.Seconds(), humanize.Bytes(r.Peak))
}

func writeLog(path, size string, share float64) (writes int, err error) {
	length, err := humanize.ParseBytes(size)
	if err != nil {
		return 0, err
	}
	file, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	writes, err = traces.Audit(file, int64(length), share)
	return writes, errors.Join(err, file.Close())
}

// checkCounts makes sure that both programs did the whole job.
func checkCounts(writes, selected int, result []byte) error {
	var report struct{ Runs []struct{ Events int } }
	if err := json.Unmarshal(result, &report); err != nil {
		return err
	}
	if replayed := report.Runs[0].Events; replayed != writes || selected != writes {
		return fmt.Errorf("the log has %d writes, but ratelab replayed %d and jq selected %d", writes, replayed, selected)
	}
	return nil
}

type lineCounter int

func (c *lineCounter) Write(p []byte) (int, error) {
	*c += lineCounter(bytes.Count(p, []byte("\n")))
	return len(p), nil
}
