package apiserver

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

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

	runLabel        = "ratelab/load"      // on each namespace; its value is the run's id
	pulseAnnotation = "ratelab/heartbeat" // on a run's first namespace; it changes while the run lives
	pulseInterval   = time.Second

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

	cluster        *Cluster
	id             string
	namespaceOf    []int32 // by sender
	userOf, itemOf []int32 // by sender; nil if a trace lacks the key
	stopPulse      func()
}

// NewSandbox chooses the names, and sends nothing.
func NewSandbox(c *Cluster, s *live.Schedule) (*Sandbox, error) {
	id, senders := strings.ToLower(rand.Text()[:8]), s.Traffic.Senders
	b := &Sandbox{Name: runName(id), cluster: c, id: id, namespaceOf: make([]int32, senders.Count), stopPulse: func() {}}
	keys, numbers := eventlimit.Namespace.Keys(senders), map[int32]int32{}
	for sender := range s.Senders {
		if _, known := numbers[keys.Of[sender]]; !known {
			numbers[keys.Of[sender]] = int32(len(numbers))
		}
		b.namespaceOf[sender] = numbers[keys.Of[sender]]
	}
	if b.Namespaces = len(numbers); b.Namespaces > MaxNamespaces {
		return nil, fmt.Errorf("%s writes to %s, and a load makes at most %s\n  fix: send a shorter stretch of it, or give it fewer namespaces",
			s.Traffic.Name, limiter.Count(int64(b.Namespaces), "namespace"), limiter.Decimal(MaxNamespaces, 0))
	}
	if !senders.Lacks(eventlimit.User.Attributes()...) {
		b.userOf = eventlimit.User.Keys(senders).Of
	}
	if !senders.Lacks(eventlimit.SourceAndObject.Attributes()...) {
		b.itemOf = eventlimit.SourceAndObject.Keys(senders).Of
	}
	return b, nil
}

func runName(id string) string { return "ratelab-" + id }

func (b *Sandbox) namespace(number int) string { return b.Name + "-" + strconv.Itoa(number) }

