# Ship only if the evidence shows that at least 70% of turns get the right label.
version: 1
allow_approximate_methods: true  # Every interval on clustered cases is approximate.
rules:
  - id: label-floor
    metric: exact_label
    min: 0.70
