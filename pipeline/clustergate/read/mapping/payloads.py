"""Inputs, expected values and outputs: found by id, and never loaded for a decision."""

from collections.abc import Callable, Iterable, Sequence

import polars as pl

from clustergate.model.cases import ID, PAYLOADS, REPLICATE, PayloadLoader, Run, no_payloads
from clustergate.model.names import fold
from clustergate.model.options import Options
from clustergate.read.mapping.cells import is_empty
from clustergate.read.table import Table

# A row's position in `Table.payloads`, once that is no longer its position in the table.
ROW = "@row"


def by_id(cases: pl.DataFrame, load: Callable[[], pl.DataFrame] | None) -> PayloadLoader:
    if load is None:
        return no_payloads
    keys = [cases[name] for name in (ID, REPLICATE, ROW) if name in cases.columns]

    def payloads(ids: Sequence[str] | None) -> pl.DataFrame:
        index = pl.DataFrame(keys)
        index = index if ROW in index.columns else index.with_row_index(ROW)
        chosen = index if ids is None else index.filter(pl.col(ID).is_in(list(ids)))
        return pl.DataFrame([*chosen.drop(ROW), *(column[chosen[ROW]] for column in load())])

    return payloads


def by_row(run: Run) -> Callable[[], pl.DataFrame] | None:
    """A run's payloads in the order of its cases, as a `Table` holds them."""
    if run.payloads is no_payloads:
        return None

    def payloads() -> pl.DataFrame:
        found = run.payloads(None)
        keys = [key for key in (ID, REPLICATE) if key in found.columns]
        return run.cases.select(keys).join(found, keys, "left", maintain_order="left").drop(keys)

    return payloads


def names_in(options: Options) -> list[str]:
    """Every column that the options name."""
    columns = options.columns
    filtered = (name for name, _ in options.where)
    names = (*columns.id, columns.group, columns.replicate, *filtered, *options.slices)
    return [name for name in names if name]


def lift(table: Table, names: Iterable[str]) -> Table:
    """Make a column of each named path that leads into a payload, such as `input.topic`."""
    for name in names:
        root, *path = name.strip().split(".")
        if table.find(name) or fold(root) not in PAYLOADS or table.payloads is None:
            continue
        source = table.payloads().get_column(fold(root), default=None)
        if source is not None and not any("'" in key or "\\" in key for key in path):
            column = source.str.json_path_match("$" + "".join(f"['{key}']" for key in path))
            if not is_empty(column):
                table = table.adding(column.alias(name.strip())).labelling(name.strip())
    return table
