package limiter

import "time"

// A Policy is a set of limits as a user configured them. It never changes.
type Policy interface {
	// Settings lists the limits in force, in file order.
	Settings() []Setting
	// Summary says in plain sentences what the limits amount to.
	Summary() []string
	// Reads reports whether these limits read an attribute.
	Reads(attribute string) bool
	// CanRead reports whether any limits of this kind could read an attribute.
	CanRead(attribute string) bool
	// Attributes lists, by name, those that a trace of these limits must have columns for.
	Attributes() []string
	// With returns a copy with one number changed. The path is a limit's name,
	// a dot and a field, such as "Server.qps" or "free.limit".
	With(path string, value int64) (Policy, error)
	// Bind turns the senders' attributes into dense keys.
	Bind(senders *Senders) (*Binding, error)
}

// A Setting is one limit's numbers. Each kind of limiter fills its own fields.
type Setting struct {
	Name  string `json:"-"` // as in Limit.Name
	Terms string `json:"-"` // the numbers in words, such as "50/s, burst 100"

	Type      string `json:"type"`
	QPS       int32  `json:"qps,omitempty"`
	Burst     int32  `json:"burst,omitempty"`
	CacheSize int32  `json:"cacheSize,omitempty"`

	Limit  string `json:"name,omitempty"`   // the name that a policy gives it
	Policy string `json:"policy,omitempty"` // namespace/name
	Rates  []Rate `json:"rates,omitempty"`
}

// A Rate is an allowance for each fixed window.
type Rate struct {
	Limit  int64         `json:"limit"`
	Window string        `json:"window"` // as written
	Length time.Duration `json:"-"`      // as it takes effect
}

// A Binding is a policy made ready for one set of senders.
type Binding struct {
	Limits   []Limit
	Groups   []GroupSpec // together they cover Limits, in order
	LeftOut  []LeftOut
	Findings []Finding
	// SkipsExempt is set if the limiter never sees a write through events.k8s.io.
	SkipsExempt bool
	// Failures gives, by sender, why an expression failed for it, such as
	// "auth.identity.tier is missing". It is unset for the others.
	Failures Column
}

// A Limit is one bound limit.
type Limit struct {
	Setting
	Keys      *Keys
	Tokens    bool    // it counts response tokens, not events
	Total     bool    // one bucket takes every event, even those that other limits refuse
	PerSecond float64 // the sustained allowance of one key on one replica
	Capacity  float64 // what Group.Remaining gives for an untouched key
}

// LeftOut is a limit that the traffic holds too little to replay.
type LeftOut struct {
	Name  string
	Needs []string // attributes
}

// A GroupSpec makes a Group: limits that must be decided together.
type GroupSpec struct {
	ID     string // on the same senders, groups with one ID give the same verdicts
	Limits []Limit
	New    func(replicas int) Group
}

// A Group holds the state of its limits, which its methods number from 0.
// Times never move back from one call to the next.
type Group interface {
	// Decide sets bit i of refused[l] when limit l refuses events[i], for each
	// i from first on. It passes over events that do not reach a limiter.
	Decide(events []Event, first int, refused []Bitset)
	// Enforce switches a limit off or on. An event that arrives while it is
	// off is neither refused nor, then or later, counted by it.
	Enforce(limit int, on bool)
	// Reset loses a limit's counts on one replica. Charges due at that very
	// instant, or later, land on the fresh counts.
	Reset(at time.Duration, limit, replica int)
	// Remaining returns what a key may still spend; debt is negative.
	Remaining(at time.Duration, limit, replica int, key int32) float64
	// ClearStats ends a warm-up: Stats then covers only what follows.
	ClearStats()
	// Stats settles all pending charges and describes each limit. It comes last.
	Stats() []Stats
}

// Stats is what only a limiter can know about one of its limits.
type Stats struct {
	Evictions int64
	Unearned  int64   // at least this many events passed only because evictions refilled their buckets
	Worst     *Window // nil for a limit without windows, or if none opened
}

// A Window is what one counter spent in one fixed window.
type Window struct {
	Key   int32
	Start time.Duration
	Spent int64
	Rate  Rate
}

// A Finding says something that a user would otherwise miss.
type Finding struct {
	Rule    string `json:"rule"`
	Message string `json:"message"`
}
