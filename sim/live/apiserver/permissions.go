package apiserver

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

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
	if c.hasNoControllers(ctx) {
		needed = append(needed, toFinalize...)
	}
	var missing []string
	for _, p := range needed {
		allowed, err := c.allows(ctx, p)
		if err != nil {
			return fmt.Errorf("checking permissions: %w", err)
		}
		if !allowed {
			missing = append(missing, p.String())
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("nothing was changed, because the user of context %q may not: %s\n"+
			"  fix: bind it to the ClusterRole in docs/examples/load-rbac.yaml",
			c.Context, strings.Join(missing, ", "))
	}
	return nil
}

func (c *Cluster) allows(ctx context.Context, p permission) (bool, error) {
	question := newObject(accessReviews, "SelfSubjectAccessReview", fields{"spec": fields{"resourceAttributes": fields{
		"verb": p.verb, "group": p.group, "resource": p.resource, "subresource": p.subresource, "name": p.name,
	}}})
	review, err := c.create(ctx, c.client.Resource(accessReviews), question)
	if err != nil {
		return false, err
	}
	allowed, _, _ := unstructured.NestedBool(review.Object, "status", "allowed") // anything but true is a no
	return allowed, nil
}

// hasNoControllers reports whether no controller-manager has ever run on the server.
// One of its first acts is to make this service account. If that cannot be told, the answer is no.
func (c *Cluster) hasNoControllers(ctx context.Context) bool {
	err := c.call(ctx, func(ctx context.Context) error {
		_, err := c.client.Resource(serviceAccounts).Namespace("default").Get(ctx, "default", metav1.GetOptions{})
		return err
	})
	return hasStatus(err, http.StatusNotFound)
}
