# Source: RKE's default limit. A kubelet sends at most 50 events a second, and
# 25 at once about one pod. The storm is an assumption: every node restarts its
# 110 pods, with four events each, in about a minute.
apiVersion: ratelab/v1
kind: Scenario
description: What does RKE's default of Server 5000/20000 do to a cluster-wide storm?
duration: 4m
params: {nodes: 1000}
config:
  apiVersion: eventratelimit.admission.k8s.io/v1alpha1
  kind: Configuration
  limits:
  - {type: Server, qps: 5000, burst: 20000}
streams:
- name: routine
  rate: ${nodes*0.1}/s
  senders: ${nodes*30}
  attributes:
    namespace: team-{i%200}
    user: system:node:node-{i%${nodes}}
    source.component: kubelet
    source.host: node-{i%${nodes}}
    object.kind: Pod
    object.name: job-{i}
- name: storm
  noisy: true
  rate:
  - {at: 60s, rate: 0/s}
  - {at: 75s, rate: "${nodes*8}/s"}
  - {at: 115s, rate: "${nodes*8}/s"}
  - {at: 130s, rate: 0/s}
  senders: ${nodes*110}
  pick: round-robin
  attributes:
    namespace: team-{i%200}
    user: system:node:node-{i%${nodes}}
    source.component: kubelet
    source.host: node-{i%${nodes}}
    object.kind: Pod
    object.name: pod-{i}
expect:
# Most of the storm still reaches etcd, and routine events are lost with the rest.
- {stream: storm, minRejected: 20%, maxRejected: 30%}
- {stream: routine, minRejected: 3%}
