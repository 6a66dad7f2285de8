# Source: the premium limit and the token sizes of llm-tiers. Kuadrant checks a
# request on arrival and charges it when the response ends. The batch job, which
# sends its requests all at once every two minutes, is an assumption.
apiVersion: ratelab/v1
kind: Scenario
description: How far past a token limit do concurrent requests get?
duration: 10m
params: {concurrency: 200}
config:
  apiVersion: kuadrant.io/v1alpha1
  kind: TokenRateLimitPolicy
  metadata: {name: tiers, namespace: llm}
  spec:
    targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: inference}
    limits:
      premium:
        rates: [{limit: 50000, window: 1m}]
        when: [{predicate: auth.identity.tier == "premium"}]
        counters: [{expression: auth.identity.userid}]
streams:
- name: batch-job
  noisy: true
  rate: ${concurrency*0.5}/m
  arrival: even
  batch: ${concurrency}
  tokens: {median: 1300, p99: 5000}
  latency: {median: 6s, p99: 20s}
  attributes: {auth.identity.tier: premium, auth.identity.userid: batch-job}
- name: steady-job
  noisy: true
  rate: ${concurrency*0.5}/m
  arrival: even
  tokens: {median: 1300, p99: 5000}
  latency: {median: 6s, p99: 20s}
  attributes: {auth.identity.tier: premium, auth.identity.userid: steady-job}
expect:
# The two send as much as each other, but no response has ended when a batch is checked.
- {stream: batch-job, maxRejected: 0}
- {stream: steady-job, minRejected: 50%}
