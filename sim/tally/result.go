package tally

import (
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/compare"
)

// A Result is what one config did to one traffic. Its JSON is the product's contract.
type Result struct {
	Config  string `json:"config"` // empty when the counts are the observed ones
	Traffic string `json:"traffic"`
	Basis   Basis  `json:"basis,omitempty"`

	// RejectedByFairness is Traffic's. These rejections are in none of the other counts.
	RejectedByFairness int64 `json:"rejectedByFairness,omitempty"`

	Events     int64 `json:"events"` // admitted and rejected: those that reach the limiter
	Admitted   int64 `json:"admitted"`
	Rejected   int64 `json:"rejected"`
	Collateral int64 `json:"collateral"` // rejected, though not noisy
	Exempt     int64 `json:"exempt"`
	Noisy      int64 `json:"noisy"`

	// RejectedRange is the least and the most at the kind's DurationFactors. Only a recording has one.
	RejectedRange *[2]int64 `json:"rejectedRange,omitempty"`

	Baseline bool    `json:"baseline,omitzero"` // the others are compared with it, and no check applies to it
	Change   *Change `json:"change,omitempty"`  // from the baseline

	Tokens    *Tokens `json:"tokens,omitempty"`
	DutyCycle float64 `json:"dutyCycle,omitempty"` // the share of the time that outages cover
	Replicas  int     `json:"replicas"`
	Estimate  bool    `json:"estimate,omitempty"` // arrival times were inferred

	Limits []LimitResult `json:"limits"`
	// Limits that the traffic holds too little to replay.
	SkippedLimits []string            `json:"leftOut,omitempty"`
	Streams       []StreamResult      `json:"streams"`
	Comparison    *compare.Comparison `json:"recorded,omitempty"`
	Notes         []string            `json:"notes,omitempty"` // how the input was read
	Findings      []limiter.Finding   `json:"findings"`
	Expectations  []Expectation       `json:"expectations"`
	// What the scenario wants, and was not checked.
	SkippedExpectations []string `json:"skippedExpectations,omitempty"`
	Timeline            Timeline `json:"timeline"`

	Kind      *limiter.Kind  `json:"-"`
	Requests  bool           `json:"-"` // the events were sent as plain HTTP requests
	Faults    limiter.Faults `json:"-"`
	KeyDetail *KeyDetail     `json:"-"` // set only on request, as it may cost another pass

	bySender senderCounts // only if its Candidate asks
	attempts *sim.Traffic // what the traffic's clients sent under this config; nil if it has none
	followed []*KeyDetail // until AddKeyDetail has chosen one
}

// A Basis says where a result's verdicts come from. It is empty if there are none.
type Basis string

// The bases.
const (
	Observed  Basis = "observed"
	Predicted Basis = "predicted"
)

// The rules of the findings that change how all the rest is to be read, so that a report leads with them.
const (
	FairnessRule = "rejected-by-fairness"
	SkippedRule  = "expectations-skipped"
)

// Profile reports whether the result describes the traffic alone, with no config.
func (r *Result) Profile() bool { return r.Config == "" }

// HasDetails reports whether the result's kind of limiter lays out its own tables.
func (r *Result) HasDetails() bool { return len(r.Limits) > 0 && r.Limits[0].Details != nil }

// Noun is what the result's kind of limiter calls an event.
func (r *Result) Noun() string {
	if r.Requests || r.Tokens != nil {
		return "request"
	}
	return r.Kind.Noun
}

// A LimitResult counts every event that the limit rejected, whatever the others said.
type LimitResult struct {
	Name       string `json:"name"`
	Terms      string `json:"terms,omitempty"`
	Events     int64  `json:"events"`   // those that it applies to
	Admitted   int64  `json:"admitted"` // of those, the ones that no limit rejected
	Rejected   int64  `json:"rejected"`
	Collateral int64  `json:"collateral"`
	// Admitted but not counted: in an outage, by a failed expression, or with no usage.
	Unmetered int64        `json:"unmetered"`
	First     *sim.Seconds `json:"firstRejection,omitempty"`
	Keys      int          `json:"keys"`
	Tokens    *Tokens      `json:"tokens,omitempty"`
	DutyCycle float64      `json:"dutyCycle,omitempty"`
	Worst     *Worst       `json:"worstWindow,omitempty"`
	Top       []Key        `json:"top"` // most rejected first, then busiest
	Busiest   []Key        `json:"busiest"`
	MostLost  []Key        `json:"mostLost"` // the keys that lost the most, to any limit

	// Numbers are the ones that the limit's kind adds. In JSON they stand beside the other fields.
	Numbers      []limiter.Number `json:"-"`
	NumberValues map[string]int64 `json:",inline"`

	// DrainedByFlood is set if quiet events lost to this limit because rejected events had spent its tokens.
	DrainedByFlood bool `json:"-"`

	Details *limiter.Details `json:"details,omitempty"`

	Limit limiter.Limit `json:"-"`
}

// A Key is one bucket or counter.
type Key struct {
	Key      string `json:"key"`
	Events   int64  `json:"events"`
	Rejected int64  `json:"rejected"` // by this limit
	Lost     int64  `json:"lost"`     // rejected by any limit

	id int32
}

// Worst is the fixed window whose spend was the highest multiple of its limit.
type Worst struct {
	Key      string      `json:"key"`
	Start    sim.Seconds `json:"start"`
	Window   string      `json:"window"`
	Spent    int64       `json:"spent"`
	Limit    int64       `json:"limit"`
	Multiple float64     `json:"multiple"`

	id int32
}

// Tokens counts the usage that admitted requests reported.
type Tokens struct {
	Admitted  int64 `json:"admitted"`  // the total
	Unmetered int64 `json:"unmetered"` // passed uncounted
	Excess    int64 `json:"excess"`    // passed beyond the same traffic with no outage
}

// A StreamResult counts one stream's events.
type StreamResult struct {
	Name       string  `json:"name"`
	Events     int64   `json:"events"`
	Rejected   int64   `json:"rejected"`
	Collateral int64   `json:"collateral"`
	Noisy      int64   `json:"noisy"`
	Exempt     int64   `json:"exempt"`
	Tokens     *Tokens `json:"tokens,omitempty"`
	DutyCycle  float64 `json:"dutyCycle,omitempty"`

	Client *ClientResult `json:"client,omitempty"` // with one, the counts above are of attempts
}

// An Expectation is the outcome of one of a scenario's checks.
type Expectation struct {
	Want string `json:"want"`
	Got  string `json:"got"`
	Met  bool   `json:"met"`
}
