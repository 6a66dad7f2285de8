# Source: OpenAI's SDKs retry a 429 twice, after about half a second and then about
# a second, unless a Retry-After header says otherwise. Kuadrant sends none. The
# limit and the token sizes are those of llm-tiers' premium plan. The rate, which is
# about twice what the limit allows, is an assumption.
apiVersion: ratelab/v1
kind: Scenario
description: A team runs into its token limit. What do its SDK's retries win back, and what do they cost?
duration: 5m
params: {requestsPerMinute: 72, retries: 2}
config:
  apiVersion: kuadrant.io/v1alpha1
  kind: TokenRateLimitPolicy
  metadata: {name: tiers, namespace: llm}
  spec:
    targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: inference}
    limits:
      premium:
        rates: [{limit: 50000, window: 1m}]
        counters: [{expression: auth.identity.userid}]
streams:
- name: chat
  rate: ${requestsPerMinute}/m
  tokens: {median: 1300, p99: 5000}
  latency: {median: 6s, p99: 20s}
  client:
    preset: openai
    retries: ${retries}
  attributes: {auth.identity.userid: support-bot}
expect:
# The retries are over in 1.5 seconds, long before the window ends, so nearly all of them are rejected too.
- {stream: chat, minRejected: 50%, maxLost: 40%}
