apiVersion: ratelab/v1
kind: Scenario
description: Do the limits stop a runaway job and spare a rollout?
duration: 2m
streams:
- name: rollout
  rate: 30/s
  batch: 15
  attributes: {namespace: shop}
- name: runaway
  noisy: true
  rate: 2000/s
  attributes: {namespace: ci}
expect:
- {stream: rollout, maxRejected: 0}
- {stream: runaway, minRejected: 90%}
