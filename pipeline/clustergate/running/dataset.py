"""The rows that `run` fills in: a dataset's cases, repeated or joined to recorded answers."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from clustergate.model.advice import AdvisedError, Change
from clustergate.model.cases import (
    ERROR,
    GROUP,
    ID,
    LINE,
    NEVER_RAN,
    REPLICATE,
    Run,
    excluded_column,
    is_structural,
)
from clustergate.model.config import ATTEMPTS, LATENCY, Config, Judge
from clustergate.model.declarations import Columns
from clustergate.model.errors import InputError, listed, quoted
from clustergate.model.names import fold
from clustergate.model.options import Options
from clustergate.read.sources import read_run
from clustergate.read.table import with_lines
from clustergate.running.metadata import read_metadata
from clustergate.running.project import Project

_CASE = "@case"


@dataclass(frozen=True)
class Worksheet:
    """A run to be. `run.cases` always has `error`, and `payloads` has the same rows in order."""

    run: Run
    # `id`, `replicate` if there is one, and `input`, `expected` and `output` as JSON text.
    payloads: pl.DataFrame
    # Where a row's case stands in the dataset, and the columns that only describe the case.
    place: Callable[[int], str]
    described_by: tuple[str, ...]
    # Loads each row's `metadata`, as JSON text.
    metadata: Callable[[], pl.Series]

    @property
    def keys(self) -> pl.DataFrame:
        return self.payloads.select(_key_columns(self.payloads))

    @property
    def conversations(self) -> pl.Series:
        """A number that the rows of one group and replicate share. They stand in their order."""
        cases, row = self.run.cases, pl.col("@row")
        if GROUP in cases.columns:
            first = row.min().over(key for key in (GROUP, REPLICATE) if key in cases.columns)
            row = pl.when(pl.col(GROUP).is_null()).then(row).otherwise(first)
        return cases.with_row_index("@row").select(row).to_series()

    def answered(self, calls: pl.DataFrame, with_attempts: bool) -> "Worksheet":
        """With each row's `output`, `latency_ms` and `error`."""
        counted = (ATTEMPTS,) if with_attempts else ()
        cases = _without(self.run.cases, counted).with_columns(
            calls.select(LATENCY, ERROR, *counted)
        )
        run = replace(self.run, cases=cases, labels=(*self.run.labels, *counted))
        return replace(self, run=run, payloads=self.payloads.with_columns(calls["output"]))


def read_worksheet(project: Project, options: Options) -> Worksheet:
    config, folder = project.config, project.folder
    columns = options.columns.over(config.columns)
    slices = options.slices + config.slices
    one_row_each = columns.model_copy(update={"replicate": None})
    reading = replace(options, columns=one_row_each, slices=slices)
    dataset = _read(folder / config.dataset, reading, lambda change: not change.replicate)
    if REPLICATE in dataset.cases.columns:
        raise InputError(
            f"{dataset.origin} has replicates, but a dataset has one row for each case. "
            "Remove them, and set `replicates` in the configuration."
        )
    made = _results_in(dataset, config)
    rows = _without(_with_payloads(dataset, "input", "expected"), made)
    rows = with_lines(rows).with_row_index(_CASE)
    own_columns = {column for column in rows.columns if not is_structural(column)}
    run = dataset
    if config.system.recorded:
        grouping_is_settled = columns.no_group or GROUP in rows.columns
        mapping = Columns(id=columns.id, replicate=columns.replicate, no_group=grouping_is_settled)
        path = folder / config.system.recorded
        recorded = _read(path, Options(columns=mapping), lambda change: change == Change(change.id))
        made = _results_in(recorded, config) - {ERROR, LATENCY}
        answers = _without(_with_payloads(recorded, "output"), made)
        rows, notes = _join_answers(rows, answers, recorded.origin, config.replicates)
        own_columns -= set(answers.columns)
        run = replace(recorded, columns=columns, notes=(*dataset.notes, *notes))
    else:
        _require_inputs(dataset, rows["input"])
        rows = _repeat(rows, config.replicates)
    payloads = ["input", "expected", "output"]
    described_by = tuple(sorted(own_columns - {*payloads}))
    labels = tuple(dict.fromkeys((*run.labels, *described_by)))
    return Worksheet(
        run=replace(run, cases=rows.drop(_CASE, *payloads), labels=labels),
        payloads=rows.select(*_key_columns(rows), *payloads),
        place=lambda row: dataset.place(rows[_CASE][row]),
        described_by=described_by,
        metadata=lambda: read_metadata(folder / config.dataset, dataset).gather(rows[_CASE]),
    )


