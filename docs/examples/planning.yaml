apiVersion: ratelab/v1
kind: Scenario
description: How much room do our limits leave?
duration: 5m
params: {flood: 600}
config:
  limits:
  - {type: Server, qps: 1500, burst: 3000}
  - {type: Namespace, qps: 20, burst: 100}
streams:
- name: tenants
  rate: 200/s
  senders: 40
  attributes: {namespace: "team-{i}"}
- name: ci
  noisy: true
  start: 1m
  stop: 3m
  rate: ${flood}/s
  attributes: {namespace: ci}
expect:
- {stream: tenants, maxRejected: 0.1%}
- {stream: ci, minRejected: 90%}
