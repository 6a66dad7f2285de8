apiVersion: ratelab/v1
kind: Scenario
description: How fast is a replay in which five stuck pods keep their buckets dry?
config: limits.yaml
duration: 20m
streams:
- name: pods
  senders: 3000
  rate: 2000/s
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
  rate: 8000/s
  noisy: true
  attributes:
    namespace: team-{i%200}
    user: system:node:node-{i%1000}
    source.component: kubelet
    source.host: node-{i%1000}
    object.apiVersion: v1
    object.kind: Pod
    object.name: stuck-{i}
