# Source: measured on kube-controller-manager 1.34.3. After a restart it writes
# one event for each Node, all in the default namespace: 30 at once, and then the
# 20 a second that its client allows. Its queue holds 1,000 and drops the rest.
# The param counts the Nodes past the first 30. The limits are the example in the
# Kubernetes documentation.
apiVersion: ratelab/v1
kind: Scenario
description: The controller manager restarts and reports on every node. How much of that is lost?
duration: 90s
params: {objects: 970}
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
    namespace: default
    user: system:kube-controller-manager
    source.component: node-controller
    object.kind: Node
    object.name: node-{i}
- name: resync
  start: 10.1s
  stop: 58.7s # the queue has dropped the rest
  rate: 20/s
  arrival: even
  count: ${objects}
  senders: ${objects}
  pick: round-robin
  attributes:
    <<: *controller
    object.name: node-{i+30}
expect:
- {stream: client-burst, maxRejected: 0}
- {stream: resync, minRejected: 45%, maxRejected: 50%}
