package recorder

import (
	"bytes"
	"io"
	"net/http"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"
	"k8s.io/klog/v2"
)

func init() { klog.SetLogger(logr.Discard()) }

// A fate is what became of one emitted event.
type fate struct {
	kind   fateKind
	sentAt time.Duration
}

type fateKind string

const (
	overflowed fateKind = ""
	filtered   fateKind = "filtered"
	sent       fateKind = "sent"
)

const indexAnnotation = "index"

// A program is one broadcaster with its REST client. It also stands in for the API server, which accepts everything.
type program struct {
	record.EventRecorder
	start   time.Time
	emitted []emission
	fates   []fate
	current int // the event that last left the queue, which any request must be for
}

var storedEvent = []byte(`{"kind":"Event","apiVersion":"v1","metadata":{"name":"stored"}}`)

func (p *program) RoundTrip(request *http.Request) (*http.Response, error) {
	p.fates[p.current] = fate{sent, time.Since(p.start)}
	time.Sleep(p.emitted[p.current].latency)
	return &http.Response{
		StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}},
		Body: io.NopCloser(bytes.NewReader(storedEvent)),
	}, request.Body.Close()
}

// aggregateKey is the first code to see an event that has left the queue.
func (p *program) aggregateKey(event *corev1.Event) (string, string) {
	p.current, _ = strconv.Atoi(event.Annotations[indexAnnotation])
	p.fates[p.current].kind = filtered // unless a request follows
	return record.EventAggregatorByReasonFunc(event)
}

func (p *program) open(t *testing.T, s *sender) {
	client, err := corev1client.NewForConfig(&rest.Config{
		Host: "http://127.0.0.1", Transport: p, QPS: s.qps, Burst: s.burst,
	})
	if err != nil {
		t.Fatal(err)
	}
	broadcaster := record.NewBroadcaster(
		record.WithCorrelatorOptions(record.CorrelatorOptions{KeyFunc: p.aggregateKey}))
	t.Cleanup(broadcaster.Shutdown)
	broadcaster.StartRecordingToSink(&corev1client.EventSinkImpl{Interface: client.Events("")})
	p.EventRecorder = broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: s.component, Host: s.host})
}

// throughClientGo hands each event to client-go's own recorder, on a virtual clock.
func throughClientGo(t *testing.T, emitted []emission) []fate {
	fates := make([]fate, len(emitted))
	synctest.Test(t, func(t *testing.T) {
		start, programs := time.Now(), map[identity]*program{}
		for i, e := range emitted {
			p := programs[e.identity]
			if p == nil {
				p = &program{start: start, emitted: emitted, fates: fates}
				p.open(t, e.sender)
				programs[e.identity] = p
			}
			time.Sleep(e.at - time.Since(start))
			synctest.Wait() // whatever is due at this instant happens before the event is emitted
			object := &corev1.ObjectReference{Kind: "Pod", Namespace: e.namespace, Name: e.name, UID: types.UID(e.uid)}
			// Varied reasons and messages take events down each of the aggregator's and the counter's paths.
			p.AnnotatedEventf(object, map[string]string{indexAnnotation: strconv.Itoa(i)},
				e.eventType, "Reason"+strconv.Itoa(i%3), "message %d", i%29)
		}
		time.Sleep(365 * 24 * time.Hour) // until every queue is empty
	})
	return fates
}
