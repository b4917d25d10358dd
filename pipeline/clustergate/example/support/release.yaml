# Rules on one run.
allow_approximate_methods: true
max_group_size: 12  # The bot hands over to a person after twelve turns.
metrics:
  - {id: helpfulness, type: mean, source: judge_score, range: [1, 10]}
  - {id: latency_p50, type: quantile, source: latency_ms, quantile: 0.5}
slices: [metadata.language]
rules:
  - {id: resolution-floor, metric: resolved, min: 0.70}
  - {id: english-floor, metric: resolved, min: 0.70, scope: slice/metadata.language=en}
  - {id: helpfulness-floor, metric: helpfulness, min: 6}
  - {id: latency-ceiling, metric: latency_p50, max: 1200}
  - {id: no-leaks, metric: leaked_data, max_failures: 0, direction: max}
