apiVersion: ratelab/v1
kind: Scenario
description: How fast is a replay in which next to nothing is refused?
config: limits.yaml
duration: 3h
streams:
- name: pods
  senders: 3000
  rate: 1000/s
  attributes:
    namespace: team-{i%200}
    user: system:node:node-{i%1000}
    source.component: kubelet
    source.host: node-{i%1000}
    object.apiVersion: v1
    object.kind: Pod
    object.name: pod-{i}
