package apiserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/live"
	"github.com/ratelab/ratelab/sim/live/internal/wait"
)

const (
	// pulseWatch is how long a run must go without a heartbeat to be taken for dead.
	pulseWatch = 4 * pulseInterval
	// removalPatience is how long a cluster may go without finishing any namespace.
	removalPatience = time.Minute
	removalPoll     = 500 * time.Millisecond
)

// A run is what one load has on the server.
type run struct {
	namespaces []namespace
	pulse      string
}

type namespace struct{ name, uid string }

// runs finds loads' namespaces, by id. A namespace must have both the label and
// the name that goes with it, so one that copied either is left alone.
func (c *Cluster) runs(ctx context.Context, selector string) (map[string]run, error) {
	list, err := c.do(ctx, call{method: http.MethodGet, path: "/api/v1/namespaces?labelSelector=" + url.QueryEscape(selector)})
	if err != nil {
		return nil, fmt.Errorf("listing namespaces: %w", err)
	}
	runs, ours := map[string]run{}, regexp.MustCompile("^"+runName(`([a-z2-7]{8})-\d+$`))
	for _, metadata := range list.Get("items.#.metadata").Array() {
		name, id := metadata.Get("name").Str, metadata.Get("labels."+runLabel).Str
		if match := ours.FindStringSubmatch(name); match != nil && match[1] == id {
			runs[id] = run{append(runs[id].namespaces, namespace{name, metadata.Get("uid").Str}), runs[id].pulse + metadata.Get("annotations."+pulseAnnotation).Str}
		}
	}
	return runs, nil
}

// Cleanup removes what crashed loads left behind, but not a load whose heart still beats.
func (c *Cluster) Cleanup(ctx context.Context) ([]live.Leftover, error) {
	before, err := c.runs(ctx, runLabel)
	if err != nil || len(before) == 0 {
		return nil, err
	}
	if err := wait.Sleep(ctx, pulseWatch); err != nil {
		return nil, err
	}
	after, err := c.runs(ctx, runLabel)
	if err != nil {
		return nil, err
	}
	var found []live.Leftover
	for _, id := range slices.Sorted(maps.Keys(after)) {
		earlier, seen := before[id]
		left := live.Leftover{Name: runName(id), Namespaces: len(after[id].namespaces), Running: !seen || earlier.pulse != after[id].pulse}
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
	bare, failures := c.isBare(ctx), make([]error, len(left))
	// One namespace that cannot be deleted must not keep the others.
	err = inParallel(ctx, len(left), func(ctx context.Context, i int) error {
		failures[i] = c.removeNamespace(ctx, left[i], bare)
		return nil
	})
	if err = cmp.Or(err, cmp.Or(failures...)); err != nil {
		return err
	}
	for count, since := len(left), time.Now(); ; {
		if left, err = remaining(); err != nil || len(left) == 0 {
			return err
		}
		if len(left) < count {
			count, since = len(left), time.Now()
		}
		if time.Since(since) > removalPatience {
			return fmt.Errorf("the cluster has not finished deleting %s; `kubectl describe namespace %s` says why",
				limiter.Count(int64(len(left)), "namespace"), left[0].name)
		}
		if err := wait.Sleep(ctx, removalPoll); err != nil {
			return err
		}
	}
}

// removeNamespace leaves the contents to the namespace controller, which also
// knows of what others put there. On a bare server it does that work itself.
func (c *Cluster) removeNamespace(ctx context.Context, ns namespace, bare bool) error {
	path := namespacePath(ns.name)
	// First, since a terminating namespace takes no late event.
	steps := []call{{method: http.MethodDelete, path: path, body: fmt.Sprintf(`{"preconditions":{"uid":%q}}`, ns.uid)}}
	if bare {
		steps = append(steps,
			call{method: http.MethodDelete, path: rbacPath(ns.name, "rolebindings")},
			call{method: http.MethodDelete, path: rbacPath(ns.name, "roles")},
			call{method: http.MethodDelete, path: path + "/events"},
			call{method: http.MethodPut, path: path + "/finalize", body: fmt.Sprintf(
				`{"metadata":{"name":%q,"uid":%q},"spec":{"finalizers":[]}}`, ns.name, ns.uid)})
	}
	for _, step := range steps {
		if _, err := c.do(ctx, step); refusedWith(err, http.StatusNotFound) {
			return nil
		} else if err != nil {
			return fmt.Errorf("deleting namespace %s: %w", ns.name, err)
		}
	}
	return nil
}
