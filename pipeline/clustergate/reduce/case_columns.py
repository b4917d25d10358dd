"""A metric's column that is of the case and not of the result, such as a weight or a true class."""

import polars as pl

from clustergate.metrics import Metric
from clustergate.model.errors import quoted
from clustergate.reduce.suite import Side, Suite

# Lets through a weight that one file holds in single precision.
_SAME = 1e-6


def case_values(side: Side, metric: Metric, is_baseline: bool) -> pl.Series:
    """For each of the suite's cases, its value in the kind's `stake` column, errored or not."""
    columns = side.columns.recoded(metric.kind.recodings(metric.spec, is_baseline))
    return side.align(side.cases.per_case(columns.written(metric.kind.stake))[0])


def conflict(suite: Suite, metric: Metric) -> str | None:
    """How the runs differ in a column that they have to share, if they do."""
    if not (name := metric.kind.case_column):
        return None
    first, *others = suite.sides
    own = case_values(first, metric, False)
    for side in others:
        apart = ~own.is_close(case_values(side, metric, True), rel_tol=_SAME)
        if (differs := apart & ~first.errored & ~side.errored).any():
            return (
                f"case {quoted(suite.ids.filter(differs).min())} has another {quoted(name)} in "
                f"{first.run.title} than in {side.run.title}"
            )
    return None
