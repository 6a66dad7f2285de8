package sweep

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/ratelab/ratelab/internal/decimal"
)

// MaxPoints is the stated limit on a sweep's grid.
const MaxPoints = 100_000

var errTooManyPoints = errors.New("that is past the limit of 100,000 sweep points\n  fix: use longer steps")

// An Axis is one variable of a sweep, with its values in the order given.
type Axis struct {
	Name   string    `json:"name"`
	Values []float64 `json:"values"`
	// Limit is set for a number of the config, such as Server.qps. Any other variable changes the traffic.
	Limit bool `json:"-"`
}

// ParseAxes reads variables, each NAME=FROM:TO:STEP or NAME=A,B,C. A range
// includes its end, and its step is 1 unless given.
func ParseAxes(texts []string) ([]Axis, error) {
	axes := make([]Axis, len(texts))
	for i, text := range texts {
		var err error
		axes[i], err = parseAxis(text)
		if err != nil {
			return nil, err
		}
	}
	return axes, grid(axes).check()
}

func parseAxis(text string) (Axis, error) {
	name, list, _ := strings.Cut(text, "=")
	a := Axis{Name: strings.TrimSpace(name)}
	if a.Name == "" || strings.TrimSpace(list) == "" {
		return a, fmt.Errorf("--vary %q needs a name and values\n"+
			"  fix: give a range, like Server.qps=1000:8000:1000, or a list, like scale=1,2,5", text)
	}
	seen := map[float64]bool{}
	for item := range strings.SplitSeq(list, ",") {
		values, err := parseRange(item)
		for _, value := range values {
			if !seen[value] {
				seen[value], a.Values = true, append(a.Values, value)
			}
		}
		if len(a.Values) > MaxPoints {
			err = errTooManyPoints
		}
		if err != nil {
			return a, fmt.Errorf("--vary %s: %w", a.Name, err)
		}
	}
	return a, nil
}

// parseRange counts in fractions, since three steps of 0.1 are not 0.3 in floats.
func parseRange(text string) ([]float64, error) {
	parts := strings.Split(text, ":")
	if len(parts) > 3 {
		return nil, fmt.Errorf("%q is not FROM:TO:STEP", text)
	}
	numbers := []*big.Rat{nil, nil, big.NewRat(1, 1)}
	for i, part := range parts {
		value, err := parseValue(strings.TrimSpace(part))
		if err != nil {
			return nil, err
		}
		numbers[i] = decimal.Exact(value)
		if len(parts) == 1 {
			return []float64{value}, nil
		}
	}
	at, end, step := numbers[0], numbers[1], numbers[2]
	if step.Sign() <= 0 || at.Cmp(end) > 0 {
		return nil, fmt.Errorf("the range %q never reaches its end\n"+
			"  fix: write FROM:TO:STEP, from low to high, with a step above 0", text)
	}
	if steps := new(big.Rat).Sub(end, at); steps.Quo(steps, step).Cmp(big.NewRat(MaxPoints, 1)) > 0 {
		return nil, errTooManyPoints
	}
	var values []float64
	for ; at.Cmp(end) < 0; at.Add(at, step) {
		value, _ := at.Float64()
		values = append(values, value)
	}
	last, _ := end.Float64()
	return append(values, last), nil
}

func parseValue(text string) (float64, error) {
	value, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil || math.IsNaN(value):
		return 0, fmt.Errorf("%q is not a number", text)
	case math.Abs(value) >= 1<<53:
		return 0, fmt.Errorf("%s is too large to keep exactly", text)
	case len(text) == 3 && text[0] == '0' && !strings.Contains(text, "."):
		return 0, fmt.Errorf("%q looks like the end of a number with a thousands separator\n"+
			"  fix: write 1000, not 1,000; commas separate values", text)
	}
	return value, nil
}

// CheckWhole refuses an axis that has a fraction.
func (a Axis) CheckWhole() error {
	for _, value := range a.Values {
		if value != math.Trunc(value) {
			return fmt.Errorf("--vary %s takes whole numbers, not %v", a.Name, value)
		}
	}
	return nil
}

// varies reports whether the axis is a number of the named limit.
func (a Axis) varies(limit string) bool {
	return strings.HasPrefix(strings.ToLower(a.Name), strings.ToLower(limit)+".")
}

// Describe writes those of the axes that have a value, as "scale=2, Server.qps=500".
func Describe(axes []Axis, values map[string]float64) string {
	var parts []string
	for _, a := range axes {
		if value, set := values[a.Name]; set {
			parts = append(parts, a.Name+"="+strconv.FormatFloat(value, 'f', -1, 64))
		}
	}
	return strings.Join(parts, ", ")
}
