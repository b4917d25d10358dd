"""polars, pandas and Arrow frames."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import polars as pl

from clustergate.model.cases import LINE, PAYLOADS
from clustergate.model.declarations import Columns
from clustergate.model.errors import InputError
from clustergate.model.names import fold
from clustergate.read.table import UNNAMED, Table, key_names, left_out, tidy_names

_ORIGIN = "frame"


def read_frame(source: Any, columns: Columns) -> Table:
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(source, pandas.DataFrame):
        return _from_pandas(source, columns)
    if isinstance(source, pl.LazyFrame):
        source = source.collect()
    elif not isinstance(source, pl.DataFrame):
        if not hasattr(source, "__arrow_c_stream__"):
            raise InputError(
                f"Cannot read results from a {type(source).__name__}. Give a path, a stored run, "
                "or a polars, pandas or Arrow frame."
            )
        tidy_names(getattr(source, "column_names", ()), _ORIGIN)
        source = from_arrow(source) if hasattr(source, "cast") else pl.DataFrame(source)
    objects = {column.name: column.to_list() for column in source if column.dtype == pl.Object}
    return _with_objects(source.drop(objects), objects, columns)


def from_arrow(table: Any) -> pl.DataFrame:
    """polars has no 256-bit decimals, which warehouses export, so they become text."""
    import pyarrow as pa

    def readable(field: pa.Field) -> pa.Field:
        kind = field.type
        if pa.types.is_struct(kind):
            return field.with_type(pa.struct(map(readable, kind)))
        if pa.types.is_list(kind) or pa.types.is_large_list(kind):
            return field.with_type(pa.large_list(readable(kind.value_field)))
        return field.with_type(pa.string()) if pa.types.is_decimal256(kind) else field

    return pl.DataFrame(table.cast(pa.schema(map(readable, table.schema))))


def from_polars(frame: pl.LazyFrame, origin: str, columns: Columns) -> Table:
    """Collect the scalar columns now, and leave the payloads until they are asked for."""
    kept_whole = key_names(columns)
    schema = frame.collect_schema()
    leaves = [
        leaf
        for position, (name, dtype) in enumerate(schema.items())
        if name != LINE
        for leaf in _leaves(pl.nth(position), name, dtype, kept_whole)
    ]
    names = tidy_names([name for name, _, _ in leaves], origin)
    scalars, payloads, lists = [], [], []
    for name, (_, value, dtype) in zip(names, leaves, strict=True):
        if name in PAYLOADS:
            payloads.append(_json(value, dtype).alias(name))
        elif dtype.is_nested() and fold(name) not in kept_whole:
            lists.append(name)
        else:
            scalars.append(_scalar(value, dtype).alias(name))
    if LINE in schema and schema[LINE].is_integer():
        scalars.append(pl.col(LINE).cast(pl.UInt32, strict=False))
    return Table(
        frame=frame.select(scalars).collect(engine="in-memory"),
        origin=origin,
        line_unit="row",
        payloads=(lambda: frame.select(payloads).collect()) if payloads else None,
        labels=tuple(name for name in names if fold(name).startswith((UNNAMED, "unnamed: "))),
    ).noting(*left_out(lists))


def _leaves(
    value: pl.Expr, name: str, dtype: pl.DataType, kept_whole: set[str]
) -> Iterator[tuple[str, pl.Expr, pl.DataType]]:
    if isinstance(dtype, pl.Struct) and fold(name) not in (*PAYLOADS, *kept_whole):
        for position, (key, inner) in enumerate(pl.Schema(dtype.to_schema()).items()):
            yield from _leaves(value.struct[position], f"{name}.{key}", inner, kept_whole)
    else:
        yield name, value, dtype


def _scalar(value: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if dtype.is_float() or dtype.is_integer() or dtype in (pl.Boolean, pl.String):
        return value
    if dtype.is_nested():
        return _json(value, dtype)
    if dtype.is_temporal():
        return value.dt.to_string()
    return value.bin.encode("hex") if dtype == pl.Binary else value.cast(pl.String)


def _json(value: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if "Binary" in str(dtype):  # Images and audio, at any depth, have no JSON form.
        return pl.when(value.is_not_null()).then(pl.lit('"(binary data)"'))
    wrapped = pl.struct(v=value).struct.json_encode()
    return wrapped.str.strip_prefix('{"v":').str.strip_suffix("}").replace("null", None)


def _from_pandas(source: Any, columns: Columns) -> Table:
    named = [name for name in source.index.names if name is not None and name not in source.columns]
    source = source.reset_index(named) if named else source
    headers = [".".join(map(str, name)) if type(name) is tuple else str(name) for name in source]
    tidy_names(headers, _ORIGIN)
    typed, objects = {}, {}
    for header, (_, column) in zip(headers, source.items(), strict=True):
        if column.dtype.kind in "biufmM" or column.dtype.name in ("str", "string"):
            typed[header] = pl.from_pandas(column)
        else:
            cells = column.astype(object).where(column.notna(), None)
            objects[header] = [cell.tolist() if hasattr(cell, "tolist") else cell for cell in cells]
    return _with_objects(pl.DataFrame(typed), objects, columns)


def _with_objects(typed: pl.DataFrame, objects: dict[str, list[Any]], columns: Columns) -> Table:
    """Columns of Python objects can mix types and nest, so they are read as JSON records are."""
    table = from_polars(typed.lazy(), _ORIGIN, columns)
    if not objects:
        return table
    from clustergate.read.formats.records import from_records, numbered

    records = [dict(zip(objects, row, strict=True)) for row in zip(*objects.values(), strict=True)]
    rest = from_records(numbered(records), _ORIGIN, columns)
    added = rest.frame.drop(LINE, strict=False)
    tidy_names(table.own_columns() + added.columns, _ORIGIN)
    loaders = [load for load in (table.payloads, rest.payloads) if load]

    def payloads() -> pl.DataFrame:
        return pl.DataFrame([column for load in loaders for column in load()])

    return replace(
        table,
        frame=pl.DataFrame([*table.frame, *added]),
        payloads=payloads if loaders else None,
        notes=table.notes + rest.notes,
    )
