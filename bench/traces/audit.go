// Package traces makes up large traces in each format, the same on every call.
package traces

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"time"
)

var epoch = time.Date(2026, 3, 14, 0, 0, 0, 0, time.UTC)

const (
	microseconds = "2006-01-02T15:04:05.000000Z"
	nodes        = 1000
	namespaces   = 200
)

// A pod is what an event is about.
type pod struct{ namespace, name, uid, node string }

func podNumbered(i int) pod {
	return pod{
		namespace: fmt.Sprint("team-", i%namespaces), name: fmt.Sprintf("checkout-6f795cc95b-%06x", i),
		uid: fmt.Sprintf("5bed80ce-df86-4d56-884d-%012x", i), node: fmt.Sprint("node-", i%nodes),
	}
}

// A request is logged twice: as it arrives, and with its bodies as it completes.
type request struct {
	level, verb, uri, user, objectRef string
	code                              int
	body                              string
}

// Audit writes about size bytes of a busy cluster's audit log, at 2,000 requests a second,
// and returns how many writes in it reach the limiter. The given share of the requests
// write events; the rest renew leases, read, and update pods.
func Audit(w io.Writer, size int64, eventShare float64) (writes int, err error) {
	out, random := bufio.NewWriterSize(w, 1<<20), rand.New(rand.NewPCG(1, 2))
	now, created := epoch, 0
	for id, written := 0, int64(0); written < size; id++ {
		now = now.Add(time.Duration(random.ExpFloat64() * float64(500*time.Microsecond)))
		r := otherRequest(random)
		if random.Float64() < eventShare {
			writes++
			if created > 0 && random.IntN(3) == 0 {
				r = patchEvent(max(0, created-1-random.IntN(5000)), now)
			} else {
				r, created = createEvent(created, now), created+1
			}
		}
		received := now.Add(-time.Duration(random.IntN(3000)) * time.Microsecond)
		n, err := r.log(out, id, received, now)
		if err != nil {
			return 0, err
		}
		written += int64(n)
	}
	return writes, out.Flush()
}

func (r request) log(w io.Writer, id int, received, completed time.Time) (int, error) {
	start := fmt.Sprintf(`{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":%q,`+
		`"auditID":"41c27053-29de-482a-ab75-%012x","stage":`, r.level, id)
	middle := fmt.Sprintf(`,"requestURI":%q,"verb":%q,"user":{"username":%q,"groups":["system:nodes",`+
		`"system:authenticated"],`+
		`"extra":{"authentication.kubernetes.io/credential-id":`+
		`["X509SHA256=7d154340c79c49aea087b32cac6ac0807d154340c79c49aea087b32cac6ac080"]}},`+
		`"sourceIPs":["192.0.2.17"],"userAgent":"kubelet/v1.34.3 (linux/amd64) kubernetes/df11db1","objectRef":%s`,
		r.uri, r.verb, r.user, r.objectRef)
	return fmt.Fprintf(w, `%[1]s"RequestReceived"%[2]s,"requestReceivedTimestamp":%[3]q,"stageTimestamp":%[3]q}`+"\n"+
		`%[1]s"ResponseComplete"%[2]s,"responseStatus":{"metadata":{},"code":%[5]d}%[6]s,`+
		`"requestReceivedTimestamp":%[3]q,"stageTimestamp":%[4]q,`+
		`"annotations":{"authorization.k8s.io/decision":"allow","authorization.k8s.io/reason":""}}`+"\n",
		start, middle, received.Format(microseconds), completed.Format(microseconds), r.code, r.body)
}

// eventsPerPod is what a pod's start brings: pulling, pulled, created, started.
const eventsPerPod = 4

func eventRequest(event int) (request, pod, string) {
	p := podNumbered(event / eventsPerPod)
	name := fmt.Sprintf("%s.18f705e0%08x", p.name, event)
	return request{
		level: "Request", uri: "/api/v1/namespaces/" + p.namespace + "/events", user: "system:node:" + p.node,
		objectRef: fmt.Sprintf(`{"resource":"events","namespace":%q,"name":%q,"apiVersion":"v1"}`, p.namespace, name),
	}, p, name
}

func createEvent(event int, now time.Time) request {
	r, p, name := eventRequest(event)
	r.verb, r.code = "create", 201
	r.body = fmt.Sprintf(`,"requestObject":{"kind":"Event","apiVersion":"v1","metadata":{"name":%q,"namespace":%[2]q},`+
		`"involvedObject":{"kind":"Pod","namespace":%[2]q,"name":%q,"uid":%q,"apiVersion":"v1",`+
		`"resourceVersion":"219","fieldPath":"spec.containers{app}"},`+
		`"reason":"Pulled","message":"Container image \"checkout:1.4\" already present on `+
		`machine","source":{"component":"kubelet","host":%[5]q},`+
		`"firstTimestamp":%[6]q,"lastTimestamp":%[6]q,"count":1,"type":"Normal","eventTime":null,`+
		`"reportingComponent":"kubelet","reportingInstance":%[5]q}`,
		name, p.namespace, p.name, p.uid, p.node, now.Format(time.RFC3339))
	return r
}

func patchEvent(event int, now time.Time) request {
	r, _, name := eventRequest(event)
	r.verb, r.code, r.uri = "patch", 200, r.uri+"/"+name
	r.body = fmt.Sprintf(`,"requestObject":{"count":2,"lastTimestamp":%q,"message":"Back-off restarting failed `+
		`container"}`, now.Format(time.RFC3339))
	return r
}

var podStatus = `,"requestObject":{"status":{"conditions":[` +
	strings.Repeat(`{"lastProbeTime":null,"lastTransitionTime":"2026-03-14T00:00:00Z","status":"True","type":"Ready"},`,
		14) + `{}],"phase":"Running"}}`

func otherRequest(random *rand.Rand) request {
	p := podNumbered(random.IntN(100_000))
	r := request{level: "Metadata", user: "system:node:" + p.node, code: 200}
	switch pick := random.IntN(100); {
	case pick < 35:
		r.verb, r.uri = "update", "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/"+p.node
		r.objectRef = fmt.Sprintf(`{"resource":"leases","namespace":"kube-node-lease","name":%q,`+
			`"apiGroup":"coordination.k8s.io","apiVersion":"v1"}`, p.node)
	case pick < 38:
		r.verb, r.uri = "list", "/api/v1/namespaces/"+p.namespace+"/events?limit=500"
		r.objectRef = fmt.Sprintf(`{"resource":"events","namespace":%q,"apiVersion":"v1"}`, p.namespace)
	default:
		r.verb, r.uri = "get", "/api/v1/namespaces/"+p.namespace+"/pods/"+p.name
		r.objectRef = fmt.Sprintf(`{"resource":"pods","namespace":%q,"name":%q,"apiVersion":"v1"}`, p.namespace, p.name)
		if pick >= 85 {
			r.level, r.verb, r.body = "Request", "patch", podStatus
		}
	}
	return r
}
