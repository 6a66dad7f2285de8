# Source: 3,759 events in one second on 4,000 nodes
# (github.com/kubernetes/kubernetes/issues/47899). A crash loop then gives one
# event per 12 s (issues/47366), until the kubelet's spam filter, after 25, lets
# through one per 5 minutes. The limits are RKE's default and the Kubernetes
# documentation's example.
apiVersion: ratelab/v1
kind: Scenario
description: A DaemonSet crashes on every node. Who else in kube-system loses events?
duration: 10m
params: {nodes: 4000}
config:
  apiVersion: eventratelimit.admission.k8s.io/v1alpha1
  kind: Configuration
  limits:
  - {type: Server, qps: 5000, burst: 20000}
  - {type: Namespace, qps: 50, burst: 100, cacheSize: 2000}
streams:
- name: first-crash
  noisy: true
  start: 1m
  rate: ${nodes*0.94}/s
  count: ${nodes}
  senders: ${nodes}
  pick: round-robin
  attributes: &agent
    namespace: kube-system
    user: system:node:node-{i}
    source.component: kubelet
    source.host: node-{i}
    object.kind: Pod
    object.name: agent-{i}
- name: crash-loop
  noisy: true
  start: 62s
  rate:
  - {at: 350s, rate: "${nodes}/12s"}
  - {at: 350s, rate: "${nodes}/5m"}
  senders: ${nodes}
  pick: round-robin
  attributes: *agent
- name: kube-system
  rate: 2/s
  senders: 200
  attributes:
    namespace: kube-system
    user: system:serviceaccount:kube-system:controller-{i%10}
    source.component: controller-{i%10}
    object.kind: Deployment
    object.name: addon-{i}
- name: tenants
  rate: 100/s
  senders: ${nodes*5}
  attributes:
    namespace: team-{i%200}
    user: system:node:node-{i%${nodes}}
    source.component: kubelet
    source.host: node-{i%${nodes}}
    object.kind: Pod
    object.name: pod-{i}
expect:
- {stream: first-crash, minRejected: 90%}
- {stream: kube-system, minRejected: 30%}
- {stream: tenants, maxRejected: 0}
