# A model of a whole cluster's busiest half hour, for `ratelab plan` when there
# is no audit log. Set its params with --set; churn is the share of all pods
# that are replaced each hour.
#
# From public reports:
# - Replacing a pod makes five limited events: Killing, Pulled, Created and
#   Started from kubelets, and SuccessfulCreate from a controller. The
#   scheduler's event is exempt. (Derived; no published figure was found.)
# - A lost node gets one event for each pod, 10 to 20 ms apart
#   (github.com/kubernetes/kubernetes/issues/105838).
# - A DaemonSet that crashed on 4,000 nodes made 3,759 events in one second
#   (github.com/kubernetes/kubernetes/issues/47899).
# - A restarted controller reports on over 1,000 objects, at its client's 20 a
#   second (github.com/kubernetes-retired/kube-aws/issues/1614).
# - About 4,000 CronJob events an hour fall 67 to each minute
#   (github.com/ovh/public-cloud-roadmap/issues/412).
#
# Assumptions: the default params; pods have one container; pods are spread
# evenly over namespaces and nodes; a rollout doubles the churn for five
# minutes, all in one namespace; each upset happens once and none overlap. The
# controllers' events are not held to their clients' 20 a second, which errs
# high. There are no add-ons, such as Argo CD, and nothing is marked noisy. The
# limit is RKE's and MicroK8s' default.
apiVersion: ratelab/v1
kind: Scenario
description: What limits does a cluster of this size need?
duration: 30m
params: {nodes: 100, podsPerNode: 30, namespaces: 50, churn: 0.5}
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
  rate: ${nodes*podsPerNode*churn}/h
  senders: ${namespaces}
  attributes:
    namespace: team-{i}
    user: system:serviceaccount:kube-system:replicaset-controller
    source.component: replicaset-controller
    object.kind: ReplicaSet
    object.name: app-{i}
- name: scheduler
  rate: ${nodes*podsPerNode*churn}/h
  attributes: {api: events.k8s.io, namespace: team-0, user: "system:kube-scheduler"}
- name: cronjobs
  start: 30s
  rate: 67/m
  arrival: even
  batch: 67
  senders: 67
  pick: round-robin
  attributes:
    <<: *pod
    namespace: jobs
    object.name: job-{i}
- name: rollout
  start: 5m
  stop: 10m
  rate: ${nodes*podsPerNode*churn*5}/h
  senders: ${nodes*podsPerNode}
  attributes:
    <<: *pod
    namespace: team-0
- name: node-loss
  start: 14m
  rate: 67/s
  arrival: even
  count: ${podsPerNode}
  senders: ${podsPerNode}
  pick: round-robin
  attributes: &controller
    namespace: team-{i%${namespaces}}
    user: system:serviceaccount:kube-system:node-controller
    source.component: node-controller
    object.kind: Pod
    object.name: pod-{i}
- name: controller-restart
  start: 18m
  rate: 20/s
  arrival: even
  count: 1200
  senders: 1200
  pick: round-robin
  attributes: *controller
- name: daemonset-crash
  start: 25m
  rate: ${nodes*0.94}/s
  arrival: even
  count: ${nodes}
  senders: ${nodes}
  pick: round-robin
  attributes:
    <<: *pod
    namespace: kube-system
    object.name: agent-{i}
expect:
- {maxRejected: 0}
