package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ratelab/ratelab/limiter/eventlimit/installer"
)

// WithRollout ends a plan's output with the steps that put it in force, if it has any.
// shown is the config that the report shows, which the steps may refer to.
func WithRollout(o Output, rollout *installer.Rollout, shown string) Output {
	if rollout == nil {
		return o
	}
	sections := []Section{{Heading: "How to roll it out", Lines: []string{rollout.Note}}}
	for i, step := range rollout.Steps {
		sections = append(sections,
			Section{Heading: fmt.Sprintf("Step %d. %s", i+1, step.Title), Lines: []string{step.Text}, Code: step.Code})
	}
	o.Document.Sections = slices.Concat(o.Document.Sections, sections)

	type withConfig struct {
		*installer.Rollout
		Config string `json:"config,omitempty"`
	}
	o.JSON = joinObjects(o.JSON, asJSON(map[string]withConfig{"rollout": {rollout, shown}}))
	return o
}

// joinObjects writes the fields of two objects from asJSON as one object. Neither may be empty.
func joinObjects(first, second func(io.Writer) error) func(io.Writer) error {
	return func(w io.Writer) error {
		var a, b strings.Builder
		if err := first(&a); err != nil {
			return err
		}
		if err := second(&b); err != nil {
			return err
		}
		_, err := io.WriteString(w, strings.TrimSuffix(a.String(), "\n}\n")+","+strings.TrimPrefix(b.String(), "{"))
		return err
	}
}
