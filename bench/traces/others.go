package traces

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"time"
)

// CSV returns rows from 20,000 pods, with times in seconds.
func CSV(rows int) []byte {
	return table(rows, "time,namespace,user,source.host,object.name\n", func(at time.Duration, p pod) string {
		return fmt.Sprintf("%.6f,%s,system:node:%s,%[3]s,%s\n", at.Seconds(), p.namespace, p.node, p.name)
	})
}

// JSONLines returns the same events as CSV, with timestamps.
func JSONLines(rows int) []byte {
	return table(rows, "", func(at time.Duration, p pod) string {
		return fmt.Sprintf(`{"time":%q,"namespace":%q,"user":"system:node:%s","source":{"host":%[3]q},`+
			`"object":{"name":%q}}`+"\n",
			epoch.Add(at).Format(microseconds), p.namespace, p.node, p.name)
	})
}

func table(rows int, header string, row func(time.Duration, pod) string) []byte {
	out, random := bytes.NewBufferString(header), rand.New(rand.NewPCG(1, 2))
	for i := range rows {
		out.WriteString(row(time.Duration(i)*500*time.Microsecond, podNumbered(random.IntN(20_000))))
	}
	return out.Bytes()
}

const jsonItem = `
        {
            "apiVersion": "v1",
            "count": %d,
            "eventTime": null,
            "firstTimestamp": %q,
            "involvedObject": {
                "apiVersion": "v1",
                "kind": "Pod",
                "name": %q,
                "namespace": %q,
                "resourceVersion": "717",
                "uid": %q
            },
            "kind": "Event",
            "lastTimestamp": %q,
            "message": "Back-off restarting failed container app in pod %[3]s",
            "metadata": {
                "creationTimestamp": %[2]q,
                "name": "%[3]s.%[8]x",
                "namespace": %[4]q,
                "resourceVersion": "721",
                "uid": "6c7b1f92-14bd-4aee-944f-76e31fa43a02"
            },
            "reason": "BackOff",
            "reportingComponent": "kubelet",
            "reportingInstance": %[7]q,
            "source": {
                "component": "kubelet",
                "host": %[7]q
            },
            "type": "Warning"
        }`

const yamlItem = `- apiVersion: v1
  count: %d
  eventTime: null
  firstTimestamp: %q
  involvedObject:
    apiVersion: v1
    kind: Pod
    name: %s
    namespace: %s
    resourceVersion: "717"
    uid: %s
  kind: Event
  lastTimestamp: %q
  message: Back-off restarting failed container app in pod
    %[3]s
  metadata:
    creationTimestamp: %[2]q
    name: %[3]s.%[8]x
    namespace: %[4]s
    resourceVersion: "721"
    uid: 6c7b1f92-14bd-4aee-944f-76e31fa43a02
  reason: BackOff
  reportingComponent: kubelet
  reportingInstance: %[7]s
  source:
    component: kubelet
    host: %[7]s
  type: Warning
`

// JSONDump returns what kubectl get events -o json prints for an hour of events.
func JSONDump(items int) []byte {
	return dump(items, "{\n    \"apiVersion\": \"v1\",\n    \"items\": [", jsonItem, ",",
		"\n    ],\n    \"kind\": \"List\"\n}\n")
}

// YAMLDump returns the same events as JSONDump, as -o yaml prints them.
func YAMLDump(items int) []byte {
	return dump(items, "apiVersion: v1\nitems:\n", yamlItem, "", "kind: List\n")
}

func dump(items int, start, item, separator, end string) []byte {
	out, random := bytes.NewBufferString(start), rand.New(rand.NewPCG(1, 2))
	for i := range items {
		if i > 0 {
			out.WriteString(separator)
		}
		p, repeats := podNumbered(i/eventsPerPod), random.IntN(4)
		first := epoch.Add(time.Duration(random.Int64N(int64(time.Hour))))
		last := first.Add(time.Duration(repeats) * time.Minute)
		fmt.Fprintf(out, item, 1+repeats, first.Format(time.RFC3339), p.name, p.namespace, p.uid,
			last.Format(time.RFC3339), p.node, first.UnixNano())
	}
	out.WriteString(end)
	return out.Bytes()
}
