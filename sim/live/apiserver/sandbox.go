package apiserver

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/transport"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim/live"
	"github.com/ratelab/ratelab/sim/live/internal/wait"
)

const (
	// Group holds every user that a load impersonates, so that one binding in
	// each namespace serves any number of them.
	Group = "ratelab:load"
	// MaxNamespaces is the most that a load makes: all that Kubernetes is tested to hold.
	MaxNamespaces = 10_000

	runLabel            = "ratelab/load"      // on each namespace; its value is the run's id
	heartbeatAnnotation = "ratelab/heartbeat" // on a run's first namespace; it changes while the run lives
	heartbeatInterval   = time.Second

	roleName = "ratelab" // of the Role and the RoleBinding in each namespace

	parallelCalls = 16
	createGrace   = 5 * time.Second  // for a create to finish after an interrupt
	grantWait     = 30 * time.Second // for the authorizer to learn of a binding
)

// A Sandbox is the namespaces and users of one load on a kube-apiserver, as a Target.
//
// Each of the traffic's keys gets a name of the run's own. Events thus share a
// bucket exactly when they do in the traffic, never share one with a real
// tenant, and are valid whatever the traffic's attributes are.
type Sandbox struct {
	Name       string // starts the name of every namespace and user
	Namespaces int

	cluster          *Cluster
	id               string
	namespaceOf      []int32 // by sender
	userOf, objectOf []int32 // by sender; nil if a trace lacks the key
	stopHeartbeat    func()
}

// NewSandbox chooses the names, and sends nothing.
func NewSandbox(c *Cluster, s *live.Schedule) (*Sandbox, error) {
	if c.impersonates {
		// Impersonation does not nest: set-up would act as that user, and the events under the real one's rights.
		return nil, fmt.Errorf("nothing was changed, because the user of context %q impersonates another "+
			"(it has \"as\"), and ratelab must impersonate users of its own\n"+
			"  fix: choose a context whose user has no \"as\", and bind that user to the ClusterRole in "+
			"docs/examples/load-rbac.yaml", c.Context)
	}
	id, senders := strings.ToLower(rand.Text()[:8]), s.Traffic.Senders
	b := &Sandbox{
		Name:          runName(id),
		cluster:       c,
		id:            id,
		namespaceOf:   make([]int32, senders.Count),
		stopHeartbeat: func() {},
	}
	keys, numbers := eventlimit.Namespace.Keys(senders), map[int32]int32{}
	for sender := range s.Senders {
		if _, known := numbers[keys.Of[sender]]; !known {
			numbers[keys.Of[sender]] = int32(len(numbers))
		}
		b.namespaceOf[sender] = numbers[keys.Of[sender]]
	}
	b.Namespaces = len(numbers)
	if b.Namespaces > MaxNamespaces {
		return nil, fmt.Errorf("%s writes to %s, and a load makes at most %s\n"+
			"  fix: send a shorter stretch of it, or give it fewer namespaces",
			s.Traffic.Name, words.Count(int64(b.Namespaces), "namespace"), words.Decimal(MaxNamespaces, 0))
	}
	if !senders.HasNoColumnFor(eventlimit.User.Attributes()...) {
		b.userOf = eventlimit.User.Keys(senders).Of
	}
	if !senders.HasNoColumnFor(eventlimit.SourceAndObject.Attributes()...) {
		b.objectOf = eventlimit.SourceAndObject.Keys(senders).Of
	}
	return b, nil
}

func runName(id string) string { return "ratelab-" + id }

func (b *Sandbox) namespace(number int) string { return b.Name + "-" + strconv.Itoa(number) }

func (b *Sandbox) user(number int) string { return b.Name + "-user-" + strconv.Itoa(number) }

// Build makes the namespaces, and returns once the run's users may write
// events in them. Remove must follow, even after an error.
func (b *Sandbox) Build(ctx context.Context) error {
	b.stopHeartbeat = wait.Repeat(heartbeatInterval, func(ctx context.Context) {
		_ = b.sendHeartbeat(ctx) // a missed one only risks that someone's --cleanup takes the run for a crashed one
	})
	if err := inParallel(ctx, b.Namespaces, b.makeNamespace); err != nil {
		return err
	}
	asUser := transport.ImpersonationConfig{UserName: b.user(0), Groups: []string{Group}}
	client, err := b.cluster.newClient(transport.NewImpersonatingRoundTripper(asUser, b.cluster.transport))
	if err != nil {
		return err
	}
	return inParallel(ctx, b.Namespaces, func(ctx context.Context, number int) error {
		return b.awaitGrant(ctx, client, b.namespace(number))
	})
}

