# Source: measured on kube-controller-manager 1.34.3. Each run of a CronJob makes
# five controller events, two as it is created and three once it has completed,
# and those of 30 CronJobs take 9 seconds. By its source, the kubelet adds four.
# Assumptions: the CronJobs are in one namespace, and each of these steps comes
# for all of them at once. The limit has the qps of SIGHUP's default and half its
# burst.
apiVersion: ratelab/v1
kind: Scenario
description: CronJobs average under 5 events a second. Why does a limit of 20 a second reject some?
duration: 10m
params: {jobs: 30}
config:
  apiVersion: eventratelimit.admission.k8s.io/v1alpha1
  kind: Configuration
  limits:
  - {type: Namespace, qps: 20, burst: 50}
streams:
- name: created
  client: none # as in the first minutes, before the spam filter cuts in
  start: 30s
  rate: ${jobs*2}/m
  arrival: even
  batch: ${jobs*2}
  senders: ${jobs}
  pick: round-robin
  attributes: &controller
    namespace: reports
    user: system:kube-controller-manager
    source.component: cronjob-controller
    object.kind: CronJob
    object.name: report-{i}
- name: started
  client: none # each run has a new pod, so no spam filter cuts in
  start: 35s
  rate: ${jobs*4}/m
  arrival: even
  batch: ${jobs*4}
  senders: ${jobs}
  pick: round-robin
  attributes:
    namespace: reports
    user: system:node:node-{i}
    source.component: kubelet
    source.host: node-{i}
    object.kind: Pod
    object.name: report-{i}
- name: completed
  client: none # as in the first minutes, before the spam filter cuts in
  start: 39s
  rate: ${jobs*3}/m
  arrival: even
  batch: ${jobs*3}
  senders: ${jobs}
  pick: round-robin
  attributes: *controller
expect:
# In each of ten minutes, 60, 120 and 90 events meet a burst of 50.
- {minRejected: 1200, maxRejected: 1200}
