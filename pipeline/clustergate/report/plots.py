"""Charts drawn with matplotlib: bare SVG for pages, and labelled figures for notebooks.

A page's SVG holds no text. It stretches to any width, while its labels stay in the HTML, where they
keep their size and are escaped like all other text.
"""

import re
from collections.abc import Iterator, Sequence
from io import BytesIO, StringIO
from itertools import groupby
from math import nan

from matplotlib import rc_context
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon
from matplotlib.transforms import Bbox, BboxTransformFrom

from clustergate.report.charts import Band, Interval, Range, Scale, Strip

# A page swaps each colour for the CSS variable of the same name, which follows dark mode.
_COLOURS = {
    "pass": "#177245",
    "fail": "#c0262d",
    "open": "#9a5b00",
    "review": "#6f42c1",
    "plain": "#2458b3",
    "band": "#c5d7f4",
    "zone": "#dff1e5",
    "ink": "#1b1f27",
    "muted": "#596273",
    "line": "#d9dde4",
    "card": "#fffffe",
}
_MOST_DOTS = 60
_Point = tuple[float, float]


class Plot(Figure):
    """A figure that a notebook shows without `pyplot`, which would show it twice."""

    def _repr_png_(self) -> bytes:
        image = BytesIO()
        self.savefig(image, format="png", dpi=110)
        return image.getvalue()


def strip_svg(strip: Strip) -> str:
    return _svg(_strip_marks(strip), Bbox([[strip.scale.low, 0], [strip.scale.high, 1]]))


def band_svg(band: Band) -> str:
    corners = [[-0.5, band.scale.low], [len(band.intervals) - 0.5, band.scale.high]]
    return _svg(_band_marks(band), Bbox(corners))


def strips_figure(strips: Sequence[tuple[str, Strip]]) -> Figure:
    figure = Plot(figsize=(8.5, 0.2 + len(strips)), layout="constrained")
    for row, (title, strip) in enumerate(strips, start=1):
        axes = figure.add_subplot(len(strips), 1, row)
        for mark in _strip_marks(strip):
            axes.add_artist(mark)
        axes.set_xticks(*_columns(strip.scale.ticks()))
        axes.set(xlim=(strip.scale.low, strip.scale.high), ylim=(0, 1), yticks=[])
        axes.set_title(title, loc="left", fontsize=10, parse_math=False, usetex=False)
        axes.spines[["left", "top", "right"]].set_visible(False)
    return figure


def band_figure(title: str, band: Band | None) -> Figure:
    figure = Plot(figsize=(7.5, 3.2), layout="constrained")
    axes = figure.add_subplot()
    axes.set_title(title, loc="left", fontsize=10, parse_math=False, usetex=False)
    axes.spines[["top", "right"]].set_visible(False)
    if band:
        for mark in _band_marks(band):
            axes.add_artist(mark)
        axes.set_xticks(*_columns(band.ticks()))
        axes.set_yticks(*_columns(band.scale.ticks()))
        axes.set(xlim=(-0.5, len(band.intervals) - 0.5), ylim=(band.scale.low, band.scale.high))
    return figure


def _strip_marks(strip: Strip) -> Iterator[Artist]:
    scale = strip.scale
    if strip.passing:
        low, high = _ends(strip.passing, scale)
        yield _area([(low, 0), (high, 0), (high, 1), (low, 1)], "zone")
    if strip.reference is not None:
        yield _line([(strip.reference, 0), (strip.reference, 1)], "muted", 1, dashed=True)
    for threshold in strip.passing or ():
        if threshold is not None:
            yield _line([(threshold, 0), (threshold, 1)], "ink", 2)
    yield from _bar(strip.interval, scale, 0.7 if strip.naive else 0.5, strip.tone, 8)
    if strip.naive:
        yield from _bar(strip.naive, scale, 0.28, "muted", 3)


