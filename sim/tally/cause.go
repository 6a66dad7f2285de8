package tally

import (
	"cmp"
	"slices"

	"github.com/dustin/go-humanize/english"
)

// HasFlood reports whether some of the traffic is marked noisy, and some is not.
func (r *Result) HasFlood() bool { return r.Noisy > 0 && r.Noisy < r.Events }

// MainLimit returns the limit that cost the most quiet events or, failing that,
// rejected the most. It is nil if nothing was rejected.
func (r *Result) MainLimit() *LimitResult {
	var main *LimitResult
	for i := range r.Limits {
		l := &r.Limits[i]
		if l.Rejected > 0 && (main == nil || cmp.Or(l.Collateral-main.Collateral, l.Rejected-main.Rejected) > 0) {
			main = l
		}
	}
	return main
}

// FloodName says where the noisy traffic is, as in "the flood in ci".
func (r *Result) FloodName() string {
	// A key that alone accounts for most of the flood's rejections must be the flood's.
	for _, l := range r.Limits {
		if len(l.Top) > 0 && l.Top[0].Key != "" && 2*(l.Top[0].Rejected-l.Collateral) > r.Rejected-r.Collateral {
			return "the flood in " + l.Top[0].Key
		}
	}
	var streams []string
	for _, s := range r.Streams {
		if s.Noisy > 0 && s.Noisy == s.Events && s.Name != "flood" {
			streams = append(streams, s.Name)
		}
	}
	if len(streams) == 0 || len(streams) > 3 {
		return "the flood"
	}
	return "the flood (" + english.WordSeries(streams, "and") + ")"
}

// HardestHit returns the keys that lost the most, of the first limit that tells senders apart.
func (r *Result) HardestHit() []Key {
	named := func(k Key) bool { return k.Key != "" }
	for _, l := range r.Limits {
		if slices.ContainsFunc(l.MostLost, named) {
			return l.MostLost
		}
	}
	return nil
}

// WorstWindow returns the limit whose worst window overspent the most, or nil.
func (r *Result) WorstWindow() (worst *LimitResult) {
	for i, l := range r.Limits {
		if l.Worst != nil && (worst == nil || l.Worst.Multiple > worst.Worst.Multiple) {
			worst = &r.Limits[i]
		}
	}
	return worst
}

// GrossOvershoot is the multiple of its limit from which a window's spend is the main finding.
const GrossOvershoot = 1.5
