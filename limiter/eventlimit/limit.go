// Package eventlimit reimplements the enforcers of Kubernetes' EventRateLimit
// admission plugin, verdict for verdict, on a clock that the caller supplies.
package eventlimit

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"
)

// Type says what a limit keys its buckets on.
type Type string

// The types of limit.
const (
	Server          Type = "Server"
	Namespace       Type = "Namespace"
	User            Type = "User"
	SourceAndObject Type = "SourceAndObject"
)

// Types lists every type, broadest first.
var Types = []Type{Server, Namespace, User, SourceAndObject}

// DefaultCacheSize is how many buckets a keyed limit holds unless told otherwise.
const DefaultCacheSize = 4096

// A Limit is one entry of the plugin's configuration.
type Limit struct {
	Type      Type  `json:"type"`
	QPS       int32 `json:"qps"`
	Burst     int32 `json:"burst"`
	CacheSize int32 `json:"cacheSize,omitempty"`
}

// Buckets returns cacheSize as it takes effect. It is 0 for Server, which has no cache.
func (l Limit) Buckets() int32 {
	switch {
	case l.Type == Server:
		return 0
	case l.CacheSize == 0:
		return DefaultCacheSize
	}
	return l.CacheSize
}

// Rate returns the refill per second as it takes effect: upstream passes qps through a float32.
func (l Limit) Rate() float64 { return float64(float32(l.QPS)) }

// Validate returns an error for a limit that kube-apiserver would refuse.
func (l Limit) Validate() error {
	switch {
	case !slices.Contains(Types, l.Type):
		return fmt.Errorf("type %q is none of %v", l.Type, Types)
	case l.QPS <= 0 || l.Burst <= 0:
		return fmt.Errorf("%s needs a qps and a burst of 1 or more", l.Type)
	case l.Type != Server && l.CacheSize < 0:
		return fmt.Errorf("%s needs a cacheSize of 0 or more", l.Type)
	}
	return nil
}

func (l Limit) terms() string {
	text := humanize.Comma(int64(l.QPS)) + "/s, burst " + humanize.Comma(int64(l.Burst))
	if n := l.Buckets(); n != 0 && n != DefaultCacheSize {
		text += ", cache " + humanize.Comma(int64(n))
	}
	return text
}
