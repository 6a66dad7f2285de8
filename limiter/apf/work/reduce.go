package work

import (
	"net/url"
	"strconv"
)

// Reduced returns a query that gives the same estimate as the request's name and query. It has placeholders for
// what differs from one request to the next, such as resource versions, names and continue tokens.
func (r *Request) Reduced() url.Values {
	query := url.Values{}
	if r.Verb != "list" && r.Verb != "watch" {
		return query
	}
	options, ok := r.listOptions()
	if !ok {
		return url.Values{"limit": {"unreadable"}}
	}
	keep := func(when bool, key, value string) {
		if when {
			query.Set(key, value)
		}
	}
	keep(options.Limit > 0, "limit", strconv.FormatInt(options.Limit, 10))
	keep(options.Continue != "", "continue", "x")
	keep(namesVersion(&options), "resourceVersion", "1")
	keep(options.ResourceVersionMatch != "", "resourceVersionMatch", string(options.ResourceVersionMatch))
	keep(options.SendInitialEvents != nil && *options.SendInitialEvents, "sendInitialEvents", "true")
	keep(options.LabelSelector != "" || options.FieldSelector != "", "labelSelector", "x")
	keep(r.name() != "", "fieldSelector", "metadata.name=x")
	return query
}
