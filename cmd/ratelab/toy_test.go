package main

import (
	"fmt"
	"strconv"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/bitset"
	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/yamlnode"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/config"
	"github.com/ratelab/ratelab/limiter/source"
)

// mainWithToy is ratelab with one more line in its list of kinds. The toy
// limiter gives each guest so many tickets, and never any more.
func mainWithToy() {
	config.Kinds = append(config.Kinds, config.Kind{Kind: toyKind, Reader: toyReader})
	main()
}

var toyKind = &limiter.Kind{
	Name: "Turnstile", Noun: "visit", Metric: "turnstile_rejections_total",
	Attributes: []string{"guest"}, CanRead: turnstile(0).Reads,
}

var toyReader = &source.Reader{
	Contents: "turnstiles", Rules: []string{"tickets-positive"}, Keywords: []string{"turnstile"},
	Recognizes: func(n *yaml.Node) bool { return yamlnode.TextAt(n, "kind") == "Turnstile" },
	Read: func(in source.Input) ([]*source.Set, error) {
		set, document := in.NewSet(), in.Documents[0]
		if tickets, _ := strconv.ParseInt(yamlnode.TextAt(document.Node, "tickets"), 10, 64); tickets > 0 {
			set.Policy = turnstile(tickets)
		} else {
			set.Diagnostics = diag.List{{
				File: document.File, Line: document.Node.Line, Severity: diag.Error, Rule: "tickets-positive",
				Message: "nobody could get in", Fix: "set tickets to 1 or more",
			}}
		}
		return []*source.Set{set}, nil
	},
}

// A turnstile is a limiter.Policy: the tickets that each guest has.
type turnstile int64

func (turnstile) Kind() *limiter.Kind         { return toyKind }
func (turnstile) Summary() []string           { return []string{"Tickets never come back."} }
func (turnstile) Reads(attribute string) bool { return attribute == "guest" }
func (turnstile) Attributes() []string        { return []string{"guest"} }

func (t turnstile) Settings() []limiter.Setting {
	return []limiter.Setting{{
		Name: "door", Terms: fmt.Sprint(int64(t), " tickets"), Variables: []string{"door.tickets"},
		JSON: limiter.MustJSON(map[string]int64{"tickets": int64(t)}),
	}}
}

func (turnstile) With(path string, value int64) (limiter.Policy, error) {
	if path != "door.tickets" {
		return nil, fmt.Errorf("a turnstile has no %s", path)
	}
	return turnstile(value), nil
}

func (t turnstile) Bind(senders *limiter.Senders) (*limiter.Binding, error) {
	keys := senders.KeysBy("guest")
	limits := []limiter.Limit{{Setting: t.Settings()[0], Keys: keys, Capacity: float64(t)}}
	newGroup := func(replicas int) limiter.Group {
		g := &turnstileGroup{tickets: int64(t), keyOf: keys.Of}
		for range replicas {
			g.used = append(g.used, make([]int64, len(keys.Names)))
		}
		return g
	}
	groups := []limiter.GroupSpec{{ID: fmt.Sprint(int64(t)), Limits: limits, New: newGroup}}
	return &limiter.Binding{Kind: toyKind, Limits: limits, Groups: groups}, nil
}

type turnstileGroup struct {
	tickets int64
	keyOf   []int32
	used    [][]int64 // by replica and key
	off     bool
	sold    int64
}

func (g *turnstileGroup) Decide(events []limiter.Event, first int, rejected []bitset.Bits) {
	for i := first; i < len(events) && !g.off; i++ {
		switch used := &g.used[events[i].Replica][g.keyOf[events[i].Sender]]; {
		case !events[i].Reaches():
		case *used < g.tickets:
			*used++
			g.sold++
		default:
			rejected[0].Set(i)
		}
	}
}

func (g *turnstileGroup) Enforce(_ int, on bool)                { g.off = !on }
func (g *turnstileGroup) Reset(_ time.Duration, _, replica int) { clear(g.used[replica]) }
func (g *turnstileGroup) ClearStats()                           { g.sold = 0 }

func (g *turnstileGroup) Remaining(_ time.Duration, _, replica int, key int32) float64 {
	return float64(g.tickets - g.used[replica][key])
}

func (g *turnstileGroup) Stats() []limiter.Stats {
	return []limiter.Stats{{Numbers: []limiter.Number{{Key: "ticketsUsed", Heading: "tickets used", Value: g.sold}}}}
}
