package endpoint

import (
	"math"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ratelab/ratelab/sim/explain/fit"
	"github.com/ratelab/ratelab/sim/live"
	"github.com/ratelab/ratelab/sim/probe"
)

// A quota is a limit as a response header claims it. Only numbers are kept, since a server's text may repeat a secret.
type quota struct {
	Header   string  `json:"header"`
	Requests float64 `json:"requests"`
	Window   float64 `json:"window,omitempty"` // in seconds; 0 if the header does not say
}

// quotaHeaders are those of the IETF's drafts, newest first, and then those of Envoy, Limitador, GitHub and OpenAI.
var quotaHeaders = []string{
	"RateLimit-Policy", "RateLimit", "RateLimit-Limit", "X-RateLimit-Limit", "X-RateLimit-Limit-Requests",
}

var quoted = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// readQuotas reads the first of the headers that claims any limit on requests.
func readQuotas(header http.Header) []quota {
	const most = 8
	for _, name := range quotaHeaders {
		var quotas []quota
		// A policy's name is in quotes, and may hold any separator. Only the unit of requests is of use.
		list := strings.ReplaceAll(strings.Join(header.Values(name), ","), `qu="requests"`, "")
		for item := range strings.SplitSeq(quoted.ReplaceAllString(list, `""`), ",") {
			if q, ok := readQuota(name, item); ok && len(quotas) < most && !slices.Contains(quotas, q) {
				quotas = append(quotas, q)
			}
		}
		// In "20, 20;w=60", the first item only repeats the nearest of the others.
		if len(quotas) > 1 && quotas[0].Window == 0 {
			quotas = quotas[1:]
		}
		if len(quotas) > 0 {
			return quotas
		}
	}
	return nil
}

// readQuota reads one item, such as `20;w=60`, `"minute";q=20;w=60` or `limit=20`.
func readQuota(header, item string) (q quota, ok bool) {
	q.Header = header
	for part := range strings.SplitSeq(item, ";") {
		name, value, named := strings.Cut(strings.TrimSpace(part), "=")
		if !named {
			name, value = "q", name
		}
		number, isNumber := readNumber(value)
		switch {
		case name == "qu":
			return quota{}, false
		case !isNumber:
		case name == "q", name == "limit":
			q.Requests, ok = number, true
		case name == "w", name == "window":
			q.Window = number
		}
	}
	return q, ok
}

func readNumber(text string) (float64, bool) {
	const largest = 1e15
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	return number, err == nil && number >= 0 && number < largest
}

// readWait returns how many seconds a rejection says to wait, and the header that says so.
func readWait(header http.Header) (seconds float64, name string) {
	if milliseconds, ok := readNumber(header.Get("Retry-After-Ms")); ok {
		return milliseconds / 1000, "Retry-After-Ms"
	}
	if seconds, ok := readNumber(header.Get("Retry-After")); ok {
		return seconds, "Retry-After"
	}
	// A time is counted from the server's own clock.
	now, noDate := http.ParseTime(header.Get("Date"))
	if until, err := http.ParseTime(header.Get("Retry-After")); err == nil && noDate == nil {
		return max(0, until.Sub(now).Seconds()), "Retry-After"
	}
	if match := untilMore.FindStringSubmatch(quoted.ReplaceAllString(header.Get("RateLimit"), "")); match != nil {
		seconds, _ := readNumber(match[1])
		return seconds, "RateLimit"
	}
	for _, name := range []string{"RateLimit-Reset", "X-RateLimit-Reset"} {
		const unixTimes = 1e9 // some servers, such as GitHub, give the time in place of the wait
		seconds, ok := readNumber(header.Get(name))
		if ok && seconds < unixTimes {
			return seconds, name
		}
		if ok && noDate == nil && seconds < 10*unixTimes {
			return max(0, seconds-float64(now.Unix())), name
		}
	}
	return 0, ""
}

var untilMore = regexp.MustCompile(`\b(?:t|reset)=(\d{1,9})\b`)

// A retryClaim is how long a rejection said to wait, beside how long it really took until a request was admitted.
type retryClaim struct {
	Header   string       `json:"header"`
	Seconds  float64      `json:"seconds"`
	Measured probe.Bounds `json:"measuredRange"`

	measured fit.Range
}

// claims are what the server's headers say of its limit.
type claims struct {
	Quotas []quota     `json:"quotas,omitempty"`
	Retry  *retryClaim `json:"retryAfter,omitempty"`
}

func readClaims(replies []live.Reply) (c claims) {
	for i, r := range replies {
		if c.Quotas == nil {
			c.Quotas = readQuotas(r.Header)
		}
		if c.Retry != nil || !probe.Rejected(r) {
			continue
		}
		if seconds, name := readWait(r.Header); name != "" {
			measured := probe.Round(waitAfter(r, replies[i+1:]))
			c.Retry = &retryClaim{name, seconds, probe.BoundsOf(measured), measured}
		}
	}
	return c
}

// waitAfter returns how long after a rejection the server would first have admitted a request.
func waitAfter(rejection live.Reply, later []live.Reply) fit.Range {
	var stillRejected time.Duration
	for _, r := range later {
		if r.Sent < rejection.Answered { // in the same batch
			continue
		}
		if !probe.Rejected(r) {
			return fit.Range{Min: stillRejected.Seconds(), Max: (r.Answered - rejection.Sent).Seconds()}
		}
		stillRejected = r.Sent - rejection.Answered
	}
	return fit.Range{Min: stillRejected.Seconds(), Max: math.Inf(1)}
}
