# release.yaml without the opt-in that a clustered interval needs.
rules:
  - {id: label-floor, metric: exact_label, min: 0.70}
