"""The options that commands and Python functions share, under the same names."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self, TypedDict, Unpack

from clustergate.model.declarations import Columns
from clustergate.model.errors import InputError, quoted, suggestion

PathLike = str | os.PathLike[str]
Filter = tuple[tuple[str, str], ...]
_Where = str | Sequence[str] | Mapping[str, object] | None


class Keywords(TypedDict, total=False):
    """Options as users give them: a command line's spelling or plain Python values."""

    store: PathLike | None
    id: str | Sequence[str] | None
    group: str | None
    replicate: str | None
    no_group: bool
    group_pattern: str | None
    where: _Where
    candidate_where: _Where
    baseline_where: _Where
    range: str | Sequence[str] | Mapping[str, Sequence[float]] | None
    suite: PathLike | None
    slice: str | Sequence[str] | None
    qrels: PathLike | None
    relevance_level: int
    failures: bool
    skip_comparisons: bool
    allow_new_cases: bool
    # These stand in for a policy's keys, or outrank them. A metric is a declaration or a name.
    metrics: str | Sequence[str | Mapping[str, Any]] | None
    confidence: float | None
    weighting: Literal["case", "cluster"] | None


@dataclass(frozen=True, kw_only=True)
class Options:
    """`Keywords`, parsed. `store` is None for the default store."""

    store: str | None = None
    columns: Columns = field(default_factory=Columns)
    where: Filter = ()
    candidate_where: Filter = ()
    baseline_where: Filter = ()
    ranges: tuple[tuple[str, tuple[float, float]], ...] = ()
    suite: str | None = None
    slices: tuple[str, ...] = ()
    qrels: str | None = None
    relevance_level: int = 1
    failures: bool = False
    skip_comparisons: bool = False
    allow_new_cases: bool = False
    # The metrics that were asked for by name or declaration. Without any, all are shown.
    metrics: tuple[str, ...] = ()

    @classmethod
    def parse(cls, **given: Unpack[Keywords]) -> Self:
        for key in given.keys() - Keywords.__optional_keys__:
            hint = suggestion(key, sorted(Keywords.__optional_keys__))
            raise TypeError(f"unexpected keyword argument {quoted(key)}. {hint}")
        return cls(
            store=_path(given, "store"),
            columns=_columns(given),
            where=_filter(given.get("where")),
            candidate_where=_filter(given.get("candidate_where")),
            baseline_where=_filter(given.get("baseline_where")),
            ranges=_ranges(given.get("range")),
            suite=_path(given, "suite"),
            slices=_many(given.get("slice")),
            qrels=_path(given, "qrels"),
            relevance_level=given.get("relevance_level", 1),
            failures=given.get("failures", False),
            skip_comparisons=given.get("skip_comparisons", False),
            allow_new_cases=given.get("allow_new_cases", False),
        )

    def for_candidate(self) -> Self:
        return replace(self, where=self.where + self.candidate_where)

    def for_baseline(self) -> Self:
        return replace(self, where=self.where + self.baseline_where)


def _path(given: Keywords, key: Literal["store", "suite", "qrels"]) -> str | None:
    if (path := given.get(key)) == "":
        raise InputError(f"--{key} is empty. Give it a path, or leave it out.")
    return None if path is None else os.fspath(path)


def _many(value: str | Iterable[str] | None) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(value or ())


def _columns(given: Keywords) -> Columns:
    ids, group, pattern = _many(given.get("id")), given.get("group"), given.get("group_pattern")
    no_group, replicate = given.get("no_group", False), given.get("replicate")
    if "" in (*ids, group, pattern, replicate):
        raise InputError("--id, --group, --group-pattern and --replicate cannot be empty.")
    if group and pattern:
        raise InputError("Give only one of --group and --group-pattern.")
    return Columns(
        id=ids, group=group, replicate=replicate, group_pattern=pattern, no_group=no_group
    )


def _filter(where: _Where) -> Filter:
    if isinstance(where, Mapping):
        return tuple(
            (column, str(value).lower() if isinstance(value, bool) else str(value))
            for column, value in where.items()
        )
    conditions = []
    for condition in _many(where):
        column, equals, value = condition.partition("=")
        if not (equals and column.strip()):
            raise InputError(f"--where {quoted(condition)}: write it as COLUMN=VALUE.")
        conditions.append((column.strip(), value.strip()))
    return tuple(conditions)


def _ranges(
    ranges: str | Sequence[str] | Mapping[str, Sequence[float]] | None,
) -> tuple[tuple[str, tuple[float, float]], ...]:
    if isinstance(ranges, Mapping):
        ranges = [f"{metric}={':'.join(map(str, ends))}" for metric, ends in ranges.items()]
    return tuple(_range(text) for text in _many(ranges))


def _range(text: str) -> tuple[str, tuple[float, float]]:
    metric, _, ends = text.rpartition("=")
    try:
        low, high = map(float, ends.split(":"))
    except ValueError:
        low = high = math.nan
    if not (metric.strip() and -math.inf < low < high < math.inf):
        raise InputError(
            f"--range {quoted(text)}: write it as METRIC=LOW:HIGH with LOW below HIGH, "
            "such as score=1:10."
        )
    return metric.strip(), (low, high)
