"""What each chart shows, as plain marks that a page and a notebook both draw."""

import math
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import groupby, pairwise
from statistics import median
from typing import Literal, NamedTuple, Self, TypeVar

from clustergate.model.formatting import format_threshold
from clustergate.model.results import Unit

Range = tuple[float | None, float | None]
_MOST_POINTS = 400
_MOST_DOTS = 60
_MOST_TICKS = 5
_MARGIN = 0.12
_T = TypeVar("_T")


class Reading(NamedTuple):
    """An estimate with its bounds. Any of them may not exist."""

    estimate: float | None = None
    lower: float | None = None
    upper: float | None = None


class Mark(NamedTuple):
    """A shape whose points run from 0 to 1, rightwards and upwards. `tone` names its colour."""

    shape: Literal["area", "line", "dashes", "dots"]
    points: Sequence[tuple[float, float]]
    tone: str
    width: int = 0


class Scale(NamedTuple):
    """An axis of a metric's values, or of counts of cases where `unit` is None."""

    low: float
    high: float
    unit: Unit | None
    difference: bool

    @classmethod
    def around(cls, values: Iterable[float | None], unit: Unit | None, difference: bool) -> Self:
        values = values if unit else [*values, 0, 1]
        present = [value for value in values if value is not None] or [0.0, 1.0]
        low, high = min(present), max(present)
        margin = (high - low or abs(high) or 1) * _MARGIN
        return cls(low - margin, high + margin, unit, difference)

    def position(self, value: float) -> float:
        """From 0 at the low end to 1 at the high."""
        return (value - self.low) / (self.high - self.low)

    def span(self, low: float | None, high: float | None) -> tuple[float, float]:
        """The positions of two ends. One that does not exist lies at the edge."""
        return 0 if low is None else self.position(low), 1 if high is None else self.position(high)

    def ticks(self) -> list[tuple[float, str]]:
        """Round values, each as its position and label."""
        low, high = self.low, self.high
        least = max((high - low) / _MOST_TICKS, 1e-300 if self.unit else 1)
        power = 10.0 ** math.floor(math.log10(least))
        step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= least)
        if self.unit in ("share", "index"):
            low, high = max(low, -1 if self.difference else 0), min(high, 1)
        values = (n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1))
        return [(self.position(value), self._tick(value)) for value in values]

    def passing_label(self, passing: Range) -> str:
        low, high = (None if end is None else self._label(end) for end in passing)
        if low and high:
            return f"passes between {low} and {high}"
        return (
            f"passes above {low}" if low else f"passes {'below' if self.unit else 'up to'} {high}"
        )

    def _label(self, value: float) -> str:
        sign = "+" if self.difference and value > 0 else ""
        return sign + format_threshold(value + 0.0, self.unit or "number", self.difference)

    def _tick(self, value: float) -> str:
        return self._label(value).removesuffix(" points").replace(".0%", "%").removesuffix(".0")


class Strip(NamedTuple):
    """One interval on its scale, against the values that pass or a line of reference."""

    scale: Scale
    reading: Reading
    tone: str = "plain"
    passing: Range | None = None
    reference: float | None = None
    # What independent cases would have given.
    naive: Reading | None = None

    def marks(self) -> Iterator[Mark]:
        if self.passing:
            low, high = self.scale.span(*self.passing)
            yield Mark("area", [(low, 0), (high, 0), (high, 1), (low, 1)], "zone")
        for x in _positions(self.scale, [self.reference]):
            yield Mark("dashes", [(x, 0), (x, 1)], "muted", 1)
        for x in _positions(self.scale, self.passing or ()):
            yield Mark("line", [(x, 0), (x, 1)], "ink", 2)
        yield from self._bar(self.reading, 0.7 if self.naive else 0.5, self.tone, 8)
        if self.naive:
            yield from self._bar(self.naive, 0.28, "muted", 3)

    def _bar(self, reading: Reading, y: float, tone: str, width: int) -> Iterator[Mark]:
        estimate, lower, upper = reading
        for x in _positions(self.scale, [estimate]):
            for bound, end in zip((lower, upper), self.scale.span(lower, upper), strict=True):
                if bound is not None:
                    yield Mark("line", [(x, y), (end, y)], tone, width)
                elif (lower, upper) != (None, None):  # A side without a bound runs off the chart.
                    yield Mark("dashes", [(x, y), (end, y)], tone, 2)
            yield from _rings([(x, y)], tone, width + 7)


