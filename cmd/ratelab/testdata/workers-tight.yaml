# The traffic and the config of a run on a real server of 120 seats, which gives this level 4.
apiVersion: ratelab/v1
kind: Scenario
duration: 20s
config:
  apiVersion: v1
  kind: List
  items:
  - apiVersion: flowcontrol.apiserver.k8s.io/v1
    kind: PriorityLevelConfiguration
    metadata: {name: tenants}
    spec:
      type: Limited
      limited:
        nominalConcurrencyShares: 8
        borrowingLimitPercent: 0
        limitResponse: {type: Queue, queuing: {queues: 16, handSize: 2, queueLengthLimit: 3}}
  - apiVersion: flowcontrol.apiserver.k8s.io/v1
    kind: FlowSchema
    metadata: {name: tenants}
    spec:
      priorityLevelConfiguration: {name: tenants}
      distinguisherMethod: {type: ByUser}
      rules:
      - subjects:
        - {kind: ServiceAccount, serviceAccount: {namespace: team-a, name: "*"}}
        - {kind: ServiceAccount, serviceAccount: {namespace: team-b, name: "*"}}
        resourceRules: [{verbs: ["*"], apiGroups: ["*"], resources: ["*"], namespaces: ["*"], clusterScope: true}]
streams:
- name: noisy
  noisy: true
  start: 3s
  stop: 17s
  workers: 12
  client: client-go
  latency: {median: 205ms, p99: 500ms}
  attributes:
    {user: "system:serviceaccount:team-a:noisy", verb: create, resource: configmaps, namespace: team-a, query: timeout=10s}
- name: quiet
  rate: 3/s
  latency: {median: 205ms, p99: 500ms}
  attributes:
    {user: "system:serviceaccount:team-b:quiet", verb: create, resource: configmaps, namespace: team-b, query: timeout=10s}
