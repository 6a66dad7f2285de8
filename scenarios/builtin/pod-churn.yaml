# Source: 484 events a second for five minutes, from many kubelets in few
# namespaces (github.com/kubernetes/kubernetes/issues/141022), under the limits
# of kubespray's hardening guide. That is about 120 pods a second, six times what
# one controller makes at its default QPS, so it takes several controllers or a
# raised QPS. The numbers of nodes and namespaces, and the scheduler's rate, are
# assumptions.
apiVersion: ratelab/v1
kind: Scenario
description: Do a hardening guide's limits let heavy pod churn through?
duration: 5m
params: {nodes: 500, namespaces: 4}
config:
  apiVersion: eventratelimit.admission.k8s.io/v1alpha1
  kind: Configuration
  limits:
  - {type: Namespace, qps: 50, burst: 100, cacheSize: 2000}
  - {type: User, qps: 50, burst: 100}
streams:
- name: kubelets
  rate: 484/s
  senders: 36000
  pick: round-robin
  attributes:
    namespace: batch-{i%${namespaces}}
    user: system:node:node-{i%${nodes}}
    source.component: kubelet
    source.host: node-{i%${nodes}}
    object.kind: Pod
    object.name: pod-{i}
- name: scheduler
  rate: 50/s
  senders: ${namespaces}
  attributes:
    api: events.k8s.io
    namespace: batch-{i}
    user: system:kube-scheduler
expect:
- {stream: kubelets, minRejected: 55%, maxRejected: 62%}
