"""The clusters and cases that a report lists, to lead from a decision to its cause."""

from dataclasses import dataclass
from typing import Any, Literal

from clustergate.model.formatting import Unit

# Why a case is listed. The other turns of its cluster are shown with it, and have no flaw.
Flaw = Literal["failed", "regressed", "missing"]
# How a regressed cluster did in several baseline runs: no case of it was ever short of the best
# score, or some were.
Record = Literal["always_passed", "flaky"]


@dataclass(frozen=True, kw_only=True)
class CaseDetail:
    """One case of a listed cluster. `error` and what follows are filled only by `--failures`."""

    id: str
    # Means over replicates.
    value: float | None
    baseline_value: float | None = None
    flaw: Flaw | None = None
    # False for a turn that is outside the slice, or that the metric does not apply to.
    counted: bool = True
    # With replicates, the try whose text is shown: the candidate's worst and the baseline's best.
    replicate: str | None = None
    baseline_replicate: str | None = None
    # Which of the report's `runs` that baseline try is in.
    baseline_run: int | None = None
    error: str | None = None
    baseline_error: str | None = None
    input: Any = None
    expected: Any = None
    output: Any = None
    baseline_output: Any = None
    # What judges wrote of the output, by criterion.
    reasons: dict[str, Any] | None = None


@dataclass(frozen=True, kw_only=True)
class ClusterDetail:
    """One of the worst, or most regressed, clusters. In an independent suite it is one case."""

    metric: str
    scope: str = "global"
    # The rules that it is listed for, and whether they block. Those that do come first.
    rule_ids: tuple[str, ...] = ()
    blocks: bool = False
    kind: str
    unit: Unit = "number"
    difference: bool
    # How many clusters have a flaw in this metric and scope. Only the first few are listed.
    among: int = 1
    group_id: str | None
    size: int
    # The cluster's mean, or its mean change. Null when none of its cases was observed.
    mean: float | None
    # How `mean` combines the cases: otherwise only under a metric's `per_cluster`.
    combined_by: str = "mean"
    baseline_record: Record | None = None
    # Its cases in order. A very long cluster keeps those with a flaw and its first turns.
    cases: tuple[CaseDetail, ...]
