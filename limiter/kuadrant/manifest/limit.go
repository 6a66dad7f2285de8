package manifest

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/yamlnode"
	"github.com/ratelab/ratelab/limiter/kuadrant/counter"
	"github.com/ratelab/ratelab/limiter/kuadrant/policy"
)

func (r *reader) limit(f yamlnode.Entry, p *policy.Policy) *policy.Limit {
	l := &policy.Limit{Position: r.at(f.Key), Policy: p, Key: f.Key.Value}
	keys := []string{"rates", "when", "counters"}
	if p.Kind == policy.TokenKind {
		keys = append(keys, "reservation")
	}
	what := fmt.Sprintf("the limit %q", l.Key)
	problems := len(r.diagnostics)
	o, ok := r.mapping(f.Value, what, keys...)
	if !ok {
		return l
	}
	entries := r.list(o.Get("rates"))
	if len(entries) == 0 && len(r.diagnostics) == problems {
		r.warn(f.Key, ruleNoRates, what+" has no rates, so it restricts nothing",
			"add `rates: [{limit: 100, window: 1m}]`, unless it is meant to cancel a default of that name")
	}
	for i, node := range entries {
		r.rate(node, i, l)
	}
	l.When = r.predicates(o.Get("when"), p.Kind)
	for _, node := range r.texts(o.Get("counters"), "a counter", "expression", "auth.identity.userid") {
		r.counter(node, l)
	}
	if f := o.Get("reservation"); f.IsSet() && p.Kind == policy.TokenKind {
		r.reservation(f.Value)
	}
	return l
}

func (r *reader) rate(node *yaml.Node, entry int, l *policy.Limit) {
	o, ok := r.mapping(node, "a rate", "limit", "window")
	if !ok {
		return
	}
	var allowance int64
	number, allowanceOK := r.required(o, "the rate", "limit", "100")
	if allowanceOK {
		allowance, allowanceOK = r.allowance(number)
	}
	length, lengthOK := r.window(o)
	if !allowanceOK || !lengthOK {
		return
	}
	window := o.Get("window").Value
	if i := slices.IndexFunc(l.Rates,
		func(earlier policy.ListedRate) bool { return earlier.Length == length }); i >= 0 {
		first := l.Rates[i]
		r.warn(window, ruleSameWindow,
			fmt.Sprintf("two rates of the limit %q have one window: Limitador keeps the first, %d per %s, and "+
				"ignores this one, %d per %s",
				l.Key, first.Limit, first.Window, allowance, window.Value),
			"remove one of the two, or give it another window")
		return
	}
	rate := counter.Rate{Limit: allowance, Window: window.Value, Length: length}
	l.Rates = append(l.Rates, policy.ListedRate{Rate: rate, Entry: entry})
}

func (r *reader) allowance(f yamlnode.Entry) (int64, bool) {
	// 1e6 reaches the API server as an integer, whereas 1.5 does not.
	var exact int64
	var rough float64
	if f.Value.Decode(&rough) != nil || rough != math.Trunc(rough) || f.Value.Decode(&exact) != nil ||
		(rough < 0) != (exact < 0) {
		r.refuse(f.Value, ruleField,
			f.Key.Value+" must be a whole number that fits 64 bits, so the cluster will refuse "+
				"this policy", "write plain digits, with no quotes, commas or unit: 50000")
		return 0, false
	}
	if exact < 0 {
		r.warn(f.Value, ruleNegativeLimit,
			fmt.Sprintf("a limit of %d acts as 0, so it rejects every request that it applies to", exact),
			"remove the rate to allow everything, or write 0 to reject everything")
	}
	return max(0, exact), true
}

var windowPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([0-9]{1,5}(h|m|s|ms)){1,4}$`) })

// window returns the length that takes effect, which is whole seconds.
func (r *reader) window(o yamlnode.Mapping) (time.Duration, bool) {
	f, ok := r.required(o, "the rate", "window", "1m")
	if !ok {
		return 0, false
	}
	text := f.Value.Value
	written, err := time.ParseDuration(text)
	if err != nil || !windowPattern().MatchString(text) {
		r.refuse(f.Value, ruleWindow,
			fmt.Sprintf("the cluster will refuse the window %q: it takes whole numbers of up to five digits, each "+
				"followed by h, m, s or ms", text), suggestWindow(text))
		return 0, false
	}
	length := written.Truncate(time.Second)
	switch {
	case length == 0:
		r.warn(f.Value, ruleShortWindow, fmt.Sprintf("the window %s is under a second and is cut down to 0s, so this "+
			"rate never rejects anything unless its limit is 0", text),
			"use a window of 1s or more, and scale the limit to match")
	case length != written:
		r.warn(f.Value, ruleTruncatedWindow, fmt.Sprintf("the window %s is cut down to %s, so this rate allows more "+
			"than it says", text, spellWindow(length)),
			"use whole seconds, and scale the limit to match")
	}
	return length, true
}

var windowUnits = map[string]time.Duration{
	"ms": time.Millisecond, "": time.Second, "s": time.Second, "sec": time.Second, "second": time.Second,
	"m": time.Minute, "min": time.Minute, "minute": time.Minute, "h": time.Hour, "hr": time.Hour, "hour": time.Hour,
	"d": 24 * time.Hour, "day": 24 * time.Hour, "w": 7 * 24 * time.Hour, "week": 7 * 24 * time.Hour,
}

// suggestWindow respells what a user meant in the units that the cluster takes.
func suggestWindow(text string) string {
	const unclear = "write a window such as 30s, 1m30s or 24h"
	spelled := strings.ToLower(text)
	if strings.HasSuffix(text, "M") || strings.HasPrefix(text, "-") { // minutes or months
		return unclear
	}
	var total float64
	for _, part := range regexp.MustCompile(`([0-9.]+) *([a-z]*)`).FindAllStringSubmatch(spelled, -1) {
		number, err := strconv.ParseFloat(part[1], 64)
		unit := cmp.Or(windowUnits[part[2]], windowUnits[strings.TrimSuffix(part[2], "s")])
		if err != nil || unit == 0 {
			return unclear
		}
		total += number * float64(unit)
	}
	if total < float64(time.Second) || total > float64(99999*time.Hour) {
		return unclear
	}
	return "write " + spellWindow(time.Duration(total).Truncate(time.Second))
}

func spellWindow(length time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m", "h0m", "h").Replace(length.String())
}

// texts returns the strings of a list whose entries each hold one field.
func (r *reader) texts(f yamlnode.Entry, what, name, example string) []*yaml.Node {
	var nodes []*yaml.Node
	for _, entry := range r.list(f) {
		if o, ok := r.mapping(entry, what, name); ok {
			if node, ok := r.text(o, what, name, example); ok {
				nodes = append(nodes, node)
			}
		}
	}
	return nodes
}

func (r *reader) reservation(node *yaml.Node) {
	o, _ := r.mapping(node, "reservation", "amount", "ttl")
	if amount := o.Get("amount"); amount.IsSet() && strings.TrimSpace(amount.Value.Value) != "0" {
		r.refuse(amount.Value, ruleNotModelled,
			"ratelab does not model a reservation amount other than 0, which holds tokens while a request is in flight",
			"remove reservation, or set its amount to 0, to see what the limit does without it")
	}
}