def _bar(interval: Interval, scale: Scale, y: float, tone: str, width: int) -> Iterator[Artist]:
    estimate, lower, upper = interval
    if estimate is None:
        return
    if lower is not None or upper is not None:
        # A side without a bound runs, dashed, off the chart.
        for bound, end in zip((lower, upper), _ends((lower, upper), scale), strict=True):
            open_ended = bound is None
            yield _line([(estimate, y), (end, y)], tone, 2 if open_ended else width, open_ended)
    yield from _dots([(estimate, y)], tone, width + 7)


def _band_marks(band: Band) -> Iterator[Artist]:
    left, right = -0.5, len(band.intervals) - 0.5
    if band.passing:
        low, high = _ends(band.passing, band.scale)
        yield _area([(left, low), (right, low), (right, high), (left, high)], "zone")
    for value, _ in band.scale.ticks():
        yield _line([(left, value), (right, value)], "line", 1)
    runs = enumerate(band.intervals)
    for bounded, stretch in groupby(runs, lambda run: run[1][1:] != (None, None)):
        if bounded:
            ends = [(float(x), *_ends(interval[1:], band.scale)) for x, interval in stretch]
            # Overhanging both ends gives a lone run's band some width.
            ends = [(ends[0][0] - 0.25, *ends[0][1:]), *ends, (ends[-1][0] + 0.25, *ends[-1][1:])]
            outline = [(x, low) for x, low, _ in ends] + [(x, high) for x, _, high in ends[::-1]]
            yield _area(outline, "band")
    for threshold in band.passing or ():
        if threshold is not None:
            yield _line([(left, threshold), (right, threshold)], "ink", 2)
    estimates = [(x, ends.estimate) for x, ends in enumerate(band.intervals)]
    yield _line([(x, nan if y is None else y) for x, y in estimates], "plain", 2)
    if len(estimates) <= _MOST_DOTS:
        yield from _dots([(x, y) for x, y in estimates if y is not None], "plain", 8)


def _ends(ends: Range, scale: Scale) -> tuple[float, float]:
    low, high = ends
    return scale.low if low is None else low, scale.high if high is None else high


def _area(outline: Sequence[_Point], colour: str) -> Artist:
    return Polygon(outline, facecolor=_COLOURS[colour], linewidth=0, clip_on=False)


def _line(points: Sequence[_Point], colour: str, width: int, dashed: bool = False) -> Line2D:
    return Line2D(
        [x for x, _ in points],
        [y for _, y in points],
        color=_COLOURS[colour],
        linewidth=width,
        linestyle="--" if dashed else "-",
        solid_capstyle="butt",
        clip_on=False,
    )


def _dots(points: Sequence[_Point], colour: str, size: int) -> Iterator[Artist]:
    # A page keeps only the round cap on a line of no length, which stays round as the SVG
    # stretches. An image shows only the marker.
    gap = (nan, nan)
    stubs = [end for x, y in points for end in ((x, y), (x, y), gap)]
    for shade, diameter in ((colour, size), ("card", size // 2)):
        dots = _line(stubs, shade, diameter)
        dots.set(solid_capstyle="round", marker="o", markersize=diameter, markeredgewidth=0)
        yield dots


def _columns(ticks: Sequence[tuple[float, str]]) -> tuple[list[float], list[str]]:
    return [value for value, _ in ticks], [label for _, label in ticks]


def _svg(marks: Iterator[Artist], view: Bbox) -> str:
    figure = Figure(figsize=(10, 1), frameon=False)
    for mark in marks:
        if isinstance(mark, Line2D):
            mark.set_marker("")
        mark.set_transform(BboxTransformFrom(view) + figure.transFigure)
        figure.add_artist(mark)
    drawing = StringIO()
    with rc_context({"savefig.bbox": None}):
        figure.savefig(drawing, format="svg")
    # The paths alone: the rest is ids and a style sheet that would collide within one page.
    paths = " ".join(re.findall(r"<path [^>]*/>", drawing.getvalue())).replace("\n", "")
    for variable, colour in _COLOURS.items():
        paths = paths.replace(colour, f"var(--{variable})")
    return f'<svg viewBox="0 0 720 72" preserveAspectRatio="none" aria-hidden="true">{paths}</svg>'
