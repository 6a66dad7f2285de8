package limiter

// An APIRequest is one request to a Kubernetes API server, as its audit log describes it.
type APIRequest struct {
	Verb      string
	Resource  string // such as deployments.apps/scale, or a /path
	Namespace string
	Name      string
	Query     string
}

// AllRequests is set by a kind of limiter that decides every request to an API server. An audit log is then read
// whole, into events with a Latency and the attributes user, groups, verb, resource, namespace, query and watchers.
type AllRequests struct {
	// ReduceQuery returns the part of a request's name and query that the limiter tells apart.
	// Without it, nearly every request would be a sender of its own.
	ReduceQuery func(r *APIRequest) string
	// NewWatches returns a counter for one server, on which no watch is open.
	NewWatches func() Watches
}

// Watches follows the watches that are open on one server.
type Watches interface {
	Open(watch *APIRequest)
	Close(watch *APIRequest)
	// Count returns how many hear of a write, rounded as far as that changes no verdict.
	Count(write *APIRequest) int
}
