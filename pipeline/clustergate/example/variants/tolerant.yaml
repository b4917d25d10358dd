# For errored.jsonl: a lower floor, and some cases may be missing.
allow_approximate_methods: true
rules:
  - {id: label-floor, metric: exact_label, min: 0.60, max_missing_fraction: 0.15}
