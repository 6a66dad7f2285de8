package incident

import (
	"time"

	"github.com/ratelab/ratelab/limiter"
)

// A Limit is one of a real server's limits, as a log shows it.
type Limit struct {
	Log  *Log
	Name string
	Keys *limiter.Keys
	// Named says, for each value of Event.RejectedBy, whether this limit rejected the event.
	Named []bool
	// SpendsAlways says that an event which another limit rejects still uses this one's allowance.
	SpendsAlways bool
	// PerTenant says that a bucket belongs to one value of the first attribute that names senders, such as
	// a namespace, which is then to blame if no one sender in it is.
	PerTenant bool
	// Fair says that the limit rejects first those senders that ask for more than their share.
	Fair bool
	// MayBeKeyed says that the senders in one bucket may not have shared an allowance, so none is blamed.
	MayBeKeyed bool

	// Title returns what a sentence calls the limit, for the bucket of one sender.
	Title func(sender int32) string
	// Rate and Capacity are those of a token bucket. With a Capacity of 0, the limit
	// is taken to remember only what happened within Memory.
	Rate, Capacity float64
	Memory         time.Duration
	// Use returns how much of the allowance an event used. If it is nil, each that passed used 1.
	Use func(*limiter.Event) float64
}

// Rejects reports whether this limit rejected an event.
func (l *Limit) Rejects(event *limiter.Event) bool {
	return event.Observed == limiter.Rejected && l.Named[event.RejectedBy]
}

func (l *Limit) decides(event *limiter.Event) bool {
	return l.Keys.Of[event.Sender] >= 0 && (l.SpendsAlways || event.Observed == limiter.Admitted || l.Rejects(event))
}

// A Bucket is the events of one key on one server, as indexes into Log.Events.
type Bucket struct {
	Events   []int32
	Rejected int // by this limit
}

// Buckets groups the events that the limit decided.
func (l *Limit) Buckets() []Bucket {
	events, replicas := l.Log.Events, l.Log.Traffic.Replicas
	var sizes []int32
	numbers := make([][]int32, replicas) // by replica and key, counting from 1
	number := func(event *limiter.Event) *int32 {
		if numbers[event.Replica] == nil {
			numbers[event.Replica] = make([]int32, len(l.Keys.Names))
		}
		return &numbers[event.Replica][l.Keys.Of[event.Sender]]
	}
	for i := range events {
		if event := &events[i]; l.decides(event) {
			n := number(event)
			if *n == 0 {
				sizes = append(sizes, 0)
				*n = int32(len(sizes))
			}
			sizes[*n-1]++
		}
	}
	room := make([]int32, len(events))
	buckets := make([]Bucket, len(sizes))
	for i, size := range sizes {
		buckets[i].Events, room = room[:0:size], room[size:]
	}
	for i := range events {
		if event := &events[i]; l.decides(event) {
			b := &buckets[*number(event)-1]
			b.Events = append(b.Events, int32(i))
			if l.Rejects(event) {
				b.Rejected++
			}
		}
	}
	return buckets
}

// Rejected counts the rejections of some buckets in the period that was asked about.
func (l *Limit) Rejected(buckets []Bucket) (n int64) {
	for _, b := range buckets {
		for _, i := range b.Events {
			if event := &l.Log.Events[i]; l.Rejects(event) && l.Log.Counts(event) {
				n++
			}
		}
	}
	return n
}
