# Rules on the candidate, and on how it differs from the baseline.
allow_approximate_methods: true
max_group_size: 12
metrics:
  - {id: helpfulness, type: mean, source: judge_score, range: [1, 10]}
  - {id: latency_p50, type: quantile, source: latency_ms, quantile: 0.5}
slices: [metadata.language]
rules:
  - {id: resolution-floor, metric: resolved, min: 0.70}
  - {id: no-regression, metric: resolved, kind: non_inferiority, margin: 0.05}
  - {id: more-helpful, metric: helpfulness, kind: superiority}
  - {id: no-slower, metric: latency_p50, kind: non_inferiority, margin: 200, direction: max}
  - {id: no-leaks, metric: leaked_data, max_failures: 0, direction: max}
