package apiserver

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

const rbacGroup = "rbac.authorization.k8s.io"

// A permission is a verb on a resource, in every namespace.
type permission struct{ verb, group, resource, subresource, name string }

func (p permission) String() string {
	return strings.TrimSpace(p.verb + " " + strings.TrimSuffix(p.resource+"/"+p.subresource, "/") + " " + p.name)
}

var (
	toLoad = []permission{
		{verb: "create", resource: "namespaces"},
		{verb: "patch", resource: "namespaces"},
		{verb: "create", group: rbacGroup, resource: "roles"},
		{verb: "create", group: rbacGroup, resource: "rolebindings"},
		{verb: "create", resource: "events"}, // one may grant only what one holds
		{verb: "impersonate", resource: "users"},
		{verb: "impersonate", resource: "groups", name: Group},
	}
	toRemove = []permission{
		{verb: "list", resource: "namespaces"},
		{verb: "delete", resource: "namespaces"},
	}
	toFinalize = []permission{
		{verb: "deletecollection", resource: "events"},
		{verb: "deletecollection", group: rbacGroup, resource: "roles"},
		{verb: "deletecollection", group: rbacGroup, resource: "rolebindings"},
		{verb: "update", resource: "namespaces", subresource: "finalize"},
	}
)

// CheckPermissions asks the server whether a load could be set up, sent and removed. It changes nothing.
func (c *Cluster) CheckPermissions(ctx context.Context) error {
	needed := slices.Concat(toLoad, toRemove)
	if c.isBare(ctx) {
		needed = append(needed, toFinalize...)
	}
	var missing []string
	for _, p := range needed {
		review, err := c.do(ctx, call{method: http.MethodPost, path: "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", body: fmt.Sprintf(
			`{"spec":{"resourceAttributes":{"verb":%q,"group":%q,"resource":%q,"subresource":%q,"name":%q}}}`, p.verb, p.group, p.resource, p.subresource, p.name)})
		if err != nil {
			return fmt.Errorf("checking permissions: %w", err)
		}
		if !review.Get("status.allowed").Bool() {
			missing = append(missing, p.String())
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("nothing was changed, because the user of context %q may not: %s\n  fix: bind it to the ClusterRole in docs/examples/load-rbac.yaml",
			c.Context, strings.Join(missing, ", "))
	}
	return nil
}

// isBare reports whether no controller-manager has ever run on the server: one
// of its first acts is to make this service account. In doubt it says no.
func (c *Cluster) isBare(ctx context.Context) bool {
	_, err := c.do(ctx, call{method: http.MethodGet, path: "/api/v1/namespaces/default/serviceaccounts/default"})
	return refusedWith(err, http.StatusNotFound)
}
