package apiserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/sim/live/internal/wait"
)

const (
	// heartbeatWatch is how long a run must go without a heartbeat to count as crashed.
	heartbeatWatch = 4 * heartbeatInterval
	// removalTimeout is how long a cluster may go without finishing any namespace.
	removalTimeout = time.Minute
	removalPoll    = 500 * time.Millisecond

	pageSize = 250
	// maxListed ends a list whose pages go on for ever.
	maxListed = 10 * MaxNamespaces
)

// A run is what one load has on the server.
type run struct {
	namespaces []namespace
	heartbeat  string
}

type namespace struct {
	name string
	uid  types.UID
}

// runs finds loads' namespaces, by id. A namespace must have both the label and
// the name that goes with it, so one that copied either is left alone.
func (c *Cluster) runs(ctx context.Context, selector string) (map[string]run, error) {
	runs, ours := map[string]run{}, regexp.MustCompile("^"+runName(`([a-z2-7]{8})-\d{1,5}$`))
	options := metav1.ListOptions{LabelSelector: selector, Limit: pageSize}
	for listed := 0; listed < maxListed; {
		var page *unstructured.UnstructuredList
		err := c.call(ctx, func(ctx context.Context) (err error) {
			page, err = c.client.Resource(namespaces).List(ctx, options)
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("listing namespaces: %w", err)
		}
		for _, item := range page.Items {
			id := item.GetLabels()[runLabel]
			if match := ours.FindStringSubmatch(item.GetName()); match != nil && match[1] == id {
				found := runs[id]
				found.namespaces = append(found.namespaces, namespace{item.GetName(), item.GetUID()})
				found.heartbeat = cmp.Or(found.heartbeat, item.GetAnnotations()[heartbeatAnnotation])
				runs[id] = found
			}
		}
		options.Continue = page.GetContinue()
		if options.Continue == "" {
			return runs, nil
		}
		listed += max(pageSize, len(page.Items))
	}
	return nil, fmt.Errorf("listing namespaces: the list had not ended after %s", words.Count(maxListed, "namespace"))
}

// A Leftover is a load that Cleanup found.
type Leftover struct {
	Name       string
	Namespaces int
	Running    bool // and so left alone
}

// Cleanup removes what crashed loads left behind, but not a load that still sends heartbeats.
func (c *Cluster) Cleanup(ctx context.Context) ([]Leftover, error) {
	before, err := c.runs(ctx, runLabel)
	if err != nil || len(before) == 0 {
		return nil, err
	}
	if err := wait.Sleep(ctx, heartbeatWatch); err != nil {
		return nil, err
	}
	after, err := c.runs(ctx, runLabel)
	if err != nil {
		return nil, err
	}
	var found []Leftover
	for _, id := range slices.Sorted(maps.Keys(after)) {
		earlier, seen := before[id]
		left := Leftover{
			Name:       runName(id),
			Namespaces: len(after[id].namespaces),
			Running:    !seen || earlier.heartbeat != after[id].heartbeat,
		}
		if !left.Running {
			if failed := c.removeRun(ctx, id); failed != nil {
				err = errors.Join(err, failed)
				continue
			}
		}
		found = append(found, left)
	}
	return found, err
}

// removeRun deletes a load's namespaces, and waits until they are gone.
func (c *Cluster) removeRun(ctx context.Context, id string) error {
	remaining := func() ([]namespace, error) {
		runs, err := c.runs(ctx, runLabel+"="+id)
		return runs[id].namespaces, err
	}
	left, err := remaining()
	if err != nil {
		return err
	}
	noControllers, failures := c.hasNoControllers(ctx), make([]error, len(left))
	// One namespace that cannot be deleted must not keep the others.
	err = inParallel(ctx, len(left), func(ctx context.Context, i int) error {
		failures[i] = c.removeNamespace(ctx, left[i], noControllers)
		return nil
	})
	if err := cmp.Or(err, cmp.Or(failures...)); err != nil {
		return err
	}
	for count, since := len(left), time.Now(); ; {
		left, err = remaining()
		if err != nil || len(left) == 0 {
			return err
		}
		if len(left) < count {
			count, since = len(left), time.Now()
		}
		if time.Since(since) > removalTimeout {
			return fmt.Errorf("the cluster has not finished deleting %s; `kubectl describe namespace %s` says why",
				words.Count(int64(len(left)), "namespace"), left[0].name)
		}
		if err := wait.Sleep(ctx, removalPoll); err != nil {
			return err
		}
	}
}

// removeNamespace leaves the contents to the namespace controller, which also
// knows of what others put there. With no controllers, it does that work itself.
func (c *Cluster) removeNamespace(ctx context.Context, ns namespace, noControllers bool) error {
	steps := []func(context.Context) error{
		func(ctx context.Context) error { // first, since a terminating namespace takes no late event
			sameNamespace := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &ns.uid}}
			return c.client.Resource(namespaces).Delete(ctx, ns.name, sameNamespace)
		},
	}
	if noControllers {
		for _, resource := range []schema.GroupVersionResource{roleBindings, roles, events} {
			steps = append(steps, func(ctx context.Context) error {
				contents := c.client.Resource(resource).Namespace(ns.name)
				return contents.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{})
			})
		}
		steps = append(steps, func(ctx context.Context) error {
			finalized := newObject(namespaces, "Namespace", fields{
				"metadata": fields{"name": ns.name, "uid": string(ns.uid)}, "spec": fields{"finalizers": []string{}},
			})
			_, err := c.client.Resource(namespaces).Update(ctx, finalized, metav1.UpdateOptions{}, "finalize")
			return err
		})
	}
	for _, step := range steps {
		err := c.call(ctx, step)
		if hasStatus(err, http.StatusNotFound) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("deleting namespace %s: %w", ns.name, err)
		}
	}
	return nil
}
