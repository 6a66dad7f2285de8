# Source: the User limit in the Kubernetes documentation's example, against the
# 50 events a second that a kubelet allows itself by default.
apiVersion: ratelab/v1
kind: Scenario
description: How long does one bucket's burst last, and how soon is it back?
duration: 30s
config:
  apiVersion: eventratelimit.admission.k8s.io/v1alpha1
  kind: Configuration
  limits:
  - {type: User, qps: 10, burst: 50}
streams:
- name: first-rush
  rate: 50/s
  arrival: even
  start: 2s
  stop: 8s
  attributes: &kubelet
    namespace: default
    user: system:node:node-0
- name: after-refill
  rate: 50/s
  arrival: even
  start: 18s
  count: 60
  attributes: *kubelet
expect:
# The burst, and 10 a second for just under 6 seconds, admit 109 of 300.
- {stream: first-rush, minRejected: 191, maxRejected: 191}
- {stream: after-refill, maxRejected: 0}
