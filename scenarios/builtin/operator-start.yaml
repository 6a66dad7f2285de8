# Source: client-go's event recorder, run on a virtual clock. It queues 1,000
# events and drops the rest in silence, and by default it sends 5 a second with a
# burst of 10. An operator built on controller-runtime v0.21 or later has no such
# throttle: try that with --set qps=-1. The pace of 200 objects a second is an
# assumption. The limits are the example in the Kubernetes documentation.
apiVersion: ratelab/v1
kind: Scenario
description: An operator starts and reports on 2,000 objects. Where do its events go?
params: {objects: 2000, qps: 5, burst: 10}
config:
  apiVersion: eventratelimit.admission.k8s.io/v1alpha1
  kind: Configuration
  limits:
  - {type: Namespace, qps: 50, burst: 100, cacheSize: 2000}
  - {type: User, qps: 10, burst: 50}
streams:
- name: operator
  rate: 200/s
  arrival: even
  count: ${objects}
  senders: ${objects}
  pick: round-robin
  client:
    recorder: core
    qps: ${qps}
    burst: ${burst}
  attributes:
    namespace: team-{i%50}
    user: system:serviceaccount:widgets:operator
    source.component: widget-operator
    object.kind: Widget
    object.name: widget-{i}
expect:
# The server rejects nothing, and yet nearly half of the events are lost.
- {stream: operator, maxRejected: 0, maxLost: 50%}
