# Source: Server 500/2000 is SIGHUP's default, and Namespace 50/100 the example
# in the Kubernetes documentation. A busy small cluster was measured at 245 to
# 417 events a second (github.com/kubernetes-sigs/agent-sandbox/pull/1283). The
# flood is an assumption: short CI pods on 40 nodes, each kubelet sending 20
# events a second of the 50 that it allows itself.
apiVersion: ratelab/v1
kind: Scenario
description: One namespace floods. Do the others still get through?
duration: 5m
config:
  apiVersion: eventratelimit.admission.k8s.io/v1alpha1
  kind: Configuration
  limits:
  - {type: Server, qps: 500, burst: 2000}
  - {type: Namespace, qps: 50, burst: 100, cacheSize: 2000}
streams:
- name: tenants
  rate: 250/s
  senders: 15000
  attributes:
    namespace: team-{i%50}
    user: system:node:node-{i%300}
    source.component: kubelet
    source.host: node-{i%300}
    object.kind: Pod
    object.name: pod-{i}
- name: flood
  noisy: true
  start: 1m
  stop: 3m
  rate: 800/s
  senders: 24000
  pick: round-robin
  attributes:
    namespace: ci
    user: system:node:runner-{i%40}
    source.component: kubelet
    source.host: runner-{i%40}
    object.kind: Pod
    object.name: build-{i}
expect:
- {stream: flood, minRejected: 90%}
