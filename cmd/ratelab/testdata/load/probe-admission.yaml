apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
- name: EventRateLimit
  configuration:
    apiVersion: eventratelimit.admission.k8s.io/v1alpha1
    kind: Configuration
    limits:
    - {type: Server, qps: 20, burst: 120}
    - {type: Namespace, qps: 5, burst: 40}
    - {type: User, qps: 2, burst: 20}
    - {type: SourceAndObject, qps: 1, burst: 9}
