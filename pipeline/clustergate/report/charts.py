"""What each chart shows, as plain marks that a page and a notebook both draw."""

import math
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import groupby, pairwise
from statistics import median
from typing import Literal, NamedTuple, Self, TypeVar

from clustergate.model.formatting import Unit, format_threshold

Range = tuple[float | None, float | None]
_MOST_POINTS = 400
_MOST_RINGS = 60
_MOST_TICKS = 5
_MOST_TICK_CHARACTERS = 32
_MARGIN = 0.12
_T = TypeVar("_T")


class Estimate(NamedTuple):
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
        ticks = [(self.position(value), self._tick(value)) for value in values]
        # Long labels would run into each other.
        crowded = sum(len(label) for _, label in ticks) > _MOST_TICK_CHARACTERS
        return [ticks[0], ticks[-1]] if crowded else ticks

    def passing_label(self, passing: Range) -> str:
        low, high = (None if end is None else self.label(end) for end in passing)
        if low and high:
            return f"passes between {low} and {high}"
        return (
            f"passes above {low}" if low else f"passes {'below' if self.unit else 'up to'} {high}"
        )

    def label(self, value: float) -> str:
        sign = "+" if self.difference and value > 0 else ""
        return sign + format_threshold(value + 0.0, self.unit or "number", self.difference)

    def _tick(self, value: float) -> str:
        return self.label(value).removesuffix(" points").replace(".0%", "%").removesuffix(".0")


class Strip(NamedTuple):
    """One interval on its scale, against the values that pass or a line of reference."""

    scale: Scale
    reading: Estimate
    tone: str = "plain"
    passing: Range | None = None
    reference: float | None = None
    # What independent cases would have given.
    naive: Estimate | None = None
    # For a regression test: the changes that reruns show, and the change that is tolerated. Its
    # passing range is only a limit, since a smaller loss fails too once it is beyond noise.
    noise: Range | None = None
    tolerance: float | None = None

    @property
    def label(self) -> str:
        if not self.passing:
            return ""
        if not self.noise:
            return self.scale.passing_label(self.passing)
        return f"max loss {self.scale.label(next(e for e in self.passing if e is not None))}"

    def marks(self) -> Iterator[Mark]:
        if shaded := self.noise or self.passing:
            low, high = self.scale.span(*shaded)
            tone = "band" if self.noise else "zone"
            yield Mark("area", [(low, 0), (high, 0), (high, 1), (low, 1)], tone)
        for x in _positions(self.scale, [self.tolerance]):
            yield Mark("dashes", [(x, 0), (x, 1)], "ink", 2)
        for x in _positions(self.scale, [self.reference]):
            yield Mark("dashes", [(x, 0), (x, 1)], "muted", 1)
        for x in _positions(self.scale, self.passing or ()):
            yield Mark("line", [(x, 0), (x, 1)], "ink", 2)
        yield from self._bar(self.reading, 0.7 if self.naive else 0.5, self.tone, 8)
        if self.naive:
            yield from self._bar(self.naive, 0.28, "muted", 3)

    def _bar(self, reading: Estimate, y: float, tone: str, width: int) -> Iterator[Mark]:
        estimate, lower, upper = reading
        for x in _positions(self.scale, [estimate]):
            for bound, end in zip((lower, upper), self.scale.span(lower, upper), strict=True):
                if bound is not None:
                    yield Mark("line", [(x, y), (end, y)], tone, width)
                elif (lower, upper) != (None, None):  # A side without a bound runs off the chart.
                    yield Mark("dashes", [(x, y), (end, y)], tone, 2)
            yield from _rings([(x, y)], tone, width + 7)


class Night(NamedTuple):
    """One run of a series. `blocked` is the tone of its state, where that blocks."""

    time: datetime | None
    reading: Estimate
    blocked: str = ""
    errored: bool = False


