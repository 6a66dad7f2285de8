# Source: Server 500/2000 is SIGHUP's default. A kubelet keeps one connection, so
# it stays with one API server. The storm, of 3 events a second from each of 900
# kubelets, is an assumption.
apiVersion: ratelab/v1
kind: Scenario
description: What do three API servers let through, and what does restarting one change?
duration: 3m
servers: {replicas: 3, balance: sticky}
config:
  apiVersion: eventratelimit.admission.k8s.io/v1alpha1
  kind: Configuration
  limits:
  - {type: Server, qps: 500, burst: 2000}
streams:
- name: storm
  noisy: true
  start: 20s
  stop: 140s
  rate: 2700/s
  senders: 90000
  pick: round-robin
  attributes:
    namespace: team-{i%200}
    user: system:node:node-{i%900}
    source.component: kubelet
    source.host: node-{i%900}
    object.kind: Pod
    object.name: pod-{i}
faults:
- {restart: 0, at: 80s}
expect:
# About 1,500 a second pass, with three bursts at the start and a fourth at the restart.
- {minRejected: 41%, maxRejected: 43%}
