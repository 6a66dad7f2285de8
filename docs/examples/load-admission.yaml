apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
- name: EventRateLimit
  configuration:
    apiVersion: eventratelimit.admission.k8s.io/v1alpha1
    kind: Configuration
    limits:
    - {type: Server, qps: 200, burst: 400}
    - {type: Namespace, qps: 50, burst: 100, cacheSize: 2000}
    - {type: User, qps: 30, burst: 60}
    - {type: SourceAndObject, qps: 10, burst: 25}
