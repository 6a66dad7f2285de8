// Package apf describes Kubernetes' API Priority and Fairness to the rest of ratelab.
package apf

import (
	"slices"

	"github.com/ratelab/ratelab/limiter"
)

// Kind describes API Priority and Fairness.
var Kind = &limiter.Kind{
	Name:   "API Priority and Fairness",
	Noun:   "request",
	Metric: "apiserver_flowcontrol_rejected_requests_total",
	Advice: "give the flows that demand the most seats a level of their own, or raise the level's shares; " +
		"--baseline shows who gains and loses by a change",

	CanRead:    canRead,
	Identifies: func(attribute string) bool { return attribute == "user" },
	Variables:  []string{seatsVariable},

	AllRequests: allRequests,

	// Between recordings of the same traffic, durations differed by up to about this much.
	DurationFactors: []float64{0.8, 1.25},
}

func canRead(attribute string) bool { return slices.Contains(Attributes(), attribute) }
