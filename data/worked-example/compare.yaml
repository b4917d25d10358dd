# Ship only if the evidence shows that the candidate is at most 5 points worse than the baseline.
version: 1
allow_approximate_methods: true
rules:
  - id: no-regression
    metric: exact_label
    kind: non_inferiority
    margin: 0.05
