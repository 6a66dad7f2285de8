apiVersion: audit.k8s.io/v1
kind: Policy
rules:
- level: Request
  verbs: [create, update, patch]
  omitStages: [RequestReceived]
  resources:
  - {group: "", resources: [events]}
  - {group: events.k8s.io, resources: [events]}
