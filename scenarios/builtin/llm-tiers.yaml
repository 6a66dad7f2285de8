# Source: the limits are those of github.com/opendatahub-io/models-as-a-service.
# Token sizes are of the order seen in a sample of Azure's 2023 conversation trace
# (github.com/Azure/AzurePublicDataset). Rates and latencies are assumptions. There
# is one premium user for 10 free ones, and one enterprise user for 50.
apiVersion: ratelab/v1
kind: Scenario
description: What do token limits for free, premium and enterprise users really allow?
duration: 10m
params: {users: 500}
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
expect:
# One answer is many times a free user's 100 tokens, and then the minute is spent.
- {stream: free, minRejected: 60%, maxRejected: 80%}
# Only the heaviest premium user meets the limit.
- {stream: premium, minRejected: 3%, maxRejected: 15%}
- {stream: enterprise, maxRejected: 0}
