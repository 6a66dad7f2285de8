apiVersion: ratelab/v1
kind: Scenario
description: Does a release crowd out the other teams?
duration: 5m
params: {nodes: 100}
config:
  limits:
  - {type: Server, qps: 1000, burst: 4000}
  - {type: Namespace, qps: 100, burst: 500}
servers: {replicas: 2}
streams:
- name: teams
  rate: ${nodes*2}/s
  senders: ${nodes*30}
  attributes:
    namespace: team-{i%40}
    user: system:node:node-{i%${nodes}}
- name: release
  noisy: true
  rate: [{at: 1m, rate: 0/s}, {at: 2m, rate: 900/s}, {at: 3m, rate: 0/s}]
  senders: ${nodes}
  attributes: {namespace: shop, user: "system:node:node-{i}"}
faults:
- {restart: 0, at: 2m}
expect:
- {stream: teams, maxRejected: 0.1%}
