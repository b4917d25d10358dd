"""A report's charts as one matplotlib figure, for notebooks."""

from collections.abc import Iterable, Iterator
from io import BytesIO
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from clustergate.report.blocks import Block, Card, Item, Outline, Strips
from clustergate.report.charts import Band, Strip
from clustergate.report.text import plain

# The light colours of style.css.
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
    "card": "#ffffff",
}
_MOST_CHARTS = 30
_LONGEST_TITLE = 45


class Plot(Figure):
    """A figure that a notebook shows without `pyplot`, which would show it twice."""

    def _repr_png_(self) -> bytes:
        image = BytesIO()
        self.savefig(image, format="png", dpi=110)
        return image.getvalue()


def render(outline: Outline) -> Figure:
    """The decisions' strips or, where there are none, every chart."""
    found = [block for section in outline for block in _charted(section)]
    shown = ([b for b in found if isinstance(b, Item) and b.outcome] or found)[:_MOST_CHARTS]
    height = sum(3 if isinstance(block, Band) else 1 for block in shown)
    figure = Plot(figsize=(8.5, 0.2 + height), layout="constrained")
    for row, block in enumerate(shown, start=1):
        axes, title = figure.add_subplot(len(shown), 1, row), plain(block.title, _LONGEST_TITLE)
        if isinstance(block, Band):
            _draw(axes, block, title)
        elif block.strip:
            _draw(axes, block.strip, f"{title}: {block.outcome.partition('(')[0]} {block.figure}")
    return figure


def _charted(blocks: Iterable[Block]) -> Iterator[Item | Band]:
    for block in blocks:
        if isinstance(block, Card):
            yield from _charted(block.blocks)
        elif isinstance(block, Strips):
            yield from (item for group in block.groups for item in group)
        elif isinstance(block, Band) or (isinstance(block, Item) and block.strip):
            yield block


def _draw(axes: Axes, chart: Strip | Band, title: str) -> None:
    axes.set_title(title, loc="left", fontsize=10, parse_math=False, usetex=False)
    axes.spines[["top", "right"]].set_visible(False)
    for shape, points, tone, width in chart.marks():
        xs, ys = zip(*points, strict=True)
        style: dict[str, Any] = {
            "color": _COLOURS[tone],
            "transform": axes.transAxes,
            "clip_on": False,
        }
        if shape == "area":
            axes.fill(xs, ys, linewidth=0, **style)
        else:
            line = {"line": "-", "dashes": "--", "dots": "o"}[shape]
            axes.plot(xs, ys, line, lw=width, ms=width, mew=0, solid_capstyle="butt", **style)
    # The values' axis is in the metric's own units, so that a user can draw on it.
    scale = chart.scale
    values = {scale.low + at * (scale.high - scale.low): label for at, label in scale.ticks()}
    if isinstance(chart, Band):
        runs = dict(chart.ticks)
        axes.set(xticks=[*runs], xticklabels=runs.values(), xlim=(0, 1))
        axes.set(yticks=[*values], yticklabels=values.values(), ylim=scale[:2])
    else:
        axes.set(xticks=[*values], xticklabels=values.values(), xlim=scale[:2])
        axes.set(yticks=[], ylim=(0, 1))
        axes.spines["left"].set_visible(False)
