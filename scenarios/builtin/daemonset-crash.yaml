# Source: a DaemonSet crashed on 4,000 nodes within about a second
# (github.com/kubernetes/kubernetes/issues/47899). By the kubelet's source, each
# restart makes three Normal events, and a BackOff warning follows about every 12
# seconds. Its spam filter counts Normal events and warnings apart, and lets
# through 25 of each and then one per 5 minutes. Restarts come ever further
# apart: five more in the first 5 minutes, and then one per 5 minutes. The limits
# are RKE's default and the Kubernetes documentation's example.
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
  rate: [{at: 61s, rate: "${nodes*3}/s"}, {at: 61s, rate: "${nodes}/s"}]
  count: ${nodes*4}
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
- name: restarts
  noisy: true
  start: 70s
  rate:
  - {at: 370s, rate: "${nodes*15}/5m"}
  - {at: 370s, rate: "${nodes*3}/5m"}
  - {at: 25m, rate: "${nodes*3}/5m"}
  - {at: 25m, rate: "${nodes}/5m"} # the spam filter cuts in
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
