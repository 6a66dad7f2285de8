# Source: the plugin's default cacheSize of 4096. Argo CD writes events with no
# spam filter, and its sync loops repeat them without end
# (github.com/argoproj/argo-cd/issues/18310). The number of objects and the rate,
# from 200 controllers at 50 a second each, are assumptions.
apiVersion: ratelab/v1
kind: Scenario
description: Does a limit still work when it has more keys than its cache holds?
duration: 2m
params: {objects: 5000, cache: 4096}
config:
  apiVersion: eventratelimit.admission.k8s.io/v1alpha1
  kind: Configuration
  limits:
  - {type: SourceAndObject, qps: 1, burst: 25, cacheSize: "${cache}"}
streams:
- name: sync-loop
  client: none # Argo CD writes its events directly
  noisy: true
  rate: ${objects*2}/s
  senders: ${objects}
  pick: round-robin
  attributes:
    namespace: tenant-{i%200}
    user: system:serviceaccount:tenant-{i%200}:controller
    source.component: application-controller
    object.kind: Application
    object.name: app-{i}
expect:
# Each object sends twice its qps, but is evicted before it returns. Try --set cache=5000.
- {maxRejected: 0}
