package sweep

import (
	"fmt"
	"strings"
)

// A grid numbers the points of some axes, the last axis fastest.
type grid []Axis

func (g grid) check() error {
	size := 1
	for i, a := range g {
		size *= len(a.Values)
		if size > MaxPoints {
			return fmt.Errorf("--vary %s: with the other variables, %w", a.Name, errTooManyPoints)
		}
		for _, earlier := range g[:i] {
			if earlier.Name == a.Name || a.Limit && strings.EqualFold(earlier.Name, a.Name) {
				return fmt.Errorf("--vary names %s twice\n  fix: give all its values in one list", a.Name)
			}
		}
	}
	return nil
}

// offsets lists every combination of the chosen axes' values, each as what it adds to a point's number.
func (g grid) offsets(chosen func(Axis) bool) []int {
	offsets := []int{0}
	for axis, a := range g {
		if !chosen(a) {
			continue
		}
		wider := make([]int, 0, len(offsets)*len(a.Values))
		for _, offset := range offsets {
			for i := range a.Values {
				wider = append(wider, offset+i*g.stride(axis))
			}
		}
		offsets = wider
	}
	return offsets
}

// stride is how far apart two neighbours along an axis are. Axis -1 gives the whole size.
func (g grid) stride(axis int) int {
	stride := 1
	for _, a := range g[axis+1:] {
		stride *= len(a.Values)
	}
	return stride
}

// values returns the chosen variables at a point.
func (g grid) values(point int, chosen func(Axis) bool) map[string]float64 {
	values := map[string]float64{}
	for axis, a := range g {
		if chosen(a) {
			values[a.Name] = a.Values[point/g.stride(axis)%len(a.Values)]
		}
	}
	return values
}
