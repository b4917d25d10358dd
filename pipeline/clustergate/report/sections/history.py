"""One metric over a series of runs."""

from collections.abc import Sequence

from clustergate.model.formatting import counted
from clustergate.model.results import HistoryPoint
from clustergate.report import wording
from clustergate.report.blocks import Banner, Block, Caption, Card, Listing, Outline, TableRow
from clustergate.report.charts import Band
from clustergate.report.strips import reading_of
from clustergate.report.text import name


def outline(metric: str, points: Sequence[HistoryPoint]) -> Outline:
    title, names = f"History of {name(metric)}", {point.name or "" for point in points}
    newest = points[-1].result if points else None
    detail = wording.joined(
        len(names) == 1 and name(min(names)),
        counted(len(points), "run"),
        newest and f"newest {wording.figure(newest)}",
    )
    chart: list[Block] = []
    if units := {point.result.unit for point in points if point.result}:
        readings, times = [reading_of(p.result) for p in points], [p.time for p in points]
        band = Band.of(title, readings, times, units.pop() if len(units) == 1 else "number")
        chart.append(Card([band, Caption(wording.BAND_CAPTION)]))
    named = len(names) > 1
    headers = ["Time (UTC)", "Run", *["Name"] * named, "Estimate", "Cases"]
    runs = Listing(headers, [_row(point, named) for point in reversed(points)], timeline=True)
    return [[Banner(title, detail)], chart, [runs]]


def _row(point: HistoryPoint, named: bool) -> TableRow:
    run = [wording.minute(point.time), point.run_id, *[name(point.name or "")] * named]
    if not (result := point.result):
        return TableRow([*run, "n/a", ""], point.error or "")
    missing = f"{result.missing:,} missing" if result.missing else ""
    return TableRow([*run, wording.figure(result), f"{result.observed:,}"], missing)
