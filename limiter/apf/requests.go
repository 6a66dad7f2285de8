package apf

import (
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/apf/work"
)

var allRequests = &limiter.AllRequests{
	ReduceQuery: func(r *limiter.APIRequest) string { return Reduce(r.Verb, r.Name, r.Query) },
	NewWatches:  func() limiter.Watches { return new(watches) },
}

// watches lets a reader of logs use work.Watches.
type watches struct{ open work.Watches }

func (w *watches) Open(watch *limiter.APIRequest)  { w.open.Open(asWork(watch)) }
func (w *watches) Close(watch *limiter.APIRequest) { w.open.Close(asWork(watch)) }

func (w *watches) Count(write *limiter.APIRequest) int {
	return work.RoundWatchers(w.open.Count(asWork(write)))
}

func asWork(from *limiter.APIRequest) *work.Request {
	r := &work.Request{Name: from.Name}
	r.Verb, r.Namespace = from.Verb, from.Namespace
	r.SetTarget(from.Resource)
	if from.Query != "" {
		r.Query = parseQuery(from.Query)
	}
	return r
}
