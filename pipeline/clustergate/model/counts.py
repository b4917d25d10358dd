"""How many of a scope's cases have a result."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Counts:
    """Cases, or pairs. The first three add up to the scope."""

    observed: int
    missing: int
    excluded: int
    missing_replicates: int
    # Of the replicate rows that the metric applies to.
    missing_fraction: float
    # The missing calls that outlasted their time limit, where the metric is a duration.
    timeouts: int
    # Time-outs that may belong to this slice, since they have no label.
    stray_timeouts: int
    # With an observed case. In an independent suite, each case is one.
    clusters: int
    # Whether the clusters differ in size, counting missing cases.
    uneven: bool