def _read(path: Path, options: Options, can_be_given: Callable[[Change], bool]) -> Run:
    """A refusal advises only options that `run` has, and that would reach this file."""
    try:
        return read_run(path, options)
    except AdvisedError as error:
        error.ways = tuple(way for way in error.ways if can_be_given(way.change))
        raise


def _results_in(run: Run, config: Config) -> set[str]:
    """The columns that we make. A results file may serve as a dataset, but not its old results."""
    made = {ERROR, LATENCY, *(fold(evaluator.column) for evaluator in config.evaluators)}
    keyed = tuple(f"{fold(e.column)}." for e in config.evaluators if isinstance(e, Judge))
    made |= {name for name in map(fold, run.cases.columns) if name.startswith(keyed)}
    return made | {excluded_column(name) for name in made}


def _key_columns(rows: pl.DataFrame) -> list[str]:
    return [key for key in (ID, REPLICATE) if key in rows.columns]


def _without(rows: pl.DataFrame, names: Collection[str]) -> pl.DataFrame:
    return rows[:, [at for at, column in enumerate(rows.columns) if fold(column) not in names]]


def _with_payloads(run: Run, *names: str) -> pl.DataFrame:
    """The run's rows, in order, with these payloads. One that is absent or JSON's null is null."""
    payloads = run.payloads(None)
    payloads = payloads.select(
        *_key_columns(payloads),
        *(
            pl.col(name).replace("null", None)
            if name in payloads.columns
            else pl.lit(None, pl.String).alias(name)
            for name in names
        ),
    )
    return run.cases.join(payloads, on=_key_columns(payloads), how="left", maintain_order="left")


def _require_inputs(dataset: Run, inputs: pl.Series) -> None:
    if inputs.has_nulls():
        row = inputs.is_null().arg_true()[0]
        raise InputError(
            f"{dataset.place(row)}: case {quoted(dataset.cases[ID][row])} has no `input`. "
            "Put what the system is given under that name."
        )


def _repeat(rows: pl.DataFrame, replicates: int) -> pl.DataFrame:
    if replicates > 1:
        numbers = pl.DataFrame({REPLICATE: [str(number + 1) for number in range(replicates)]})
        rows = rows.join(numbers, how="cross", maintain_order="right_left")
    return rows.with_columns(pl.lit(None, pl.String).alias(name) for name in ("output", ERROR))


def _join_answers(
    rows: pl.DataFrame, answers: pl.DataFrame, origin: str, replicates: int
) -> tuple[pl.DataFrame, list[str]]:
    """Every case of the dataset with its answers, and a note on answers that no case asked for."""
    asked = answers[ID].is_in(rows[ID].implode())
    strays = answers[ID].filter(~asked).unique(maintain_order=True)
    answers = with_lines(answers).filter(asked)
    _check_answers(answers, origin, replicates, rows[ID])
    # The dataset describes the cases, and the answers' file has the last word on their results.
    describing = {fold(c) for c in rows.columns if fold(c).startswith("metadata.")}
    answers = _without(answers, describing)
    rows = _without(rows, {fold(column) for column in answers.columns} - {ID, GROUP})
    rows = rows.join(answers, on=ID, how="left", suffix="@", maintain_order="left_right")
    if f"{GROUP}@" in rows.columns:
        rows = rows.with_columns(pl.coalesce(GROUP, f"{GROUP}@")).drop(f"{GROUP}@")
    if REPLICATE in rows.columns:
        rows = rows.with_columns(pl.col(REPLICATE).fill_null(answers[REPLICATE].min()))
    error = pl.coalesce(
        pl.col(ERROR) if ERROR in rows.columns else pl.lit(None, pl.String),
        pl.when(pl.col(LINE).is_null()).then(pl.lit(NEVER_RAN)),
        pl.when(pl.col("output").is_null()).then(pl.lit("no output was recorded")),
    )
    note = f"{origin} has answers to cases outside the dataset, left out here: {listed(strays, 5)}."
    return rows.with_columns(error.alias(ERROR)), [note] if len(strays) else []


def _check_answers(answers: pl.DataFrame, origin: str, replicates: int, ids: pl.Series) -> None:
    if answers["output"].is_null().all():
        raise InputError(
            f"{origin} has no `output` for any of the dataset's cases, {listed(ids, 3)}. "
            "Give each row the case's `id` and the system's `output`."
        )
    if not (answers[ID].unique_counts() >= replicates).any():
        raise InputError(
            f"{origin} has fewer than {replicates} replicates of every case. Number the answers "
            "in a `replicate` column, or lower `replicates`."
        )
