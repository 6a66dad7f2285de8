# Source: the traffic of list-storm. The cure is the one that the Kubernetes
# documentation gives for expensive lists: a FlowSchema that sends them to another
# level. That level may not borrow, so the storm cannot take idle seats either.
apiVersion: ratelab/v1
kind: Scenario
description: A FlowSchema gives the storm of lists a level of its own. Are the others safe?
duration: 4m
params: {lists: 100}
config:
  apiVersion: v1
  kind: List
  items:
  - apiVersion: flowcontrol.apiserver.k8s.io/v1
    kind: PriorityLevelConfiguration
    metadata: {name: pod-lists}
    spec:
      type: Limited
      limited:
        nominalConcurrencyShares: 30
        borrowingLimitPercent: 0
        limitResponse:
          type: Queue
          queuing: {queues: 32, handSize: 4, queueLengthLimit: 10}
  - apiVersion: flowcontrol.apiserver.k8s.io/v1
    kind: FlowSchema
    metadata: {name: pod-lists}
    spec:
      # After the schemas for kube-system, and before service-accounts at 9000.
      matchingPrecedence: 8000
      priorityLevelConfiguration: {name: pod-lists}
      distinguisherMethod: {type: ByUser}
      rules:
      - subjects: [{kind: Group, group: {name: "system:serviceaccounts"}}]
        resourceRules:
        - {verbs: [list], apiGroups: [""], resources: [pods], namespaces: ["*"], clusterScope: true}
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
- {stream: operators, maxRejected: 0}
- {stream: leases, maxRejected: 0}
- {stream: kubelets, maxRejected: 0}
