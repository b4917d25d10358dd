"""One metric over a series of runs, led by its largest changes."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from clustergate.model.formatting import counted, format_value
from clustergate.model.results import HistoryPoint
from clustergate.report import wording
from clustergate.report.blocks import Banner, Block, Caption, Card, Listing, Outline, TableRow
from clustergate.report.charts import Band, Night
from clustergate.report.strips import reading_of
from clustergate.report.text import name
from clustergate.report.verdicts import ERROR, LOOKS

_MOST_CHANGES = 3


def outline(metric: str, points: Sequence[HistoryPoint]) -> Outline:
    title, names = f"History of {name(metric)}", {point.name or "" for point in points}
    newest = points[-1].result if points else None
    detail = wording.joined(
        len(names) == 1 and name(min(names)),
        counted(len(points), "run"),
        newest and f"newest {wording.figure(newest)}",
    )
    about = list(_largest_changes(points))
    if errored := [_when(p) for p in points[::-1] if not p.result]:
        about.append(f"No figure for {wording.first_of(errored)}")
    chart: list[Block] = []
    if units := {point.result.unit for point in points if point.result}:
        nights = [Night(p.time, reading_of(p.result), errored=not p.result) for p in points]
        band = Band.of(title, nights, units.pop() if len(units) == 1 else "number")
        chart.append(Card([band, Caption(wording.BAND_CAPTION)]))
    named = len(names) > 1
    headers = ["Time (UTC)", "Run", *["Name"] * named, "Estimate", "Cases"]
    runs = Listing(headers, [_row(point, named) for point in reversed(points)], timeline=True)
    return [[Banner(title, detail, about=about)], chart, [runs]]


def _largest_changes(points: Sequence[HistoryPoint]) -> Iterator[str]:
    """From one run to the next of the same name."""
    measured = [
        (point, point.result.estimate, point.result.unit)
        for point in sorted(points, key=lambda point: point.name or "")
        if point.result and point.result.estimate is not None
    ]
    steps = [
        (now - was, was, now, unit, point)
        for (before, was, _), (point, now, unit) in pairwise(measured)
        if before.name == point.name and now != was
    ]
    largest = sorted(steps, key=lambda step: -abs(step[0]))[:_MOST_CHANGES]
    for rank, (change, was, now, unit, point) in enumerate(largest):
        yield (
            f"{'Next largest' if rank else 'Largest change'}: "
            f"{_when(point)}, {format_value(change, unit, True)}, "
            f"from {format_value(was, unit)} to {format_value(now, unit)}"
        )


def _row(point: HistoryPoint, named: bool) -> TableRow:
    run = [wording.minute(point.time), _label(point), *[name(point.name or "")] * named]
    if not (result := point.result):
        return TableRow([*run, ERROR, ""], point.error or "", LOOKS[ERROR])
    missing = f"{result.missing:,} missing" if result.missing else ""
    return TableRow([*run, wording.figure(result), f"{result.observed:,}"], missing)


def _label(point: HistoryPoint) -> str:
    return name(point.run_id or point.source)


def _when(point: HistoryPoint) -> str:
    return wording.minute(point.time) or _label(point)
