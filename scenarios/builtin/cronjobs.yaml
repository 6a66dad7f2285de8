# Source: about 4,000 CronJob events an hour, so 67 on each minute
# (github.com/ovh/public-cloud-roadmap/issues/412). Assumptions: they come from
# kubelets on different nodes, so no one client paces them, and fall in one
# namespace. The limit has the qps of SIGHUP's default and half its burst.
apiVersion: ratelab/v1
kind: Scenario
description: CronJobs average one event a second. Why does a limit of 20 a second refuse some?
duration: 10m
params: {jobs: 67}
config:
  apiVersion: eventratelimit.admission.k8s.io/v1alpha1
  kind: Configuration
  limits:
  - {type: Namespace, qps: 20, burst: 50}
streams:
- name: on-the-minute
  start: 30s
  rate: ${jobs}/m
  arrival: even
  batch: ${jobs}
  senders: ${jobs}
  pick: round-robin
  attributes:
    namespace: reports
    user: system:node:node-{i}
    source.component: kubelet
    source.host: node-{i}
    object.kind: Pod
    object.name: report-{i}
expect:
# Each minute's 67 meet a burst of 50.
- {minRejected: 170, maxRejected: 170}
