// Package match finds the FlowSchema and the flow of a request, as a server does.
package match

import (
	"slices"
	"strings"

	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
)

// A Request is what a FlowSchema can see of a request.
type Request struct {
	User   string
	Groups []string
	Verb   string

	Path      string // set only for a request that is not for a resource, such as /healthz
	APIGroup  string
	Resource  string // with its subresource, as in deployments/scale
	Namespace string // empty for a request across the cluster
}

// SetTarget sets what the request is for, from a /path or from the form deployments.apps/scale.
func (r *Request) SetTarget(target string) {
	if strings.HasPrefix(target, "/") {
		r.Path = target
		return
	}
	target, subresource, _ := strings.Cut(target, "/")
	r.Resource, r.APIGroup, _ = strings.Cut(target, ".")
	if subresource != "" {
		r.Resource += "/" + subresource
	}
}

// Bypasses reports whether the request is a stream, such as a log or a shell, that is never classified or held.
func (r *Request) Bypasses() bool {
	if r.Verb == "watch" {
		return false
	}
	_, subresource, _ := strings.Cut(r.Resource, "/")
	switch subresource {
	case "attach", "exec", "log", "portforward", "proxy":
		return true
	}
	return r.Verb == "proxy" || strings.HasPrefix(r.Path, "/debug/pprof/")
}

// Groups returns a user's groups as a server sees them: the given ones, and whether the user is authenticated.
// If none are given, a service account and a node get the groups that their credentials carry.
func Groups(name string, given []string) []string {
	if len(given) == 0 {
		if namespace, _, err := serviceaccount.SplitUsername(name); err == nil {
			given = serviceaccount.MakeGroupNames(namespace)
		} else if strings.HasPrefix(name, "system:node:") {
			given = []string{user.NodesGroup}
		}
	}
	switch {
	case slices.Contains(given, user.AllAuthenticated), slices.Contains(given, user.AllUnauthenticated):
		return given
	case name == user.Anonymous:
		return append(slices.Clip(given), user.AllUnauthenticated)
	}
	return append(slices.Clip(given), user.AllAuthenticated)
}
