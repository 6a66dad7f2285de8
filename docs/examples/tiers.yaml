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
