# A model of a whole cluster's busiest half hour, for `ratelab plan` when there
# is no audit log. Set its params with --set; churn is the share of all pods
# that are replaced each hour.
#
# Measured on kube-controller-manager 1.34.3 and client-go:
# - Rolling out Deployments of 10 pods makes 2.7 controller events for each pod.
# - One ReplicaSet makes 20 pods a second in a cluster of any size.
# - A CronJob's run makes five controller events. Those of 30 CronJobs take 9
#   seconds.
# - A lost node makes one event for each of its pods, and eviction two more.
# - A restart makes one event for each Node, all in the default namespace: 30 at
#   once, then 20 a second, and about 1,000 at most.
# - An operator with no client throttle (controller-runtime v0.21 or later) that
#   goes through 2,000 objects in 10 seconds sends all their events, 200 a second.
#
# From the kubelet's source: replacing a pod makes four events (Killing, Pulled,
# Created, Started), and so does starting one whose image has to be pulled. A
# crash makes three as the container restarts, and then a BackOff. The
# scheduler's event is exempt.
#
# From a public report: a DaemonSet crashed on 4,000 nodes within about a second
# (github.com/kubernetes/kubernetes/issues/47899).
#
# Assumptions: the default params; pods have one container; pods and the
# operator's objects are spread evenly over namespaces and nodes; each upset
# happens once, and none overlap. There are no add-ons, such as Argo CD, and
# nothing is marked noisy.
#
# The limit is RKE's and MicroK8s' default, for `run` and `sweep` to try.
# `ratelab plan cluster` leaves it out, since it is not yours. In a copy of this
# file, replace it with your own limits, or remove it.
apiVersion: ratelab/v1
kind: Scenario
description: What limits does a cluster of this size need?
duration: 30m
params: {nodes: 100, podsPerNode: 30, namespaces: 50, churn: 0.5, rolloutPods: 300, cronJobs: 30, operatorObjects: 2000}
config:
  apiVersion: eventratelimit.admission.k8s.io/v1alpha1
  kind: Configuration
  limits:
  - {type: Server, qps: 5000, burst: 20000}
streams:
- name: kubelets
  rate: ${nodes*podsPerNode*churn*4}/h
  senders: ${nodes*podsPerNode}
  attributes: &pod
    namespace: team-{i%${namespaces}}
    user: system:node:node-{i%${nodes}}
    source.component: kubelet
    source.host: node-{i%${nodes}}
    object.kind: Pod
    object.name: pod-{i}
- name: controllers
  client: none # each rollout has a new ReplicaSet, so no spam filter cuts in
  rate: ${nodes*podsPerNode*churn*2.7}/h
  senders: ${namespaces}
  attributes: &controller
    namespace: team-{i%${namespaces}}
    user: system:kube-controller-manager
    source.component: replicaset-controller
    object.kind: ReplicaSet
    object.name: app-{i}
- name: scheduler
  rate: ${nodes*podsPerNode*churn}/h
  attributes: {api: events.k8s.io, namespace: team-0, user: "system:kube-scheduler"}
- name: cronjobs-created
  client: none # as in the first minutes, before the spam filter cuts in
  start: 30s
  rate: ${cronJobs*2}/m
  arrival: even
  batch: ${cronJobs*2}
  senders: ${cronJobs}
  pick: round-robin
  attributes: &cronjob
    <<: *controller
    namespace: jobs
    source.component: cronjob-controller
    object.kind: CronJob
    object.name: report-{i}
- name: cronjobs-started
  client: none # each run has a new pod, so no spam filter cuts in
  start: 35s
  rate: ${cronJobs*4}/m
  arrival: even
  batch: ${cronJobs*4}
  senders: ${cronJobs}
  pick: round-robin
  attributes:
    <<: *pod
    namespace: jobs
    object.name: report-{i}
- name: cronjobs-completed
  client: none # as in the first minutes, before the spam filter cuts in
  start: 39s
  rate: ${cronJobs*3}/m
  arrival: even
  batch: ${cronJobs*3}
  senders: ${cronJobs}
  pick: round-robin
  attributes: *cronjob
- name: rollout
  start: 5m
  rate: 80/s
  arrival: even
  count: ${rolloutPods*4}
  senders: ${rolloutPods}
  pick: round-robin
  attributes:
    <<: *pod
    namespace: team-0
    object.name: web-{i}
- name: node-loss
  start: 9m
  rate: 67/s
  arrival: even
  count: ${podsPerNode}
  senders: ${podsPerNode}
  pick: round-robin
  attributes: &lost
    <<: *controller
    source.component: node-controller
    object.kind: Pod
    object.name: pod-{i}
- name: eviction
  start: 14m
  rate: 40/s # two controllers, at 20 a second each
  arrival: even
  count: ${podsPerNode*2}
  senders: ${podsPerNode}
  pick: round-robin
  attributes: *lost
- name: eviction-kubelets
  start: 14m
  rate: 80/s
  arrival: even
  count: ${podsPerNode*4}
  senders: ${podsPerNode}
  pick: round-robin
  attributes: *pod
- name: controller-restart
  start: 18m
  stop: 18m48.66s # the recorder's queue has dropped the rest
  rate: [{at: 18m60ms, rate: 500/s}, {at: 18m60ms, rate: 20/s}]
  arrival: even
  count: ${nodes}
  senders: ${nodes}
  pick: round-robin
  attributes:
    <<: *lost
    namespace: default
    object.kind: Node
    object.name: node-{i}
- name: operator
  start: 21m
  rate: 200/s
  arrival: even
  count: ${operatorObjects}
  senders: ${operatorObjects}
  pick: round-robin
  attributes:
    namespace: team-{i%${namespaces}}
    user: system:serviceaccount:widgets:operator
    source.component: widget-operator
    object.kind: Widget
    object.name: widget-{i}
- name: daemonset-crash
  start: 25m
  rate: [{at: 25m1s, rate: "${nodes*3}/s"}, {at: 25m1s, rate: "${nodes}/s"}]
  arrival: even
  count: ${nodes*4}
  senders: ${nodes}
  pick: round-robin
  attributes:
    <<: *pod
    namespace: kube-system
    object.name: agent-{i}
expect:
- {maxRejected: 0}
