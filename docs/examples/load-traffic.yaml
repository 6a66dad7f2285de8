# Ten seconds that reach each of the limits in load-admission.yaml.
apiVersion: ratelab/v1
kind: Scenario
duration: 10s
streams:
- {name: tenants, rate: 100/s, senders: 200, attributes: {namespace: "team-{i%10}", user: "node-{i}", object.name: "pod-{i}"}}
- {name: flood, noisy: true, start: 2s, stop: 8s, rate: 250/s, senders: 4, attributes: {namespace: ci, user: "runner-{i%2}", object.name: "job-{i}"}}
