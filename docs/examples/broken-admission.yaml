apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
- name: EventRateLimit
  configuration:
    limits:
    - {type: Namespace, qps: 50, burst: 100, cachesize: 20000}
