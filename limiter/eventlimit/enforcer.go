package eventlimit

import (
	"errors"
	"strings"
	"time"

	"github.com/ratelab/ratelab/limiter/eventlimit/bucket"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/ratelab/ratelab/limiter"
)

// An Enforcer decides events one at a time, as one API server does, for a
// program that does not know its senders in advance. It is not safe for concurrent use.
type Enforcer struct {
	limits []enforcedLimit
	now    time.Duration
}

type enforcedLimit struct {
	Limit
	params  *bucket.Params
	buckets *simplelru.LRU[string, []bucket.Bucket]
}

// NewEnforcer returns an Enforcer whose buckets are all full.
func NewEnforcer(limits ...Limit) (*Enforcer, error) {
	if len(limits) == 0 {
		return nil, errors.New("there must be at least one limit")
	}
	e := &Enforcer{}
	for _, l := range limits {
		if err := l.Validate(); err != nil {
			return nil, err
		}
		buckets, err := simplelru.NewLRU[string, []bucket.Bucket](max(1, int(l.Buckets())), nil)
		if err != nil {
			return nil, err
		}
		e.limits = append(e.limits, enforcedLimit{l, bucket.NewParams(l.Rate(), l.Burst), buckets})
	}
	return e, nil
}

// Decide returns the limits that reject an event; none means that it is
// admitted. The time counts up from 0, and one that lies before an earlier
// call's is taken as that one. The attributes are named as in Attributes.
func (e *Enforcer) Decide(at time.Duration, attributes map[string]string) (refusedBy []Limit) {
	e.now = max(e.now, at)
	if attributes[limiter.APIAttribute] == limiter.ExemptAPI {
		return nil
	}
	for _, l := range e.limits {
		key := l.Type.key(attributes)
		b, known := l.buckets.Get(key)
		if !known {
			b = make([]bucket.Bucket, 1)
			l.buckets.Add(key, b)
		}
		if l.params.Spend(b, []limiter.Event{{At: e.now}}, []bucket.Ref{bucket.At(0)}) != 0 {
			refusedBy = append(refusedBy, l.Limit)
		}
	}
	return refusedBy
}

func (t Type) key(attributes map[string]string) string {
	parts := make([]string, 0, 8) // room for the longest key, on the stack
	for _, name := range t.Attributes() {
		value, set := attributes[name]
		if !set {
			value = attributes[fallbacks[name]]
		}
		parts = append(parts, value)
	}
	return strings.Join(parts, "")
}
