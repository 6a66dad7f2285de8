# Source: the policy and traffic of llm-tiers. Kuadrant operator 1.3.0 makes a
# TokenRateLimitPolicy flap (github.com/Kuadrant/kuadrant-operator/pull/1634). How
# often and for how long is not known, so 5s in every 20s is an assumption. With
# reset: true, Limitador also loses its counters each time, which is the worst case.
apiVersion: ratelab/v1
kind: Scenario
description: How many tokens get through while a token policy flaps?
duration: 10m
params: {users: 500, down: 5, period: 20}
config:
  apiVersion: kuadrant.io/v1alpha1
  kind: TokenRateLimitPolicy
  metadata: {name: tiers, namespace: llm}
  spec:
    targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: inference}
    limits:
      free:
        rates: [{limit: 100, window: 1m}]
        when: [{predicate: auth.identity.tier == "free"}]
        counters: [{expression: auth.identity.userid}]
      premium:
        rates: [{limit: 50000, window: 1m}]
        when: [{predicate: auth.identity.tier == "premium"}]
        counters: [{expression: auth.identity.userid}]
      enterprise:
        rates: [{limit: 100000, window: 1m}]
        when: [{predicate: auth.identity.tier == "enterprise"}]
        counters: [{expression: auth.identity.userid}]
streams:
- name: free
  rate: ${users*3}/m
  senders: ${users}
  tokens: {median: 1300, p99: 5000}
  latency: {median: 6s, p99: 20s}
  attributes: {auth.identity.tier: free, auth.identity.userid: "free-{i}"}
- name: premium
  rate: ${users*0.6}/m
  senders: ${users*0.1}
  pick: zipf
  tokens: {median: 1300, p99: 5000}
  latency: {median: 6s, p99: 20s}
  attributes: {auth.identity.tier: premium, auth.identity.userid: "premium-{i}"}
- name: enterprise
  rate: ${users*0.4}/m
  senders: ${users*0.02}
  tokens: {median: 1300, p99: 5000}
  latency: {median: 6s, p99: 20s}
  attributes: {auth.identity.tier: enterprise, auth.identity.userid: "enterprise-{i}"}
faults:
- {unenforced: "${down}s", every: "${period}s", reset: false}
expect:
- {stream: free, minRejected: 40%, maxRejected: 55%}
- {stream: enterprise, maxRejected: 0}
