"""Group-bys from cases to per-cluster totals and sizes; pairing; slices."""
