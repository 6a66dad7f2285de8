# Source: a restarted controller writes one event for each of over 1,000 objects,
# as fast as its client allows (github.com/kubernetes-retired/kube-aws/issues/1614).
# kube-controller-manager allows a burst of 30 and then 20 a second. The limits
# are the example in the Kubernetes documentation.
apiVersion: ratelab/v1
kind: Scenario
description: A controller restarts and reports on every object. How much of that is lost?
duration: 90s
params: {objects: 1200}
config:
  apiVersion: eventratelimit.admission.k8s.io/v1alpha1
  kind: Configuration
  limits:
  - {type: Namespace, qps: 50, burst: 100, cacheSize: 2000}
  - {type: User, qps: 10, burst: 50}
streams:
- name: client-burst
  start: 10s
  rate: 500/s # one request at a time, about 2 ms each
  arrival: even
  count: 30
  senders: 30
  pick: round-robin
  attributes: &controller
    namespace: team-{i%40}
    user: system:kube-controller-manager
    source.component: node-controller
    object.kind: Pod
    object.name: first-{i}
- name: resync
  start: 10.1s
  rate: 20/s
  arrival: even
  count: ${objects}
  senders: ${objects}
  pick: round-robin
  attributes:
    <<: *controller
    object.name: pod-{i}
expect:
- {stream: client-burst, maxRejected: 0}
- {stream: resync, minRejected: 45%, maxRejected: 50%}