// Build makes the namespaces, and returns once the run's users may write
// events in them. Remove must follow, even after an error.
func (b *Sandbox) Build(ctx context.Context) error {
	b.stopPulse = wait.Repeat(pulseInterval, func(ctx context.Context) {
		// A missed beat only risks that someone's --cleanup takes the run for dead.
		_, _ = b.cluster.try(ctx, call{method: http.MethodPatch, path: namespacePath(b.namespace(0)),
			body: fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}}}`, pulseAnnotation, time.Now().UTC().Format(time.RFC3339Nano))})
	})
	if err := inParallel(ctx, b.Namespaces, b.makeNamespace); err != nil {
		return err
	}
	return inParallel(ctx, b.Namespaces, b.awaitGrant)
}

func (b *Sandbox) makeNamespace(ctx context.Context, number int) error {
	// A create that was abandoned might land after the clean-up has looked.
	finishing, cancel := wait.WithGrace(ctx, createGrace)
	defer cancel()
	name := b.namespace(number)
	for _, create := range []call{
		{path: "/api/v1/namespaces", body: fmt.Sprintf(`{"metadata":{"name":%q,"labels":{%q:%q}}}`, name, runLabel, b.id)},
		{path: rbacPath(name, "roles"), body: `{"metadata":{"name":"ratelab"},"rules":[{"apiGroups":[""],"resources":["events"],"verbs":["create"]}]}`},
		{path: rbacPath(name, "rolebindings"), body: fmt.Sprintf(
			`{"metadata":{"name":"ratelab"},"roleRef":{"kind":"Role","name":"ratelab"},"subjects":[{"kind":"Group","name":%q}]}`, Group)},
	} {
		create.method = http.MethodPost
		// Under a random name, a conflict is with an earlier attempt whose answer was lost.
		if _, err := b.cluster.do(finishing, create); err != nil && !refusedWith(err, http.StatusConflict) {
			return fmt.Errorf("setting up namespace %s: %w", name, err)
		}
	}
	return nil
}

// awaitGrant tries a dry run, which passes every check but spends no token.
func (b *Sandbox) awaitGrant(ctx context.Context, number int) error {
	probe := b.write(number, 0, 0, 0)
	probe.path += "?dryRun=All"
	for deadline := time.Now().Add(grantWait); ; {
		_, err := b.cluster.do(ctx, probe)
		if err == nil {
			return nil
		}
		if !refusedWith(err, http.StatusForbidden, http.StatusNotFound) || time.Now().After(deadline) {
			return fmt.Errorf("trying a dry run of an event in namespace %s: %w", b.namespace(number), err)
		}
		if err := wait.Sleep(ctx, callBackoff); err != nil {
			return err
		}
	}
}

// Remove deletes all that Build and the load made.
func (b *Sandbox) Remove(ctx context.Context) error {
	defer b.stopPulse()
	return b.cluster.removeRun(ctx, b.id)
}

// write is the call that creates one core/v1 Event. With an eventTime, the
// server lets the object be in another namespace than the event, so the
// SourceAndObject key is free of the Namespace key, as it is in a trace.
func (b *Sandbox) write(namespace, user, item, number int) call {
	now := time.Now().UTC().Format("2006-01-02T15:04:05.000000Z")
	return call{
		method: http.MethodPost, path: namespacePath(b.namespace(namespace)) + "/events", as: b.Name + "-user-" + strconv.Itoa(user),
		body: fmt.Sprintf(`{"apiVersion":"v1","kind":"Event","metadata":{"name":"load-%d"},"source":{"component":"ratelab"},`+
			`"involvedObject":{"kind":"Load","namespace":%q,"name":"object-%d"},"eventTime":%q,"type":"Normal",`+
			`"reportingComponent":"ratelab","reportingInstance":%[2]q,"action":"Load","reason":"Load","message":"Sent by ratelab load."}`,
			number, b.Name, item, now),
	}
}

func (b *Sandbox) Send(ctx context.Context, event *limiter.Event, number int) (*http.Response, error) {
	// A limit whose key the trace lacks is left out of the prediction. A key for
	// each event leaves it out on the server too.
	key := func(of []int32) int {
		if of == nil {
			return number
		}
		return int(of[event.Sender])
	}
	return b.cluster.roundTrip(ctx, b.write(int(b.namespaceOf[event.Sender]), key(b.userOf), key(b.itemOf), number))
}

func (*Sandbox) Judge(response *http.Response, body *bytes.Buffer) (live.Answer, error) {
	err := live.ReadBody(response.Body, body)
	switch {
	case response.StatusCode/100 == 2:
		return live.Answer{Verdict: limiter.Admitted, Tokens: limiter.NoTokens}, nil
	case response.StatusCode != http.StatusTooManyRequests:
		return live.Failure(live.StatusCause(response.StatusCode)), nil
	case bytes.Contains(body.Bytes(), []byte(limitReached)):
		return live.Answer{Verdict: limiter.Rejected, Tokens: limiter.NoTokens, RejectedBy: refusingLimits(body.String())}, nil
	case bytes.Contains(body.Bytes(), []byte("please try again later")):
		return live.Failure(causeFairness), nil
	}
	return live.Failure("HTTP 429 that names no limit"), err
}

const (
	limitReached  = "limit reached on type "
	causeFairness = "priority and fairness"
)

func refusingLimits(message string) string {
	var names []string
	for _, t := range eventlimit.Types {
		if strings.Contains(message, limitReached+string(t)+" ") {
			names = append(names, string(t))
		}
	}
	return strings.Join(names, "+")
}

func namespacePath(name string) string { return "/api/v1/namespaces/" + name }

func rbacPath(namespace, resource string) string {
	return "/apis/" + rbacGroup + "/v1/namespaces/" + namespace + "/" + resource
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
