"""Each cluster's total and size, by name, for users who want to go on from there."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from clustergate.analysis.analysis import Analysis
from clustergate.analysis.metric_rows import main_subject
from clustergate.metrics import Metric
from clustergate.metrics.mean import Mean
from clustergate.model.scopes import GLOBAL

_SCHEMA = pl.Schema(
    {"metric": pl.String(), "group_id": pl.String(), "total": pl.Float64(), "size": pl.Int64()}
)


def cluster_table(analysis: Analysis, metrics: Sequence[Metric]) -> pl.DataFrame:
    """Of the observed cases. A case without a group goes by its id."""
    tables = [_SCHEMA.to_frame()]
    for metric in (metric for metric in metrics if isinstance(metric.kind, Mean)):
        measurement = analysis.measurement(metric, GLOBAL, main_subject(analysis, metric))
        suite, selection = measurement.suite, measurement.selection
        labels = suite.ids if suite.groups is None else suite.groups.fill_null(suite.ids)
        cases, sums = selection.cases.only(selection.cases.observed), selection.sums()
        firsts = slice(None) if cases.clusters is None else np.unique(cases.clusters, True)[1]
        columns = (metric.id, labels.gather(cases.positions[firsts]), sums.totals, sums.cases)
        table = pl.DataFrame(dict(zip(_SCHEMA, columns, strict=True))).cast(_SCHEMA)
        tables.append(table.sort("group_id", "size", "total"))
    return pl.concat(tables).with_columns(mean=pl.col("total") / pl.col("size"))
