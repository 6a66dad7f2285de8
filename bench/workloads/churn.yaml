apiVersion: ratelab/v1
kind: Scenario
description: How fast is a replay in which 150,000 pods contend for 4,096 cache entries?
config: limits.yaml
duration: 1h
streams:
- name: pods
  senders: 150000
  rate: 2700/s
  attributes:
    namespace: team-{i%200}
    user: system:node:node-{i%1000}
    source.component: kubelet
    source.host: node-{i%1000}
    object.apiVersion: v1
    object.kind: Pod
    object.name: pod-{i}
- name: storm
  senders: 5
  rate: 300/s
  noisy: true
  attributes:
    namespace: team-{i%200}
    user: system:node:node-{i%1000}
    source.component: kubelet
    source.host: node-{i%1000}
    object.apiVersion: v1
    object.kind: Pod
    object.name: stuck-{i}
