# The work that any cluster does sooner or later. `ratelab plan` keeps its
# limits high enough for this, even if the traffic that it is given has none.
#
# Measured on kube-controller-manager 1.34.3, which writes every controller's
# events as one user unless --use-service-account-credentials is set:
# - A ReplicaSet makes 20 pods a second. Its own events stop at 25, where the
#   spam filter cuts in.
# - A restart makes one event for each Node, all in the default namespace: 30 at
#   once, then 20 a second, until the recorder's queue of 1,000 is empty.
# - A lost node makes one event for each of its pods, and eviction two more.
# - A CronJob's run makes five events. Those of 30 CronJobs take 9 seconds.
#
# From the kubelet's source: starting a container makes four events, if its
# image has to be pulled.
#
# Assumptions: pods have one container. Each piece of work falls in one
# namespace, and none overlap. The 300 pods land on three nodes, the fewest that
# can hold them, and the lost node is full, with 110 pods. The limits are the
# example in the Kubernetes documentation.
apiVersion: ratelab/v1
kind: Scenario
description: Do these limits admit a rollout, a controller restart, a lost node and CronJobs?
duration: 6m
config:
  apiVersion: eventratelimit.admission.k8s.io/v1alpha1
  kind: Configuration
  limits:
  - {type: Namespace, qps: 50, burst: 100, cacheSize: 2000}
  - {type: User, qps: 10, burst: 50}
streams:
- name: rollout-replicaset
  start: 10s
  rate: 500/s # one request at a time, about 2 ms each
  arrival: even
  count: 25
  attributes: &controller
    namespace: shop
    user: system:kube-controller-manager
    source.component: replicaset-controller
    object.kind: ReplicaSet
    object.name: web
- name: rollout-kubelets
  start: 10s
  rate: 80/s
  arrival: even
  batch: 4
  count: 1200
  senders: 1200
  pick: round-robin
  attributes: &kubelet
    namespace: shop
    user: system:node:node-{i/4%3}
    source.component: kubelet
    source.host: node-{i/4%3}
    object.kind: Pod
    object.name: web-{i/4}
- name: controller-restart
  start: 1m
  rate: [{at: 60060ms, rate: 500/s}, {at: 60060ms, rate: 20/s}]
  arrival: even
  count: 1002
  senders: 1002
  pick: round-robin
  attributes:
    <<: *controller
    namespace: default
    source.component: node-controller
    object.kind: Node
    object.name: node-{i}
- name: node-loss
  start: 3m
  rate: 67/s
  arrival: even
  count: 110
  senders: 110
  pick: round-robin
  attributes: &lost
    <<: *controller
    source.component: node-controller
    object.kind: Pod
    object.name: lost-{i%110}
- name: eviction
  start: 4m
  rate: 40/s # two controllers, at 20 a second each
  arrival: even
  count: 220
  senders: 220
  pick: round-robin
  attributes: *lost
- name: eviction-kubelets
  start: 4m
  rate: 80/s
  arrival: even
  batch: 4
  count: 440
  senders: 440
  pick: round-robin
  attributes:
    <<: *kubelet
    object.name: replacement-{i/4}
- name: cronjob-controllers
  start: 5m
  rate: [{at: 301s, rate: 45/s}, {at: 301s, rate: 15/s}]
  arrival: even
  count: 150
  senders: 30
  pick: round-robin
  attributes:
    <<: *controller
    namespace: jobs
    source.component: cronjob-controller
    object.kind: CronJob
    object.name: report-{i}
- name: cronjob-kubelets
  start: 301s
  rate: 40/s
  arrival: even
  batch: 4
  count: 120
  senders: 120
  pick: round-robin
  attributes:
    <<: *kubelet
    namespace: jobs
    object.name: report-{i/4}
expect:
- {stream: rollout-kubelets, minRejected: 30%}
- {stream: controller-restart, minRejected: 40%}
