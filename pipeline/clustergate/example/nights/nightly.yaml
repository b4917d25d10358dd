# Did it get worse? Compare a night with reruns of the released system.
max_missing_fraction: 0.05
metrics:
  - {id: judge_score, range: [1, 10]}
  - {id: p95, type: quantile, source: latency_ms, quantile: 0.95, direction: max}
rules:
  - {id: quality, metric: correct, kind: no_regression, max_loss: 0.10}
  - id: topics
    metric: correct
    scope: slice/topic=*
    kind: no_regression
    max_loss: 0.25
    max_missing_fraction: 0.15
  - {id: judged, metric: judge_score, kind: no_regression, max_loss: 1}
  - {id: speed, metric: p95, kind: no_regression, relative: true, tolerance: 0.10, max_loss: 0.50}
