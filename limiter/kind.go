package limiter

// A Kind is all that the rest of ratelab knows about one type of limiter.
type Kind struct {
	Name   string // as its own documentation spells it
	Noun   string // what it calls the things that it limits, such as "event"
	Metric string // counts its rejections in production, to alert on

	// Advice completes a sentence on how to find better limits. It may be empty.
	Advice string
	// Limits lists the names that its limits have, if they are fixed.
	Limits []string

	// Attributes lists those that any limit of this kind may read, as far as they have fixed names.
	Attributes []string
	// Keys groups those attributes by the key that they make up together.
	Keys [][]string
	// CanRead reports whether any limit of this kind could read an attribute.
	CanRead func(attribute string) bool
	// Identifies reports whether an attribute says who sent an event, as a user or a namespace does. It may be nil.
	Identifies func(attribute string) bool
	// Variables lists the paths that Policy.With may take, as far as they have fixed names.
	Variables []string

	// With no limits given, a report lists the busiest keys of each of the Views.
	// Only a view's name and keys are set. Both functions may be nil.
	Views     func(*Senders) []Limit
	ViewsRead func(attribute string) bool

	// AllRequests is nil for a kind that sees only an audit log's writes to events.
	AllRequests *AllRequests
	// DurationFactors is set if verdicts depend on how long requests take, which changes with the load. A recording
	// is then also replayed with its latencies scaled by each factor, and its verdicts prove nothing about a config.
	DurationFactors []float64

	// Exemption says why events that are marked Exempt never reach this kind of
	// limiter. If it is empty, they are decided like any others.
	Exemption string
	// RejectedBy returns the limits that the message of a real server's 429 names,
	// or none if the message is not this kind's. It may be nil.
	RejectedBy func(message string) []string
	// Changes says, with a clause for each difference, how two policies of this kind differ. It may be nil.
	Changes func(before, after Policy) []string
}

// HasExemption reports whether the kind passes over events that are marked Exempt.
func (k *Kind) HasExemption() bool { return k.Exemption != "" }

// IsIdentity asks Identifies, if the kind has it.
func (k *Kind) IsIdentity(attribute string) bool {
	return k.Identifies != nil && k.Identifies(attribute)
}

// View returns a view of the senders by some keys.
func View(name string, keys *Keys) Limit { return Limit{Setting: Setting{Name: name}, Keys: keys} }
