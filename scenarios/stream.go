package scenarios

import (
	"math"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/yamlnode"
	"github.com/ratelab/ratelab/limiter"
)

func (d *decoder) stream(node *yaml.Node) Stream {
	s := Stream{
		Position: d.position(node), Stop: limiter.Forever, Arrival: Poisson, Batch: 1, Senders: 1, Pick: Uniform,
	}
	errors := len(d.errors)
	set := d.object(node, "a stream", fields{
		"name":       func(n *yaml.Node) { s.Name = d.text(n) },
		"noisy":      func(n *yaml.Node) { s.Noisy = d.flag(n) },
		"start":      func(n *yaml.Node) { s.Start = d.duration(n) },
		"stop":       func(n *yaml.Node) { s.Stop = d.duration(n) },
		"match":      func(n *yaml.Node) { s.Match = d.textMap(n, "match") },
		"rate":       func(n *yaml.Node) { s.Rate = d.ramp(n) },
		"arrival":    func(n *yaml.Node) { s.Arrival = choice(d, n, Poisson, Even) },
		"batch":      func(n *yaml.Node) { s.Batch = d.count(n, 1) },
		"count":      func(n *yaml.Node) { s.Count = d.count(n, 1) },
		"senders":    func(n *yaml.Node) { s.Senders = d.count(n, 1) },
		"pick":       func(n *yaml.Node) { s.Pick = choice(d, n, Uniform, RoundRobin, Zipf) },
		"attributes": func(n *yaml.Node) { s.Attributes = d.attributes(n) },
		"tokens":     func(n *yaml.Node) { s.Tokens = d.spread(n, d.tokens) },
		"client": func(n *yaml.Node) {
			s.Client = d.client(n)
			s.Direct = s.Client == nil
		},
		"workers": func(n *yaml.Node) { s.Workers = d.count(n, 1) },
		"latency": func(n *yaml.Node) {
			s.Latency = d.spread(n, func(n *yaml.Node) float64 { return float64(d.duration(n)) })
		},
	}, "name")
	switch {
	case len(d.errors) > errors:
	case s.Name == "":
		d.fail(set["name"], "bad-value", "a stream's name cannot be empty", "give it one")
	case s.Stop <= s.Start:
		d.fail(set["stop"], "bad-value", "stop must come after start", "both count from the scenario's start")
	case s.Match != nil:
		d.forbid(set, "beside match, which names recorded events",
			"rate", "arrival", "batch", "count", "senders", "pick", "attributes", "tokens", "latency",
			"client", "workers")
	case s.Workers > 0:
		d.checkWorkers(&s, set)
	default:
		d.require(node, "the stream", set, "rate")
	}
	return s
}

func (d *decoder) checkWorkers(s *Stream, set given) {
	d.forbid(set, "beside workers, which send as fast as they are answered", "rate", "arrival", "batch")
	switch {
	case s.Client != nil && s.Client.Recorder:
		d.fail(set["workers"], "conflicting-key",
			"workers wait for each answer, but a recorder never makes its caller wait",
			"give the stream a rate, or use client: client-go")
	case s.Latency == nil || s.Latency.Median == 0:
		d.fail(set["workers"], "missing-key", "workers need a latency above 0, since it sets their pace",
			"add how long a request takes, such as latency: 200ms")
	}
}

func (d *decoder) ramp(node *yaml.Node) []RatePoint {
	const fix = "write it like 200/s, 30/m or 5/h"
	if node.Kind != yaml.SequenceNode {
		return []RatePoint{{PerSecond: parsed(d, node, ParseRate, fix)}}
	}
	var previous RatePoint
	points := list(d, node, "a ramp", func(item *yaml.Node) (point RatePoint) {
		set := d.object(item, "a ramp's point", fields{
			"at":   func(n *yaml.Node) { point.At = d.duration(n) },
			"rate": func(n *yaml.Node) { point.PerSecond = parsed(d, n, ParseRate, fix) },
		}, "at", "rate")
		if set["at"] != nil && point.At < previous.At {
			d.fail(set["at"], "bad-value", "this point comes before the one above it",
				"list a ramp's points in time order")
		}
		previous = point
		return point
	})
	if len(points) == 0 {
		d.fail(node, "bad-value", "the ramp has no points",
			"write it like [{at: 0s, rate: 10/s}, {at: 2m, rate: 500/s}]")
	}
	return points
}

func (d *decoder) attributes(node *yaml.Node) []Attribute {
	var attributes []Attribute
	for _, e := range d.entries(node, "attributes") {
		if yamlnode.IsNull(e.Value) {
			continue
		}
		if e.Value.Kind != yaml.ScalarNode {
			d.text(e.Value) // to report it
			if e.Value.Style != yaml.FlowStyle && len(d.errors) > 0 {
				d.errors[len(d.errors)-1].Fix = "write an attribute's name with dots, as in source.component: kubelet"
			}
			continue
		}
		text := d.expand(e.Value, false)
		if e.Key.Value == limiter.APIAttribute {
			text = d.apiGroup(e.Value, text)
		}
		value, err := parseTemplate(text)
		if err != nil {
			d.fail(e.Value, "bad-value", err.Error(), "braces hold the sender's number: {i}, {i%200} or {i/30}")
		}
		attributes = append(attributes, Attribute{Position: d.position(e.Key), Name: e.Key.Value, Value: value})
	}
	return attributes
}

// apiGroup guards the one attribute whose exact value changes what is limited.
func (d *decoder) apiGroup(node *yaml.Node, text string) string {
	group, _, _ := strings.Cut(text, "/")
	if strings.EqualFold(group, limiter.ExemptAPI) {
		return limiter.ExemptAPI
	}
	if _, likely := diag.Nearest(clip(group), []string{limiter.ExemptAPI}); likely {
		d.fail(node, "bad-value", "there is no API group "+clip(group), "write "+limiter.ExemptAPI+" for exempt events")
	}
	return text
}

func (d *decoder) tokens(node *yaml.Node) float64 {
	n := d.count(node, 0)
	if n > math.MaxInt32 {
		d.fail(node, "bad-value", "a response has at most 2,147,483,647 tokens", "lower it")
	}
	return float64(n)
}

func (d *decoder) spread(node *yaml.Node, value func(*yaml.Node) float64) *Spread {
	if node.Kind != yaml.MappingNode {
		constant := value(node)
		return &Spread{constant, constant}
	}
	s, errors := &Spread{}, len(d.errors)
	d.object(node, "a distribution", fields{
		"median": func(n *yaml.Node) { s.Median = value(n) },
		"p99":    func(n *yaml.Node) { s.P99 = value(n) },
	}, "median", "p99")
	if len(d.errors) == errors && (s.P99 < s.Median || s.Median == 0 && s.P99 > 0) {
		d.fail(node, "bad-value", "a distribution needs a median above 0 and a p99 that is no lower",
			"write it like {median: 400, p99: 4000}")
	}
	return s
}
