"""Tables exported from tracing tools, in which one column changes what another means."""

import polars as pl

from clustergate.model.cases import ERROR
from clustergate.model.values import to_labels
from clustergate.read.mapping.cells import with_errors
from clustergate.read.table import Table

_LABEL_TYPES = ("CATEGORICAL", "TEXT")


def with_failed_traces(table: Table) -> Table:
    """MLflow tells of a call that raised only by its trace's state, and may score it anyway."""
    if not (table.find("trace_id") and (state := table.find("state"))):
        return table
    reasons = to_labels(table.frame[state]).replace_strict(
        {"ERROR": "the trace's state is ERROR"}, default=None, return_dtype=pl.String
    )
    own = with_errors(table.frame).get_column(ERROR, default=reasons)
    return table.adding(own.fill_null(reasons).alias(ERROR))


def _find(table: Table, *words: str) -> str:
    """A column in camel case or snake case, or else no name."""
    return table.find("".join(words)) or table.find("_".join(words)) or ""


def _typed_columns(table: Table) -> list[str]:
    return [_find(table, "value"), _find(table, "string", "value"), _find(table, "data", "type")]


def has_typed_scores(table: Table) -> bool:
    """Whether each row is one score, as Langfuse lists them."""
    return all(_typed_columns(table))


def with_categories(table: Table) -> Table:
    """A category's `value` is 0 whatever its label, unless a score config gives it a number."""
    if not all(names := _typed_columns(table)):
        return table
    value, label, kind = (to_labels(table.frame[name]) for name in names)
    is_label = kind.is_in(_LABEL_TYPES).fill_null(False)
    if config := _find(table, "config", "id"):
        is_label &= to_labels(table.frame[config]).is_null()
    return table.adding(label.zip_with(is_label, value).alias(value.name)).labelling(label.name)
