# Source: the kubelet restarts a crashed container at once, then after 10 seconds,
# and then after twice as long each time, up to 5 minutes. Each start makes three
# Normal events (Pulled, Created, Started). Each sync of the pod in between makes a
# BackOff warning, about every 12 seconds in Kubernetes 1.34. The restarts of the
# first 5 minutes are spread evenly here. The limits are the example in the
# Kubernetes documentation.
apiVersion: ratelab/v1
kind: Scenario
description: A pod crashes for an hour. How many of its events are ever stored?
duration: 1h
params: {pods: 1}
config:
  apiVersion: eventratelimit.admission.k8s.io/v1alpha1
  kind: Configuration
  limits:
  - {type: Namespace, qps: 50, burst: 100, cacheSize: 2000}
  - {type: User, qps: 10, burst: 50}
streams:
- name: restarts
  rate:
  - {at: 5m, rate: "${pods*18}/5m"}
  - {at: 5m, rate: "${pods*3}/5m"}
  arrival: even
  batch: 3
  senders: ${pods}
  pick: round-robin
  client: kubelet
  attributes: &pod
    namespace: shop
    user: system:node:node-{i}
    source.component: kubelet
    source.host: node-{i}
    object.kind: Pod
    object.name: web-{i}
- name: back-off
  start: 2s
  rate: ${pods}/12s
  arrival: even
  senders: ${pods}
  pick: round-robin
  client: kubelet
  attributes:
    <<: *pod
    type: Warning
expect:
# The kubelet's own spam filter drops them. No limit on the server comes near.
- {maxRejected: 0, maxLost: 80%}