func (b *Sandbox) sendHeartbeat(ctx context.Context) error {
	now := time.Now().UTC().Format(time.RFC3339Nano)
	patch, err := json.Marshal(fields{"metadata": fields{"annotations": fields{heartbeatAnnotation: now}}})
	if err != nil {
		return err
	}
	return b.cluster.call(ctx, func(ctx context.Context) error {
		resource := b.cluster.client.Resource(namespaces)
		_, err := resource.Patch(ctx, b.namespace(0), types.MergePatchType, patch, metav1.PatchOptions{})
		return err
	})
}

func (b *Sandbox) makeNamespace(ctx context.Context, number int) error {
	// A create that was abandoned might land after the clean-up has looked.
	finishing, cancel := wait.WithGrace(ctx, createGrace)
	defer cancel()
	name, client := b.namespace(number), b.cluster.client
	for _, step := range []struct {
		resource dynamic.ResourceInterface
		object   *unstructured.Unstructured
	}{
		{client.Resource(namespaces), newObject(namespaces, "Namespace", fields{
			"metadata": fields{"name": name, "labels": fields{runLabel: b.id}},
		})},
		{client.Resource(roles).Namespace(name), newObject(roles, "Role", fields{
			"metadata": fields{"name": roleName},
			"rules": []fields{
				{"apiGroups": []string{""}, "resources": []string{"events"}, "verbs": []string{"create"}},
			},
		})},
		{client.Resource(roleBindings).Namespace(name), newObject(roleBindings, "RoleBinding", fields{
			"metadata": fields{"name": roleName},
			"roleRef":  fields{"kind": "Role", "name": roleName},
			"subjects": []fields{{"kind": "Group", "name": Group}},
		})},
	} {
		_, err := b.cluster.create(finishing, step.resource, step.object)
		// Under a random name, a conflict is with an earlier attempt whose answer was lost.
		if err != nil && !hasStatus(err, http.StatusConflict) {
			return fmt.Errorf("setting up namespace %s: %w", name, err)
		}
	}
	return nil
}

// awaitGrant tries a dry run as one of the load's users, which passes every check but spends no token.
func (b *Sandbox) awaitGrant(ctx context.Context, asUser dynamic.Interface, namespace string) error {
	var event unstructured.Unstructured
	if err := event.UnmarshalJSON([]byte(b.eventJSON(0, 0))); err != nil {
		return err
	}
	resource, dryRun := asUser.Resource(events).Namespace(namespace), []string{metav1.DryRunAll}
	for deadline := time.Now().Add(grantWait); ; {
		err := b.cluster.call(ctx, func(ctx context.Context) error {
			_, err := resource.Create(ctx, &event, metav1.CreateOptions{DryRun: dryRun})
			return err
		})
		if err == nil {
			return nil
		}
		if !hasStatus(err, http.StatusForbidden, http.StatusNotFound) || time.Now().After(deadline) {
			return fmt.Errorf("trying a dry run of an event in namespace %s: %w", namespace, err)
		}
		if err := wait.Sleep(ctx, callBackoff); err != nil {
			return err
		}
	}
}

// Remove deletes all that Build and the load made.
func (b *Sandbox) Remove(ctx context.Context) error {
	defer b.stopHeartbeat()
	return b.cluster.removeRun(ctx, b.id)
}

// inParallel does a task for each number below n, and starts no more after an error.
func inParallel(ctx context.Context, n int, task func(context.Context, int) error) error {
	tasks, running := errgroup.WithContext(ctx)
	tasks.SetLimit(parallelCalls)
	for i := 0; i < n && running.Err() == nil; i++ {
		tasks.Go(func() error { return task(running, i) })
	}
	return cmp.Or(tasks.Wait(), ctx.Err())
}

// CheckEnforces returns an error for a config whose limits a load of Events cannot try.
func CheckEnforces(name string, policy limiter.Policy) error {
	if kind := policy.Kind(); kind != eventlimit.Kind {
		return fmt.Errorf("%s holds limits of %s, but a load on a kube-apiserver tries only %s\n"+
			"  fix: for a gateway's policy, give the gateway's address with --url",
			name, kind.Name, eventlimit.Kind.Name)
	}
	return nil
}
