staging:
  eventRateLimits: [{type: Server, qps: 200, burst: 1000}]
production:
  eventRateLimits: [{type: Server, qps: 2000, burst: 10000}]
