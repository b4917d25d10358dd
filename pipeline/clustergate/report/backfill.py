"""A backfill's page."""

import polars as pl

from clustergate.report.renderers import html
from clustergate.report.sections import backfill


def backfill_page(rows: pl.DataFrame) -> str:
    if "unit" not in rows.columns:
        units = pl.col("metric_kind").replace({"rate": "share"})
        rows = rows.with_columns(unit=units)
    return html.render(backfill.outline(rows))
