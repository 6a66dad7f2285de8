package sim

import "strings"

// A LimitParting is a limit whose own rejections part over the whole run. The
// totals can hide that, when other limits refuse the same events.
type LimitParting struct {
	Name                string
	Recorded, Predicted int64
}

// LimitPartings holds a prediction for each of the names that a server gives
// its limits against the result of the same events as recorded.
func (r *Result) LimitPartings(recorded *Result, names []string) (partings []LimitParting) {
	for _, name := range names {
		got, _ := recorded.rejectedBy(name)
		least, most := r.rejectedBy(name)
		if counts := (verdictCounts{r.Events, got, min(max(got, least), most)}); counts.part() {
			partings = append(partings, LimitParting{name, counts.recorded, counts.predicted})
		}
	}
	return partings
}

// rejectedBy gives bounds, since a server does not tell Server from Server#2, and both may refuse one event.
func (r *Result) rejectedBy(name string) (least, most int64) {
	for _, l := range r.Limits {
		if plain, _, _ := strings.Cut(l.Name, "#"); plain == name {
			least, most = max(least, l.Rejected), most+l.Rejected
		}
	}
	return least, most
}
