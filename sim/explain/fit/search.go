package fit

import "math"

// A span is the numbers from low to high. It is empty if low is the greater.
type span struct{ low, high float64 }

func (s span) empty() bool { return s.low > s.high }

func (s span) intersect(other span) span { return span{max(s.low, other.low), min(s.high, other.high)} }

// anyCapacity is what is known of a capacity before any verdict.
var anyCapacity = span{1, math.Inf(1)}

// A search finds the values of one number, a rate or a window's length, for which some capacity fits.
// It halves the span of values, and drops each half in which none can.
type search struct {
	bounds span // the values that a limit can have; one at either end stands for an open end
	whole  bool
	// capacities narrows known to those that may fit with any of the values.
	// It may keep too many, but fewer and fewer as the span shrinks.
	capacities func(values, known span) span
	precision  float64 // a span this narrow, relative to its values, is not halved
	proof      float64 // the precision at which a span that fits shows that a value does
	steps      int     // left before the search settles for wider ranges
}

// A search may pass over the verdicts minSteps times, or more if they are few. That bounds its
// work on input that nearly fits at every value. Verdicts that do fit take far fewer steps.
const minSteps, maxWork = 4000, 4_000_000

// rangePrecision is how near to the last values that fit the ends of a range are found.
const rangePrecision = 1e-4

func (e *Evidence) newSearch(bounds span, whole bool) *search {
	return &search{
		bounds: bounds, whole: whole, precision: rangePrecision,
		proof: min(rangePrecision, 0.1/float64(e.mostAdmitted+1)), steps: max(minSteps,
			maxWork/(e.admitted+e.rejected+1)),
	}
}

// solve runs the search that newSearch makes for some evidence, on a sample first if there is one.
func (e *Evidence) solve(newSearch func(*Evidence) *search, known span) (value, capacity Range, ok bool) {
	s := newSearch(e)
	values := s.bounds
	if part := e.sample(); part != nil {
		value, capacity, ok = newSearch(part).run(values, known)
		if !ok {
			return Range{}, Range{}, false
		}
		values, known = values.intersect(span{value.Min, value.Max}), span{capacity.Min, capacity.Max}
		if values.empty() {
			return Range{}, Range{}, false
		}
	}
	return s.run(values, known)
}

// nearest returns the narrow span of values that fits and is nearest to a target, with its capacities.
func (s *search) nearest(target float64, values, known span) (found, capacities span, ok bool) {
	known = s.capacities(values, known)
	s.steps--
	if known.empty() {
		return span{}, span{}, false
	}
	narrow := values.low == values.high || !s.whole && values.high <= values.low*(1+s.precision)
	if narrow || s.steps <= 0 {
		return values, known, true
	}
	first, second := s.halve(values)
	if target > (first.high+second.low)/2 {
		first, second = second, first
	}
	if found, capacities, ok := s.nearest(target, first, known); ok {
		return found, capacities, true
	}
	return s.nearest(target, second, known)
}

// run returns the ranges of the value and of the capacity, or false if it found nothing that fits.
func (s *search) run(values, known span) (value, capacity Range, ok bool) {
	lowest, _, ok := s.nearest(0, values, known)
	if !ok || s.steps <= 0 {
		return Range{}, Range{}, false
	}
	highest, _, _ := s.nearest(math.Inf(1), span{lowest.low, values.high}, known)
	all := span{lowest.low, max(lowest.high, highest.high)}
	value = Range{Min: all.low, Max: all.high}
	target := (all.low + all.high) / 2
	if all.low == s.bounds.low && !s.whole {
		value.Min = 0
	}
	if all.high == s.bounds.high {
		value.Max, target = math.Inf(1), all.low
	}
	s.precision = s.proof
	best, bestCapacities, ok := s.nearest(target, all, known)
	if !ok {
		return Range{}, Range{}, false
	}
	value.Best = min(max(target, best.low), best.high)
	if s.whole {
		value.Best = math.Round(value.Best)
	}

	capacities := s.allCapacities(all, known, bestCapacities, capacityDepth)
	capacity = Range{Min: capacities.low, Max: capacities.high, Best: bestCapacities.low}
	if !math.IsInf(bestCapacities.high, 1) {
		capacity.Best = math.Floor((bestCapacities.low + bestCapacities.high) / 2)
	}
	return value, capacity, true
}

// capacityDepth is how often the values that fit are halved to tighten the range of capacities.
const capacityDepth = 5

// allCapacities widens found until it holds the capacities of all the values.
func (s *search) allCapacities(values, known, found span, depth int) span {
	known = s.capacities(values, known)
	if known.empty() || known.intersect(found) == known {
		return found
	}
	if depth == 0 || values.high <= values.low*(1+4*rangePrecision) {
		return span{min(found.low, known.low), max(found.high, known.high)}
	}
	first, second := s.halve(values)
	return s.allCapacities(second, known, s.allCapacities(first, known, found, depth-1), depth-1)
}

// halve splits a span at its geometric middle, since its ends may be many powers of ten apart.
func (s *search) halve(values span) (lower, upper span) {
	middle := math.Sqrt(values.low * values.high)
	if s.whole {
		middle = min(math.Floor(middle), values.high-1)
		return span{values.low, middle}, span{middle + 1, values.high}
	}
	return span{values.low, middle}, span{middle, values.high}
}
