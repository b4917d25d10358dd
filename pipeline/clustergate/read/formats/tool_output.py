"""What the readers of other tools' output share."""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from typing import Any, TypeGuard

import polars as pl
from polars.exceptions import PolarsError

from clustergate.model.cases import ERROR, ID, PLANNED, REPLICATE, excluded_column, is_structural
from clustergate.model.declarations import MetricSpec
from clustergate.model.errors import ClustergateError, InputError, quoted
from clustergate.model.names import fold
from clustergate.read import limits
from clustergate.read.files import Source
from clustergate.read.table import GROUP_NAMES, ID_NAMES, REPLICATE_NAMES, RESERVED, Table, combine

TAKEN = frozenset((*RESERVED, *ID_NAMES, *GROUP_NAMES, *REPLICATE_NAMES, "criterion", "metadata"))


@lru_cache(maxsize=1024)
def score_name(name: str, own_columns: tuple[str, ...]) -> str:
    """A score's column. A scorer may be called `error`, or anything else that we use."""
    return f"scores.{name}" if fold(name) in TAKEN or fold(name) in own_columns else name


def without_empty(frame: pl.DataFrame, optional: tuple[str, ...]) -> pl.DataFrame:
    """Leave out the optional columns that this version of the tool did not write."""
    return frame.drop(c.name for c in frame if c.name in optional and c.null_count() == len(c))


@contextmanager
def laid_out_by(tool: str, origin: str) -> Iterator[None]:
    """Refuse a file that began like a tool's output but has another shape further in."""
    try:
        yield
    except ClustergateError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, PolarsError) as error:
        raise InputError(
            f"{origin}: not laid out as {tool} writes it ({type(error).__name__}: {error}). "
            "Write it again with that tool, or save the results as a plain table."
        ) from error


def is_chosen(column: str, value: object, source: Source) -> bool:
    """Whether --where leaves in the rows that have this value."""
    where = source.options.where
    return all(value == wanted.strip() for name, wanted in where if fold(name) == column)


def is_figure(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and math.isfinite(value)


def mean_of_cases(scores: pl.DataFrame) -> Any:
    """What we would make of a column `score`: the mean of each `id`'s mean."""
    return scores.group_by(ID).agg(pl.mean("score"))["score"].mean()


def agrees(ours: Any, theirs: float) -> bool:
    """Whether two figures are the same, given that a tool may round its own."""
    if ours is None:
        return False
    rounded = (round(ours, digits) for digits in range(3, 7))
    return math.isclose(ours, theirs, rel_tol=1e-6, abs_tol=1e-12) or theirs in rounded


def mismatch(name: str, difference: str) -> str:
    """The sentence for a name that means something else to its tool than the mean of its rows."""
    return (
        f"{difference}. Say what {quoted(name)} means under `metrics` in the policy: "
        f"{{id: {name!r}, type: mean}} judges the plain mean."
    )


def excluding(frame: pl.DataFrame, metric: str, rows: pl.Expr | pl.Series) -> pl.DataFrame:
    """The frame with these rows, too, marked as ones that the metric does not apply to."""
    flags = excluded_column(metric)
    marked = pl.col(flags).fill_null(False) if flags in frame.columns else pl.lit(False)
    return frame.with_columns((marked | rows).alias(flags))


def score_columns(table: Table) -> list[str]:
    own = (name for name in table.own_columns() if name not in table.labels)
    return [name for name in own if not (is_structural(name) or name.startswith("metadata."))]


def combine_tasks(tasks: Mapping[str, Table], origin: str) -> Table:
    """One run's tasks, by file. A metric is excluded from the tasks that do not report it."""
    whole = combine(tasks, origin, "file")
    frame = whole.frame
    # A task in which everything went wrong does not show which metrics it has.
    answered = [t for t in tasks.values() if ERROR not in t.frame or t.frame[ERROR].has_nulls()]
    reported = [(table.frame["task"][0], score_columns(table)) for table in answered]
    specs = []
    for metric in score_columns(whole):
        having = {task for task, metrics in reported if metric in metrics}
        if lacking := {task for task, _ in reported} - having:
            frame = excluding(frame, metric, pl.col("task").is_in(lacking))
        specs += _shared_spec(metric, (t for t in answered if metric in t.frame))
    specs += (spec for spec in whole.metrics if spec.id not in whole.frame)
    return replace(whole, frame=frame, metrics=tuple(specs))


def _shared_spec(name: str, tasks: Iterable[Table]) -> list[MetricSpec]:
    """A metric as all of its tasks declare it. Where they differ, the policy must say."""
    plain = MetricSpec(id=name)
    specs = [next((s for s in task.metrics if s.id == name), plain) for task in tasks]
    meanings = [spec.model_dump(exclude={"range", "direction", "mismatch"}) for spec in specs]
    doubt = next((spec.mismatch for spec in specs if spec.mismatch), None)
    shared: dict[str, Any] = meanings[0] if meanings else {"id": name}
    if any(meaning != shared for meaning in meanings):
        shared, doubt = {"id": name}, mismatch(name, "Its tasks aggregate it in different ways")
    for key in ("range", "direction"):
        stated = {getattr(spec, key) for spec in specs} - {None}
        shared[key] = stated.pop() if len(stated) == 1 else None
    spec = MetricSpec.model_validate(shared | {"mismatch": doubt})
    return [] if spec == plain else [spec]


def without_lone_replicate(table: Table) -> Table:
    """Tools number their tries even when there is only one."""
    is_lone = REPLICATE in table.frame and table.frame[REPLICATE].n_unique() == 1
    return table.holding(table.frame.drop(REPLICATE, PLANNED, strict=False)) if is_lone else table


def refuse_endless(planned: int, present: int, unit: str, origin: str) -> None:
    """Each absent case becomes a row, so a file cannot promise any number of them."""
    if planned - present > limits.ABSENT_ROWS:
        raise InputError(f"{origin}: holds {present:,} of {planned:,} {unit}. Run it again.")
