"""The one query that adds up every metric by slice and cluster.

It is made of row-wise expressions and a single group-by, so polars can stream it, and its memory
follows the clusters rather than the cases.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import polars as pl

from clustergate.metrics.exact_sums import exact_sum, group_key
from clustergate.model.samples import Floats, Integers
from clustergate.model.values import engine_for
from clustergate.reduce.terms import Readings, Terms, can_fill

# Readings, and whether their missing cases are filled in.
_Asked = tuple[Readings, bool]
_CASES = "cases"
# Planning a query takes more than linear time in its width.
METRICS_AT_ONCE = 32
# A query holds each metric's sums twice for a moment, which tells in a huge suite.
_SCORES_AT_ONCE = 64_000_000


@dataclass(frozen=True)
class SumsTable:
    """Named sums, with a row for each slice and cluster, in that order."""

    columns: dict[str, Floats]
    slices: Integers | None
    clusters: Integers | None

    def rows(self, start: int, stop: int) -> "SumsTable":
        """The rows of the slices numbered from `start` to just before `stop`."""
        assert self.slices is not None
        at = slice(*self.slices.searchsorted(np.array([start, stop], self.slices.dtype)))
        clusters = None if self.clusters is None else self.clusters[at]
        return SumsTable({name: sums[at] for name, sums in self.columns.items()}, None, clusters)


class SumsQuery:
    """Takes requests until the first answer is needed, and then answers them together."""

    def __init__(self, cases: int, slices: Integers | None, clusters: Integers | None) -> None:
        keys = {"slice": slices, "cluster": clusters}
        self._keys = [group_key(name, key) for name, key in keys.items() if key is not None]
        self._cases, self._clustered = cases, clusters is not None
        self._requested: dict[Readings, None] = {}
        self._tables: dict[_Asked, SumsTable] = {}

    def request(self, readings: Readings) -> None:
        self._requested[readings] = None

    def table(self, readings: Readings, filled: bool = False) -> SumsTable:
        """`filled` gives the sums that take missing cases at each end of the range instead."""
        if (readings, filled) not in self._tables:
            others = (
                other
                for other in self._requested
                if other != readings and (other, filled) not in self._tables
                if not filled or can_fill(other)
            )
            at_once = min(METRICS_AT_ONCE, max(_SCORES_AT_ONCE // self._cases, 1))
            self._answer([readings, *islice(others, at_once - 1)], filled)
        return self._tables[readings, filled]

    def _answer(self, requests: Sequence[Readings], filled: bool) -> None:
        frames, keys = [key.to_frame().lazy() for key in self._keys], [k.name for k in self._keys]
        sums = {_CASES: (pl.len() if self._clustered else pl.repeat(1, pl.len())).cast(pl.Float64)}
        names: list[dict[str, str]] = [{} for _ in requests]
        for index, readings in enumerate(requests):
            is_plain = not filled and all(reading.is_plain for reading in readings)
            prefixes = [f"{index}.{side}." for side in range(len(readings))]
            for reading, prefix in zip(readings, prefixes, strict=True):
                frame = reading.plain_cases if is_plain else reading.cases
                frames.append(frame.select(pl.all().name.prefix(prefix)))
            for name, term, largest in Terms(readings, prefixes).listed(filled, is_plain):
                names[index][name] = _CASES if term is None else f"{index}.{name}"
                if term is not None:
                    sums[names[index][name]] = self._sum(term.cast(pl.Float64), largest)
        cases = pl.concat(frames, how="horizontal")
        if len(keys) == 1 and self._keys[0].flags["SORTED_ASC"]:
            cases = cases.set_sorted(keys[0])  # Then no table of every cluster is held.
        query = cases.group_by(keys).agg(**sums) if self._clustered else cases.select(*keys, **sums)
        found = query.collect(engine=engine_for(self._cases))
        if keys and not (len(keys) == 1 and found[keys[0]].is_sorted()):
            found = found.sort(keys)
        arrays = {name: found.drop_in_place(name).to_numpy() for name in found.columns}
        for readings, own in zip(requests, names, strict=True):
            columns = {name: arrays[column] for name, column in own.items()}
            self._tables[readings, filled] = SumsTable(
                columns, arrays.get("slice"), arrays.get("cluster")
            )

    def _sum(self, terms: pl.Expr, largest: float | None) -> pl.Expr:
        if not self._clustered:
            return terms.fill_null(0.0)
        return terms.sum() if largest is None else exact_sum(terms, largest)