class Band(NamedTuple):
    """A metric's interval in each of a series of runs, evenly spaced and oldest first."""

    title: str
    scale: Scale
    readings: Sequence[Reading]
    labels: Sequence[str]
    passing: Range | None = None

    @classmethod
    def of(
        cls,
        title: str,
        readings: Sequence[Reading],
        times: Sequence[datetime | None],
        unit: Unit | None,
        difference: bool = False,
        passing: Range | None = None,
    ) -> Self:
        """Past a few hundred runs, neighbours merge into their widest bounds and median."""
        count = min(len(readings), _MOST_POINTS)
        edges = [index * len(readings) // count for index in range(count + 1)]
        merged = [_envelope(readings[start:end]) for start, end in pairwise(edges)]
        style = "%Y-%m-%d" if len({time.date() for time in times if time}) > 1 else "%H:%M:%S"
        labels = [
            time.astimezone(UTC).strftime(style) if (time := times[index]) else f"run {index + 1:,}"
            for index in [*edges[:-2], len(times) - 1]
        ]
        values = [*(passing or ()), *(value for reading in merged for value in reading)]
        return cls(title, Scale.around(values, unit, difference), merged, labels, passing)

    def ticks(self) -> list[tuple[float, str]]:
        last = len(self.labels) - 1
        return [(self._x(index), self.labels[index]) for index in sorted({0, last // 2, last})]

    def marks(self) -> Iterator[Mark]:
        if self.passing:
            low, high = self.scale.span(*self.passing)
            yield Mark("area", [(0, low), (1, low), (1, high), (0, high)], "zone")
        for y, _ in self.scale.ticks():
            yield Mark("line", [(0, y), (1, y)], "line", 1)
        spans = [None if r[1:] == (None, None) else self.scale.span(*r[1:]) for r in self.readings]
        for stretch in _stretches(spans):
            # Overhanging both ends gives a lone run's band some width.
            (first, start), (last, end) = stretch[0], stretch[-1]
            ends = [(first - 0.25, start), *stretch, (last + 0.25, end)]
            lows, highs = ([(self._x(run), span[side]) for run, span in ends] for side in (0, 1))
            yield Mark("area", lows + highs[::-1], "band")
        for y in _positions(self.scale, self.passing or ()):
            yield Mark("line", [(0, y), (1, y)], "ink", 2)
        for estimates in _stretches([reading.estimate for reading in self.readings]):
            points = [(self._x(run), self.scale.position(value)) for run, value in estimates]
            yield Mark("line", points, "plain", 2)
            if len(self.readings) <= _MOST_DOTS:
                yield from _rings(points, "plain", 8)

    def _x(self, run: float) -> float:
        return (run + 0.5) / len(self.readings)


def _positions(scale: Scale, values: Iterable[float | None]) -> list[float]:
    return [scale.position(value) for value in values if value is not None]


def _rings(points: Sequence[tuple[float, float]], tone: str, size: int) -> list[Mark]:
    return [Mark("dots", points, tone, size), Mark("dots", points, "card", size // 2)]


def _stretches(values: Sequence[_T | None]) -> list[list[tuple[int, _T]]]:
    """The unbroken runs of values that exist, each value with its index."""
    parts = groupby(enumerate(values), lambda pair: pair[1] is None)
    return [[(n, v) for n, v in part if v is not None] for absent, part in parts if not absent]


def _envelope(readings: Sequence[Reading]) -> Reading:
    estimates, lowers, uppers = (
        [value for value in column if value is not None] for column in zip(*readings, strict=True)
    )
    middle = median(estimates) if estimates else None
    return Reading(middle, min(lowers, default=None), max(uppers, default=None))
