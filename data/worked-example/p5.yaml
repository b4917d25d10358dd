# Refused: five clusters are too few to decide on.
allow_approximate_methods: true
min_clusters: 5
rules:
  - {id: label-floor, metric: exact_label, min: 0.70}
