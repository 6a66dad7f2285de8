package apf

import (
	"context"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	v1 "k8s.io/api/flowcontrol/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/feature"
	"k8s.io/apiserver/pkg/util/flowcontrol"
	estimate "k8s.io/apiserver/pkg/util/flowcontrol/request"
	apply "k8s.io/client-go/applyconfigurations/flowcontrol/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	typed "k8s.io/client-go/kubernetes/typed/flowcontrol/v1"
	"k8s.io/klog/v2"

	"github.com/ratelab/ratelab/limiter/apf/config"
)

func TestMain(m *testing.M) {
	klog.SetLogger(logr.Discard())
	feature.DefaultFeatureSupportChecker = currentEtcd{}
	os.Exit(m.Run())
}

// currentEtcd answers for an etcd that lets the watch cache serve consistent lists.
type currentEtcd struct{ feature.FeatureSupportChecker }

func (currentEtcd) Supports(storage.Feature) bool { return true }

// A statusSink drops the controller's writes of status. Each would count as a change of config, and lend seats.
type statusSink struct{ typed.FlowcontrolV1Interface }

type schemaSink struct{ typed.FlowSchemaInterface }

func (statusSink) FlowSchemas() typed.FlowSchemaInterface { return schemaSink{} }

func (schemaSink) ApplyStatus(
	context.Context, *apply.FlowSchemaApplyConfiguration, metav1.ApplyOptions,
) (*v1.FlowSchema, error) {
	return new(v1.FlowSchema), nil
}

// A server is one replica of upstream's machinery.
type server struct {
	controller flowcontrol.Interface
	dropped    flowcontrol.DroppedRequestsTracker
}

// startServer must be called in a synctest bubble, and runs until the context ends.
func startServer(ctx context.Context, t *testing.T, tr *trial) server {
	cluster := fake.NewSimpleClientset()
	for _, o := range config.Merge(tr.objects) {
		var err error
		if o.Schema != nil {
			err = cluster.Tracker().Add(o.Schema)
		} else {
			err = cluster.Tracker().Add(o.Level)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	factory := informers.NewSharedInformerFactory(cluster, 0)
	s := server{flowcontrol.New(factory, statusSink{}, tr.seats), flowcontrol.NewDroppedRequestsTracker()}
	factory.Start(ctx.Done())
	synctest.Wait() // with full caches, the controller starts at this instant
	go func() { _ = s.controller.Run(ctx.Done()) }()
	return s
}

// runUpstream returns what Kubernetes does with each request of a trial.
func runUpstream(t *testing.T, tr *trial) []outcome {
	outcomes := make([]outcome, len(tr.events))
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		servers := make([]server, tr.replicas)
		for i := range servers {
			servers[i] = startServer(ctx, t, tr)
		}
		callers := make([]caller, len(tr.senders))
		for i, s := range tr.senders {
			callers[i] = newCaller(tr, s, servers[0].controller)
		}
		time.Sleep(tr.uptime)

		origin := time.Now()
		var inFlight sync.WaitGroup
		for i, event := range tr.events {
			time.Sleep(time.Until(origin.Add(event.At)))
			synctest.Wait()
			inFlight.Go(func() { outcomes[i] = callers[event.Sender].call(servers[event.Replica], event.Latency) })
		}
		inFlight.Wait()
		time.Sleep(time.Minute) // for the writes that linger
	})
	return outcomes
}

// A caller makes one sender's requests.
type caller struct {
	sender
	digest    flowcontrol.RequestDigest
	request   *http.Request
	estimator estimate.WorkEstimatorFunc
}

func newCaller(tr *trial, s sender, controller flowcontrol.Interface) caller {
	info := &request.RequestInfo{Verb: s.verb, Path: s.target.path, Namespace: s.namespace, Name: s.name}
	if info.Path == "" {
		info.IsResourceRequest, info.APIGroup = true, s.target.group
		info.Resource, info.Subresource, _ = strings.Cut(s.target.resource, "/")
	}
	count := func(resource string) (storage.Stats, error) {
		objects, ok := tr.storage.Resources[resource]
		if !ok {
			return storage.Stats{}, estimate.ObjectCountNotFoundErr
		}
		return storage.Stats{ObjectCount: objects.Count, EstimatedAverageObjectSizeBytes: objects.MeanBytes}, nil
	}
	watchers := func(*request.RequestInfo) int { return s.watchers }
	ctx := request.WithRequestInfo(context.Background(), info)
	who := &user.DefaultInfo{Name: s.user, Groups: s.groups}
	defaults := estimate.DefaultWorkEstimatorConfig()
	return caller{
		sender:    s,
		digest:    flowcontrol.RequestDigest{RequestInfo: info, User: who},
		request:   (&http.Request{URL: &url.URL{RawQuery: s.query}}).WithContext(ctx),
		estimator: estimate.NewWorkEstimator(count, watchers, defaults, controller.GetMaxSeats),
	}
}

func (c *caller) call(s server, latency time.Duration) outcome {
	ctx, cancel := context.WithTimeout(c.request.Context(), c.waitLimit)
	defer cancel()
	var o outcome
	arrived := time.Now()
	classified := func(schema *v1.FlowSchema, level *v1.PriorityLevelConfiguration, _ string) {
		o.schema, o.level, o.verdict = schema.Name, level.Name, "queue-full"
		if l := level.Spec.Limited; l != nil && l.LimitResponse.Type == v1.LimitResponseTypeReject {
			o.verdict = "concurrency-limit"
		}
	}
	cost := func() estimate.WorkEstimate {
		w := estimate.WorkEstimate{InitialSeats: uint64(c.seats)}
		if c.seats == 0 {
			w = c.estimator(c.request, o.schema, o.level)
		}
		o.seats, o.finalSeats, o.linger = int(w.InitialSeats), int(w.FinalSeats), w.AdditionalLatency
		return w
	}
	queued := func(bool) { o.verdict = "time-out" }
	execute := func() {
		o.verdict, o.wait = "served", time.Since(arrived)
		time.Sleep(latency)
	}
	s.controller.Handle(ctx, c.digest, classified, cost, queued, execute)
	if o.verdict != "served" {
		s.dropped.RecordDroppedRequest(o.level)
		o.wait, o.retryAfter = time.Since(arrived), time.Duration(s.dropped.GetRetryAfter(o.level))*time.Second
	}
	return o
}
