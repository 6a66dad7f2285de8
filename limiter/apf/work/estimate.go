// Package work estimates how many seats a server charges for a request.
package work

import (
	"cmp"
	"math"
	"net/url"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/ratelab/ratelab/limiter/apf/match"
)

const (
	maxListSeats        = 100
	maxCountedListSeats = 10
	bytesPerSeat        = 100_000
	objectsPerSeat      = 100
	maxCachedBytes      = 1_000_000 // the cache streams a list, so it never needs more memory than this
	maxObjectBytes      = 1_500_000

	maxWriteSeats  = 10
	watchesPerSeat = 10
	notifyTime     = 5 * time.Millisecond
)

// An Estimate is the cost of a request. It holds the larger of its two widths until its linger ends.
type Estimate struct {
	Seats      int           // while it executes
	FinalSeats int           // while the server tells watches of a write
	Linger     time.Duration // how long that takes, after the response
	Guessed    bool          // a count of objects or watches was unknown, so this is the least that it can cost
}

// UnknownWatchers is the Watchers of a request for which nobody counted them.
const UnknownWatchers = -1

// A Request is what the estimator can see of a request.
type Request struct {
	match.Request
	Name     string // of the one object that it is for, if any
	Query    url.Values
	Watchers int // the open watches that would hear of a write: see Watches
}

// Estimate prices a request in a level that charges at most levelCap seats for one; 0 is no cap.
func (s Storage) Estimate(r *Request, levelCap int) Estimate {
	levelCap = cmp.Or(levelCap, math.MaxInt)
	if r.Path == "" {
		switch r.Verb {
		case "list", "watch":
			seats, guessed := s.listSeats(r)
			return Estimate{Seats: max(1, min(seats, levelCap)), Guessed: guessed}
		case "create", "update", "patch", "delete":
			return estimateWrite(r, min(levelCap, maxWriteSeats))
		}
	}
	return Estimate{Seats: 1}
}

func estimateWrite(r *Request, most int) Estimate {
	if r.Resource == "serviceaccounts/token" { // it stores nothing
		return Estimate{Seats: 1}
	}
	if r.Watchers < watchesPerSeat {
		return Estimate{Seats: 1, Guessed: r.Watchers == UnknownWatchers}
	}
	wanted := (r.Watchers + watchesPerSeat - 1) / watchesPerSeat
	seats := min(wanted, most)
	return Estimate{Seats: 1, FinalSeats: seats, Linger: Of(float64(wanted), notifyTime).Per(seats)}
}

func (s Storage) listSeats(r *Request) (seats int, guessed bool) {
	most := maxListSeats
	if s.ByCount {
		most = maxCountedListSeats
	}
	options, ok := r.listOptions()
	if !ok {
		return most, false
	}
	watch := r.Verb == "watch"
	if watch && namesVersion(&options) && (options.SendInitialEvents == nil || !*options.SendInitialEvents) {
		return 1, false // it is sent no objects to start from
	}
	objects, known := s.Resources[storedAs(&r.Request)]
	if !known || objects.Count < 0 {
		// A server charges 1 for what it does not store itself, so a resource that its metrics omit is no guess.
		return 1, known || len(s.Resources) == 0
	}

	l := list{
		stored: float64(objects.Count), returned: float64(objects.Count),
		single:   r.name() != "",
		cached:   watch || fromCache(&options),
		selected: options.FieldSelector != "" || options.LabelSelector != "",
	}
	if options.Limit > 0 {
		l.returned = min(l.stored, float64(options.Limit))
	}
	cost := l.objectsHandled() / objectsPerSeat
	if !s.ByCount {
		cost = l.bytesHeld(objects.MeanBytes) / bytesPerSeat
	}
	return int(min(math.Ceil(cost), float64(most))), false
}

func (r *Request) listOptions() (options metav1.ListOptions, ok bool) {
	err := metav1.Convert_url_Values_To_v1_ListOptions(&r.Query, &options, nil)
	return options, err == nil
}

type list struct {
	stored, returned         float64
	single, cached, selected bool
}

func (l list) objectsHandled() float64 {
	switch {
	case l.single:
		return 1
	case l.cached:
		return l.stored
	case l.selected:
		return l.stored + l.returned
	}
	return 2 * l.returned
}

func (l list) bytesHeld(meanBytes int64) float64 {
	if meanBytes <= 0 && l.stored > 0 {
		meanBytes = maxObjectBytes
	}
	objects := l.returned
	if l.single {
		objects = 1
	} else if l.selected && !l.cached {
		objects = max(l.returned, math.Floor(l.stored/2))
	}
	if l.cached {
		return min(objects*float64(meanBytes), maxCachedBytes)
	}
	return objects * float64(meanBytes)
}

// fromCache reports whether a list is priced as read from the watch cache, and not from etcd.
// It assumes an etcd that lets the cache serve consistent reads: 3.4.31, 3.5.13 or later.
func fromCache(options *metav1.ListOptions) bool {
	if options.ResourceVersionMatch != "" {
		return options.ResourceVersionMatch == metav1.ResourceVersionMatchNotOlderThan
	}
	return options.Continue == "" && (options.Limit <= 0 || !namesVersion(options))
}

func namesVersion(options *metav1.ListOptions) bool {
	return options.ResourceVersion != "" && options.ResourceVersion != "0"
}

// storedAs returns the name under which a request's objects are counted, such as deployments.apps.
func storedAs(r *match.Request) string {
	resource, _, _ := strings.Cut(r.Resource, "/")
	return strings.TrimSuffix(resource+"."+r.APIGroup, ".")
}

// name returns the one object that a list or watch is for, which its field selector may give.
func (r *Request) name() string { return cmp.Or(r.Name, r.selects("metadata.name")) }

// selects returns the value that the request's field selector requires of a field, if any.
func (r *Request) selects(field string) string {
	selector, err := fields.ParseSelector(r.Query.Get("fieldSelector"))
	if err != nil {
		return ""
	}
	value, _ := selector.RequiresExactMatch(field)
	return value
}
