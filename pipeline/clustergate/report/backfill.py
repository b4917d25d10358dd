"""A backfill's page."""

import polars as pl

from clustergate.report.renderers import html
from clustergate.report.sections import backfill


def backfill_page(rows: pl.DataFrame) -> str:
    return html.render(backfill.outline(rows))
