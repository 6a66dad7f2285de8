# Source: Kubernetes' stock FlowSchemas and priority levels, on a server with the
# default 600 seats. They put every service account outside kube-system in
# workload-low, leases included, and a large list from the cache costs 10 seats.
# The traffic is an assumption: an agent in each of 100 namespaces lists all pods
# over and over. So many users reach nearly all of the level's 128 queues.
apiVersion: ratelab/v1
kind: Scenario
description: A storm of lists fills a priority level. Who else is starved?
duration: 4m
params: {lists: 100}
config: apf-defaults
streams:
- name: operators
  rate: 200/s
  senders: 40
  latency: {median: 10ms, p99: 80ms}
  attributes:
    user: system:serviceaccount:team-{i}:operator
    verb: update
    resource: deployments.apps/status
    namespace: team-{i}
- name: leases
  rate: 20/s
  senders: 40
  latency: {median: 5ms, p99: 40ms}
  attributes:
    user: system:serviceaccount:team-{i}:operator
    verb: update
    resource: leases.coordination.k8s.io
    namespace: team-{i}
    query: timeout=5s
- name: kubelets
  rate: 30/s
  senders: 300
  latency: {median: 5ms, p99: 40ms}
  attributes:
    user: system:node:node-{i}
    verb: update
    resource: leases.coordination.k8s.io
    namespace: kube-node-lease
- name: storm
  noisy: true
  start: 1m
  stop: 3m
  rate: ${lists}/s
  senders: 100
  latency: {median: 1s, p99: 3s}
  attributes:
    user: system:serviceaccount:team-{i}:agent
    verb: list
    resource: pods
    seats: "10"
expect:
# The operators share the storm's level, and would lose their leader elections.
- {stream: leases, minRejected: 10%}
- {stream: kubelets, maxRejected: 0}
