package trace

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ratelab/ratelab/sim/trace/record"
)

// repetitiveCSV has rows that mostly repeat, with now and then a cell that only the full reader takes.
func repetitiveCSV(r *rand.Rand, columns []string, dated bool) string {
	pick := func(values ...string) string { return values[r.IntN(len(values))] }
	var text strings.Builder
	text.WriteString(strings.Join(columns, ",") + "\n")
	for i := 0; text.Len() < 12*record.ChunkSize; i++ {
		cells := map[string]string{
			"time":   fmt.Sprintf("%.*f", r.IntN(12), float64(i+r.IntN(3))/7),
			"stream": pick("a", "b", ""), "server": pick("x", "y"), "user": pick("alice", " bob", "'=1", ""),
			"unread": fmt.Sprint("request-", i), "planned": fmt.Sprint(i), "padding": strings.Repeat("p", 100),
			"tokens": pick("", "0", "17", "2000000000", "3.0", " 4"), "latency": pick("", "0.25", "3", "5ms", ".5"),
			"verdict": pick("admitted", "rejected", "failed", ""), "rejected_by": pick("", "User"),
		}
		if dated {
			cells["time"] = noon.Add(time.Duration(i) * 1234567).Format(pick(time.RFC3339Nano, time.RFC3339))
		}
		var row []string
		for _, column := range columns {
			row = append(row, cells[column])
		}
		text.WriteString(strings.Join(row, ",") + pick("\n", "\n", "\n", "\n", "\r\n", ",\n", "\n\n"))
	}
	return text.String()
}

// A quote in a chunk keeps it from the cache of rows, so the same file with quotes shows the right answer.
func TestCachedRowsReadLikeOthers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	options := Options{Reads: func(attribute string) bool { return attribute == "user" }}
	for trial := range 6 {
		columns := []string{
			"time", "padding", "stream", "server", "user", "unread", "planned", "tokens", "latency", "verdict",
			"rejected_by",
		}
		if trial > 0 {
			random.Shuffle(len(columns), reflect.Swapper(columns))
		}
		text := repetitiveCSV(random, columns, trial%2 == 1)
		got, gotErr := read(t, text, options)
		want, wantErr := read(t, strings.ReplaceAll(text, "alice", `"alice"`), options)
		if gotErr != nil || wantErr != nil {
			t.Fatal(gotErr, wantErr)
		}
		if !slices.Equal(describe(got), describe(want)) {
			t.Errorf("the events differ with the columns %v", columns)
		}
		if !slices.Equal(got.Notes, want.Notes) || !reflect.DeepEqual(got.Findings, want.Findings) {
			t.Errorf("got %q %v, want %q %v", got.Notes, got.Findings, want.Notes, want.Findings)
		}
	}
}

func TestABadRowIsRefusedAmongCachedOnes(t *testing.T) {
	const rows = 300_000
	start := "time,user,tokens,note\n" + strings.Repeat("1.5,a,2,x\n", rows)
	options := Options{Reads: func(attribute string) bool { return attribute == "user" }}
	for _, row := range []string{"1.5,a,2", "1.5,a,2,x,y", "1.5x,a,2,x", ",a,2,x", "1.5,a,-2,x", "99999999999,a,2,x"} {
		_, err := read(t, start+row+"\n2,a,2,x\n", options)
		wantError(t, err, fmt.Sprintf("stdin:%d:", rows+2))
	}
}
