package endpoint

import (
	"fmt"
	"math"
	"net/http"
	"strings"
	"testing"
)

func headerOf(lines string) http.Header {
	header := http.Header{}
	for line := range strings.SplitSeq(lines, "\n") {
		name, value, _ := strings.Cut(line, ": ")
		header.Add(name, value)
	}
	return header
}

const date = "\nDate: Tue, 01 Jan 2030 00:00:00 GMT"

// claimed has the quotas, as requests/seconds, and then the wait.
var claimed = map[string]string{
	`RateLimit-Policy: "minute";q=20;w=60, "a,b;q=1";q=500;w=3600`:         "20/60 500/3600 0",
	`RateLimit-Policy: "a";q=9;qu="content-bytes", "b";q=5;qu="requests"`:  "5/0 0",
	`RateLimit: "minute;t=9";r=3;t=41`:                                     "41",
	`RateLimit: limit=100, remaining=0, reset=5`:                           "100/0 5",
	"X-RateLimit-Limit: 20, 20;w=60, 500;w=3600\nX-RateLimit-Reset: 7":     "20/60 500/3600 7",
	"X-RateLimit-Limit: 60\nX-RateLimit-Reset: 1893456030" + date:          "60/0 30",
	"Retry-After: 2\nRateLimit: \"a\";r=0;t=9":                             "2",
	"Retry-After: 2\nRetry-After-Ms: 1500":                                 "1.5",
	"Retry-After: Tue, 01 Jan 2030 00:01:00 GMT" + date:                    "60",
	"Retry-After: soon\nRateLimit-Limit: NaN\nX-RateLimit-Limit: -1;w=Inf": "0",
}

func TestHeadersAreRead(t *testing.T) {
	for lines, want := range claimed {
		got := ""
		for _, q := range readQuotas(headerOf(lines)) {
			got += fmt.Sprintf("%v/%v ", q.Requests, q.Window)
		}
		wait, _ := readWait(headerOf(lines))
		if got+fmt.Sprint(wait) != want {
			t.Errorf("%s: got %s%v, want %s", lines, got, wait, want)
		}
	}
}

func FuzzHeaders(f *testing.F) {
	for lines := range claimed {
		f.Add(lines)
	}
	f.Fuzz(func(t *testing.T, lines string) {
		wait, _ := readWait(headerOf(lines))
		numbers := []float64{wait}
		for _, q := range readQuotas(headerOf(lines)) {
			numbers = append(numbers, q.Requests, q.Window)
		}
		for _, number := range numbers {
			if number < 0 || math.IsNaN(number) || math.IsInf(number, 0) {
				t.Errorf("read %v, which a report cannot hold", number)
			}
		}
	})
}