class Band(NamedTuple):
    """A metric's interval in each of a series of runs, evenly spaced and oldest first."""

    title: str
    scale: Scale
    nights: Sequence[Night]
    # Places along the series, each with its date.
    ticks: Sequence[tuple[float, str]]
    passing: Range | None = None
    # Whether the band is a regression test's noise, and so the passing range only a limit.
    of_noise: bool = False

    @classmethod
    def of(
        cls,
        title: str,
        nights: Sequence[Night],
        unit: Unit | None,
        difference: bool = False,
        passing: Range | None = None,
    ) -> Self:
        """Past a few hundred runs, neighbours merge into their widest bounds and median."""
        count = min(len(nights), _MOST_POINTS)
        edges = [index * len(nights) // count for index in range(count + 1)]
        merged = [_envelope(nights[start:end]) for start, end in pairwise(edges)]
        one_day = len({night.time.date() for night in nights if night.time}) == 1
        style = "%Y-%m-%d %H:%M" if one_day else "%Y-%m-%d"
        ticks = []
        for run in sorted({(len(nights) - 1) * n // 4 for n in range(0, 5, 1 + 3 * one_day)}):
            time = nights[run].time
            label = time.astimezone(UTC).strftime(style) if time else f"run {run + 1:,}"
            ticks.append(((run + 0.5) / len(nights), label))
        values = [*(passing or ()), *(value for night in merged for value in night.reading)]
        return cls(title, Scale.around(values, unit, difference), merged, ticks, passing)

    def marks(self) -> Iterator[Mark]:
        readings = [night.reading for night in self.nights]
        if self.passing and not self.of_noise:
            low, high = self.scale.span(*self.passing)
            yield Mark("area", [(0, low), (1, low), (1, high), (0, high)], "zone")
        for y, _ in self.scale.ticks():
            yield Mark("line", [(0, y), (1, y)], "line", 1)
        spans = [None if r[1:] == (None, None) else self.scale.span(*r[1:]) for r in readings]
        for stretch in _stretches(spans):
            # Overhanging both ends gives a lone run's band some width.
            (first, start), (last, end) = stretch[0], stretch[-1]
            ends = [(first - 0.25, start), *stretch, (last + 0.25, end)]
            lows, highs = ([(self._x(run), span[side]) for run, span in ends] for side in (0, 1))
            yield Mark("area", lows + highs[::-1], "band")
        for y in _positions(self.scale, self.passing or ()):
            yield Mark("line", [(0, y), (1, y)], "ink", 2)
        for estimates in _stretches([reading.estimate for reading in readings]):
            points = [(self._x(run), self.scale.position(value)) for run, value in estimates]
            yield Mark("line", points, "plain", 2 if len(readings) <= _MOST_RINGS else 1)
        yield from self._runs()

    def _runs(self) -> Iterator[Mark]:
        """A dot for each run, and the marks of those that were blocked or errored."""
        dots: dict[str, list[tuple[float, float]]] = {"plain": []}
        for run, night in enumerate(self.nights):
            x = self._x(run)
            if night.errored:
                yield Mark("dashes", [(x, 0), (x, 1)], "fail", 1)
            if night.blocked:
                yield Mark("line", [(x, 0.95), (x, 1)], night.blocked, 4)
            for y in _positions(self.scale, [night.reading.estimate]):
                dots.setdefault(night.blocked or "plain", []).append((x, y))
        for tone, points in dots.items():
            if points and len(self.nights) <= _MOST_RINGS:
                yield from _rings(points, tone, 8)
            elif points:
                yield Mark("dots", points, tone, 3 if tone == "plain" else 5)

    def _x(self, run: float) -> float:
        return (run + 0.5) / len(self.nights)


def _positions(scale: Scale, values: Iterable[float | None]) -> list[float]:
    return [scale.position(value) for value in values if value is not None]


def _rings(points: Sequence[tuple[float, float]], tone: str, size: int) -> list[Mark]:
    return [Mark("dots", points, tone, size), Mark("dots", points, "card", size // 2)]


def _stretches(values: Sequence[_T | None]) -> list[list[tuple[int, _T]]]:
    """The unbroken runs of values that exist, each value with its index."""
    parts = groupby(enumerate(values), lambda pair: pair[1] is None)
    return [[(n, v) for n, v in part if v is not None] for absent, part in parts if not absent]


def _envelope(nights: Sequence[Night]) -> Night:
    columns = zip(*(night.reading for night in nights), strict=True)
    estimates, lowers, uppers = ([v for v in column if v is not None] for column in columns)
    middle = median(estimates) if estimates else None
    reading = Estimate(middle, min(lowers, default=None), max(uppers, default=None))
    blocked = min((night.blocked for night in nights if night.blocked), default="")
    return Night(nights[0].time, reading, blocked, any(night.errored for night in nights))
