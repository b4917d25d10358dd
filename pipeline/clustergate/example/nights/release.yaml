# Is it good enough? Prove a floor for conversations that the suite does not hold.
allow_approximate_methods: true
max_missing_fraction: 0.05
rules:
  - {id: floor, metric: correct, min: 0.75}
