apiVersion: ratelab/v1
kind: Scenario
description: Do the rollouts keep their events through a worse storm?
trace: {files: [audit.log.gz]}
streams:
- {name: shop, match: {namespace: shop}}
- {name: ci, match: {namespace: ci}, noisy: true}
- {name: storm, rate: 400/s, start: 20s, stop: 28s, noisy: true, attributes: {namespace: operator}}
expect:
- {stream: shop, maxRejected: 0}
