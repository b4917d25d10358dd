"""Results as flat tables, for `to_polars()` and Parquet."""

from collections.abc import Iterable, Mapping, Sequence
from io import BytesIO
from typing import TYPE_CHECKING, Any, get_args, get_type_hints

from clustergate.model.results import (
    SCHEMA_VERSION,
    Advice,
    Decision,
    Evaluation,
    HistoryPoint,
    MetricResult,
    to_json_form,
)
from clustergate.model.states import Action
from clustergate.report.files import PARQUET_MARK
from clustergate.report.verdicts import ERROR
from clustergate.report.wording import is_comparison

if TYPE_CHECKING:
    import polars as pl


def columns_of(record: type) -> dict[str, type]:
    """A column for each field. Its type is fixed, so that tables stack where it is all null."""
    return {
        name: next((kind for kind in (hint, *get_args(hint)) if kind in (bool, int, float)), str)
        for name, hint in get_type_hints(record).items()
    }


_METRIC_NAMES = (
    *("metric", "scope", "estimate", "lower", "upper", "metric_kind", "difference"),
    *("standard_error", "method", "approximate", "no_interval"),
    *("observed", "missing", "excluded", "clusters", "design_effect", "effective_sample_size"),
)
_FIELDS = columns_of(MetricResult) | {"metric_kind": str}
_METRIC = {name: _FIELDS[name] for name in _METRIC_NAMES}
# Each run's own figure, beside a difference.
_SIDES = {
    f"{side}_{figure}": (side, figure)
    for side in ("candidate", "baseline")
    for figure in ("estimate", "lower", "upper")
}
_MEASURED = _METRIC | dict.fromkeys(_SIDES, float)
# A decision's row, in a report and in a backfill.
DECISION_COLUMNS = {
    **dict.fromkeys(("rule_id", "metric", "metric_kind", "scope", "kind", "state"), str),
    **dict.fromkeys(("threshold", "passing_from", "passing_to"), float),
    **dict.fromkeys(("estimate", "lower", "upper"), float),
    "reasons": list[str],
    "assumptions": list[str],
    "blocks": bool,
    "unit": str,
    "relative": bool,
    **dict.fromkeys(("p_value", "noise", "tolerance"), float),
    **dict.fromkeys(("covered_size", "holds_up_to_size"), int),
}
_RUNS = {"run_id": str, "baseline_run_id": str}
_OUTCOME = {"action": str, "exit_code": int, **_RUNS, "error": str}
_DECIDED = {"rule_id": str, "state": str, **_MEASURED, **DECISION_COLUMNS, **_OUTCOME}


def decision_row(decision: Decision) -> dict[str, Any]:
    """The cells under `DECISION_COLUMNS`."""
    low, high = decision.passing_range
    cells = vars(decision) | {"passing_from": low, "passing_to": high}
    return {column: to_json_form(cells[column]) for column in DECISION_COLUMNS}


def evaluation_frame(evaluation: Evaluation) -> "pl.DataFrame":
    """A row per decision, with the bounds it was judged on, then one per metric that none shows."""
    figures = {
        (metric.metric, metric.scope, metric.difference): _metric_row(metric)
        for listed in evaluation.metrics
        for metric in (listed, listed.candidate)
        if metric
    }
    rows, judged = [], set()
    for decision in evaluation.decisions:
        key = decision.metric, decision.scope, is_comparison(decision)
        rows.append(figures.get(key, {}) | decision_row(decision) | {"method": decision.method})
        if decision.kind == "max_failures":  # Its figures are counts, not the metric's.
            rows[-1] |= {"standard_error": None, "approximate": False, "no_interval": None}
        else:
            judged.add(key)
    keys = [(metric.metric, metric.scope, metric.difference) for metric in evaluation.metrics]
    rows += [figures[key] for key in keys if key not in judged]
    schema = _DECIDED if evaluation.action else _MEASURED | _RUNS
    shared = {column: to_json_form(vars(evaluation).get(column)) for column in _OUTCOME}
    return _frame((row | shared for row in rows), schema)


def failure_frame(message: str, exit_code: int) -> "pl.DataFrame":
    row = {"state": ERROR, "blocks": True, "action": Action.BLOCK.value}
    return _frame([row | {"exit_code": exit_code, "error": message}], _DECIDED)


def plan_frame(advice: Sequence[Advice]) -> "pl.DataFrame":
    return _frame(to_json_form(advice), columns_of(Advice))


def history_frame(metric: str, points: Sequence[HistoryPoint]) -> "pl.DataFrame":
    import polars as pl

    rows = (
        vars(point) | {"metric": metric} | (_metric_row(point.result) if point.result else {})
        for point in points
    )
    run = {"run_id": str, "source": str, "name": str, "time": pl.Datetime("us", "UTC")}
    return _frame(rows, run | _METRIC | {"error": str})


def parquet(frame: "pl.DataFrame") -> bytes:
    from pyarrow.parquet import write_table

    buffer, mark = BytesIO(), {PARQUET_MARK: str(SCHEMA_VERSION)}
    write_table(frame.to_arrow().replace_schema_metadata(mark), buffer, compression="zstd")
    return buffer.getvalue()


def _metric_row(metric: MetricResult) -> dict[str, Any]:
    row = {key: to_json_form(value) for key, value in vars(metric).items() if key in _METRIC}
    sides = {
        column: getattr(getattr(metric, side), figure, None)
        for column, (side, figure) in _SIDES.items()
    }
    return row | sides | {"metric_kind": metric.kind}


def _frame(rows: Iterable[Mapping[str, Any]], schema: Mapping[str, Any]) -> "pl.DataFrame":
    import polars as pl

    return pl.DataFrame([[row.get(key) for key in schema] for row in rows], schema, orient="row")
