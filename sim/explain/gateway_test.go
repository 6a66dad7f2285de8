package explain_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"golang.org/x/time/rate"
)

// gatewayLog returns a CSV trace of requests, which take a second if they are admitted.
func gatewayLog(t *testing.T, writes []write, admits func(write) bool) string {
	lines := []string{"time,user,latency,verdict"}
	for _, w := range writes {
		outcome := "0.001,rejected"
		if admits(w) {
			outcome = "1,admitted"
		}
		lines = append(lines, fmt.Sprintf("%.6f,%s,%s", w.at.Seconds(), w.user, outcome))
	}
	return save(t, "gateway.csv", lines)
}

func buckets(keyOf func(write) string, size func(key string) (rate.Limit, int)) func(write) bool {
	limiters := map[string]*rate.Limiter{}
	return func(w write) bool {
		key := keyOf(w)
		if limiters[key] == nil {
			limiters[key] = rate.NewLimiter(size(key))
		}
		return limiters[key].AllowN(epoch.Add(w.at), 1)
	}
}

func byUser(w write) string { return w.user }

func shared(write) string { return "" }

func TestASharedBucketAtAGateway(t *testing.T) {
	a := explained(t, gatewayLog(t, flood(), buckets(shared, func(string) (rate.Limit, int) { return 32.5, 50 })))
	l := a.Limits[0]
	if l.Type != "bucket" || l.KeyedBy != "" || !l.RateRange.holds(32.5) || !l.CapacityRange.holds(50) ||
		math.Abs(l.Rate-32.5) > 0.5 || math.Abs(l.Capacity-50) > 2 {
		t.Errorf("%+v", l)
	}
	if in := a.Incidents[0]; in.Culprit.User != "runner" || len(in.Victims) != 2 || in.AfterChange.VictimsRejected > 0 {
		t.Errorf("%+v", in)
	}
	a.says(t, "add one for each user")
}

func TestAWindowForEachUser(t *testing.T) {
	for opens, closing := range map[string]func(time.Duration) time.Duration{
		"request": func(at time.Duration) time.Duration { return at + 5*time.Second },
		"clock":   func(at time.Duration) time.Duration { return at.Truncate(5*time.Second) + 5*time.Second },
	} {
		closes, used := map[string]time.Duration{}, map[string]int{}
		writes := merged(poisson("", "ada", 12, 7, 60), poisson("", "bob", 20, 23.5, 40), poisson("", "eve", 1, 0, 60))
		a := explained(t, gatewayLog(t, writes, func(w write) bool {
			if w.at >= closes[w.user] {
				closes[w.user], used[w.user] = closing(w.at), 0
			}
			used[w.user]++
			return used[w.user] <= 20
		}))
		l := a.Limits[0]
		if l.Type != "window" || l.KeyedBy != "user" || l.Opens != opens || l.Capacity != 20 ||
			!l.WindowRange.holds(5) || math.Abs(l.Window-5) > 0.05 {
			t.Errorf("%s: %+v", opens, l)
		}
		if len(a.Incidents) != 2 || a.Incidents[1].Culprit.User != "bob" || len(a.Incidents[1].Victims) > 0 {
			t.Errorf("%s: %+v", opens, a.Incidents)
		}
	}
}

func TestTiersGetALimitEach(t *testing.T) {
	rates := map[string]rate.Limit{"free": 2, "paid": 10}
	writes := merged(poisson("", "free", 20, 20, 50), poisson("", "paid", 30, 20, 50), poisson("", "idle", 1, 0, 50))
	rates["idle"] = 100
	a := explained(t, gatewayLog(t, writes, buckets(byUser, func(key string) (rate.Limit, int) {
		return rates[key],
			10
	})))
	for _, l := range a.Limits {
		if !l.Fits || !l.RateRange.holds(float64(rates[l.Key])) || len(a.Limits) != 2 {
			t.Errorf("%+v", l)
		}
	}
}

func TestNothingFitsRandomRejections(t *testing.T) {
	a := explained(t, gatewayLog(t, poisson("", "ada", 5, 0, 300), func(w write) bool { return w.at%7 > 1 }))
	a.says(t, "no single bucket fits")
	if a.Limits[0].Fits || a.Incidents[0].Culprit != nil {
		t.Errorf("%+v", a)
	}
}

func TestTheSizeOfAResponseIsNoSender(t *testing.T) {
	lines, admits := []string{"time,bytes,verdict"}, buckets(shared, func(string) (rate.Limit, int) { return 10, 21 })
	for _, w := range poisson("", "", 40, 0, 10) {
		outcome := "169,rejected"
		if admits(w) {
			outcome = "43,admitted"
		}
		lines = append(lines, fmt.Sprintf("%.6f,%s", w.at.Seconds(), outcome))
	}
	a := explained(t, save(t, "access.csv", lines))
	if in := a.Incidents[0]; in.Culprit != nil || len(in.Victims) > 0 || !a.Limits[0].RateRange.holds(10) {
		t.Errorf("%+v", a)
	}
}

func TestKeysStayPseudonyms(t *testing.T) {
	const key = "sk-proj-Zx81kQ7vLm2Pq9Rt4Wy6Ab3Cd5Ef0Gh"
	writes := merged(poisson("", key, 150, 10, 20), poisson("", "ada", 5, 0, 30))
	a := explained(t, gatewayLog(t, writes, buckets(shared, func(string) (rate.Limit, int) { return 30, 50 })))
	if culprit := a.Incidents[0].Culprit.User; culprit == "" || strings.Contains(culprit+a.text, key[8:]) {
		t.Errorf("culprit %q in %s", culprit, a.text)
	}
}
