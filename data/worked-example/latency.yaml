# A rule on a metric that the policy itself declares.
allow_approximate_methods: true
metrics:
  - {id: latency_p50, type: quantile, source: latency_ms, quantile: 0.5}
rules:
  - {id: latency-ceiling, metric: latency_p50, max: 1000}
