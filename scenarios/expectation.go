package scenarios

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/decimal"
)

// An Expectation bounds the rejections or the losses of one stream, or of all events.
type Expectation struct {
	Position
	Stream string // empty for all events
	// Lost makes it count the emitted events that were never stored or served, whoever dropped them.
	// Otherwise it counts the rejected ones among those that reach the limiter.
	Lost bool
	// Quiet makes it count only the events that are not marked noisy.
	Quiet    bool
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
	return events > 0 && (e.min == nil || e.min.compare(events, rejected) >= 0) &&
		(e.max == nil || e.max.compare(events, rejected) <= 0)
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
	events := cmp.Or(e.Stream, "all events")
	if e.Quiet {
		events = "events outside any flood"
	}
	return fmt.Sprintf("%s: %s %s", events, strings.Join(bounds, " and "), counted)
}

// expectations reads one item of expect. Its bounds on rejections and its bound on losses are checked apart.
func (d *decoder) expectations(node *yaml.Node) []Expectation {
	rejected, errorsBefore := Expectation{Position: d.position(node)}, len(d.errors)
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
		all = append(all, Expectation{Position: rejected.Position, Stream: rejected.Stream, Lost: true, max: maxLost})
	}
	if len(d.errors) == errorsBefore && all == nil {
		d.fail(node, "missing-key", "the expectation checks nothing", "add maxRejected, minRejected or maxLost")
	}
	return all
}

// MaxCollateral returns the expectation that at most a count, or a share such as 0.1%, of the quiet events is rejected.
func MaxCollateral(text string) (Expectation, error) {
	most, err := parseBound(text, false)
	if err != nil {
		return Expectation{}, fmt.Errorf("%w; %s", err, boundFix)
	}
	return Expectation{Quiet: true, max: most}, nil
}

const boundFix = "write a share with its percent sign, like 0.1%, or a whole count"

func (d *decoder) bound(node *yaml.Node) *bound {
	b, err := parseBound(d.text(node), strings.Contains(node.Value, "${"))
	if err != nil {
		d.fail(node, "bad-value", err.Error(), boundFix)
		return &bound{}
	}
	return b
}

// parseBound rounds a count only if it was computed from params. One that was typed with a fraction may be a share.
func parseBound(text string, computed bool) (*bound, error) {
	number, share := strings.CutSuffix(strings.TrimSpace(text), "%")
	value, err := parseNumber(number)
	switch {
	case err != nil || value < 0 || share && value > 100:
		return nil, errors.New("this is neither a count nor a share from 0% to 100%")
	case share:
		return &bound{text: strings.TrimSpace(number) + "%", value: decimal.Exact(value), share: true}, nil
	case value != math.Trunc(value) && !computed:
		return nil, fmt.Errorf("%s could be a share or a count", clip(number))
	}
	count := math.Round(value)
	return &bound{text: strconv.FormatFloat(count, 'f', 0, 64), value: decimal.Exact(count)}, nil
}
