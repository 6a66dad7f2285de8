package scenarios

import (
	"cmp"
	"fmt"
	"math/big"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/decimal"
)

// An Expectation bounds the rejections or the losses of one stream, or of all events.
type Expectation struct {
	Place
	Stream string // empty for all events
	// Lost makes it count the emitted events that were never stored or served, whoever dropped them.
	// Otherwise it counts the rejected ones among those that reach the limiter.
	Lost     bool
	min, max *bound
}

// A bound is an inclusive count, or a share of the events.
type bound struct {
	text  string
	value *big.Rat
	share bool
}

// compare orders the rejections against the bound, exactly.
func (b *bound) compare(events, rejected int64) int {
	if b.share {
		return big.NewRat(rejected*100, events).Cmp(b.value)
	}
	return big.NewRat(rejected, 1).Cmp(b.value)
}

// Met reports whether the counts keep the expectation. Nothing is kept over no events.
func (e Expectation) Met(events, rejected int64) bool {
	return events > 0 && (e.min == nil || e.min.compare(events, rejected) >= 0) && (e.max == nil || e.max.compare(events, rejected) <= 0)
}

// String says what is wanted.
func (e Expectation) String() string {
	var bounds []string
	if e.min != nil {
		bounds = append(bounds, "at least "+e.min.text)
	}
	if e.max != nil {
		bounds = append(bounds, "at most "+e.max.text)
	}
	if len(bounds) == 2 && e.min.text == e.max.text {
		bounds = []string{"exactly " + e.min.text}
	}
	counted := "rejected"
	if e.Lost {
		counted = "lost"
	}
	return fmt.Sprintf("%s: %s %s", cmp.Or(e.Stream, "all events"), strings.Join(bounds, " and "), counted)
}

// expectations reads one item of expect. Its bounds on rejections and its bound on losses are checked apart.
func (d *decoder) expectations(node *yaml.Node) []Expectation {
	rejected, errors := Expectation{Place: d.place(node)}, len(d.errors)
	var maxLost *bound
	d.object(node, "an expectation", fields{
		"stream":      func(n *yaml.Node) { rejected.Stream = d.text(n) },
		"minRejected": func(n *yaml.Node) { rejected.min = d.bound(n) },
		"maxRejected": func(n *yaml.Node) { rejected.max = d.bound(n) },
		"maxLost":     func(n *yaml.Node) { maxLost = d.bound(n) },
	})
	var all []Expectation
	if rejected.min != nil || rejected.max != nil {
		all = append(all, rejected)
	}
	if maxLost != nil {
		all = append(all, Expectation{Place: rejected.Place, Stream: rejected.Stream, Lost: true, max: maxLost})
	}
	if len(d.errors) == errors && all == nil {
		d.fail(node, "missing-key", "the expectation checks nothing", "add maxRejected, minRejected or maxLost")
	}
	return all
}

func (d *decoder) bound(node *yaml.Node) *bound {
	const fix = "write a share with its percent sign, like 0.1%, or a whole count"
	number, share := strings.CutSuffix(strings.TrimSpace(d.text(node)), "%")
	value, err := parseNumber(number)
	switch {
	case err != nil || value < 0 || share && value > 100:
		d.fail(node, "bad-value", "this is neither a count nor a share from 0% to 100%", fix)
	case share:
		return &bound{text: strings.TrimSpace(number) + "%", value: decimal.Exact(value), share: true}
	case !decimal.Exact(value).IsInt() && !strings.Contains(node.Value, "${"):
		d.fail(node, "bad-value", fmt.Sprintf("%s could be a share or a count", clip(number)), fix)
	}
	count := d.count(node, 0)
	return &bound{text: fmt.Sprint(count), value: big.NewRat(count, 1)}
}
