# About a million requests, of which a third arrive while a storm of lists fills their level.
apiVersion: ratelab/v1
kind: Scenario
duration: 1h
config: apf-defaults
streams:
- name: operators
  rate: 220/s
  senders: 40
  latency: {median: 10ms, p99: 80ms}
  attributes: {user: "system:serviceaccount:team-{i}:operator", verb: update, resource: pods, namespace: "team-{i}"}
- name: kubelets
  rate: 30/s
  senders: 300
  latency: {median: 5ms, p99: 40ms}
  attributes: {user: "system:node:node-{i}", verb: patch, resource: nodes/status}
- name: storm
  noisy: true
  start: 20m
  stop: 40m
  rate: 100/s
  senders: 100
  latency: {median: 1s, p99: 3s}
  attributes: {user: "system:serviceaccount:team-{i}:agent", verb: list, resource: pods, seats: "10"}
