"""A run's tables as Parquet bytes, and back."""

import io
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import polars as pl

from clustergate.model.cases import GROUP, ID, LINE, PAYLOADS, REPLICATE, Run, is_structural
from clustergate.model.digest import case_digest
from clustergate.model.names import fold
from clustergate.model.ordering import sorted_order
from clustergate.model.values import to_labels, to_scores
from clustergate.store.records import Manifest

_SAMPLE_ROWS = 1000
WORTH_DEFERRING = 1_000_000


@dataclass(frozen=True)
class EncodedTable:
    parquet: bytes
    rows: int
    columns: tuple[str, ...]


@dataclass(frozen=True)
class Packed:
    """A run that is ready to store. It holds only compressed bytes, so many fit in memory."""

    # Without its cases and payloads.
    outline: Run
    digest: str
    cases: EncodedTable
    payloads: EncodedTable | None


def pack(run: Run) -> Packed:
    payloads = _pack_payloads(run.payloads(None))
    cases = pl.DataFrame([_typed(column) for column in run.cases])
    # Sorting would lose the positions that messages name.
    encoded = _encode_sorted(cases, add_lines=LINE not in cases.columns)
    empty = Run(cases=pl.DataFrame(), origin="")
    outline = replace(run, cases=empty.cases, payloads=empty.payloads)
    return Packed(outline, case_digest(cases), encoded, payloads)


def encode_table(frame: pl.DataFrame) -> EncodedTable:
    buffer = io.BytesIO()
    frame.write_parquet(buffer)
    return EncodedTable(buffer.getvalue(), frame.height, tuple(frame.columns))


def read_cases(
    parquet: bytes, manifest: Manifest, wanted: Collection[str] | None, may_defer: bool
) -> tuple[pl.DataFrame, pl.LazyFrame | None]:
    """A run's `cases`, and its `deferred` columns."""
    columns = manifest.cases.columns
    needed = None if wanted is None else _needed_columns(manifest, wanted)
    deferred = [column for column in columns if column in (ID, GROUP, LINE)]
    rest = (needed or set(columns)) - set(deferred)
    is_huge = manifest.cases.rows >= WORTH_DEFERRING
    if defers := may_defer and is_huge and rest and REPLICATE not in columns:
        needed = rest
    # By position, since polars reads a name such as `*` or `^a$` as a pattern.
    positions = None if needed is None else [i for i, c in enumerate(columns) if c in needed]
    cases = pl.read_parquet(parquet, columns=positions)
    if defers:
        return cases, pl.scan_parquet(parquet).select(deferred)
    # Grouping by a column that is known to be sorted is several times faster.
    first = cases.get_column_index(GROUP if GROUP in columns else ID)
    return cases.replace_column(first, cases.to_series(first).set_sorted()), None


def read_payloads(parquet: bytes, ids: Sequence[str] | None) -> pl.DataFrame:
    payloads = pl.scan_parquet(parquet)
    if ids is not None:
        payloads = payloads.filter(pl.col(ID).is_in(pl.Series(ids, dtype=pl.String).implode()))
    return payloads.collect(engine="streaming")


def _needed_columns(manifest: Manifest, wanted: Collection[str]) -> set[str] | None:
    """None stands for all."""
    names = {fold(name) for name in wanted}
    declared = [metric for metric in manifest.metrics if fold(metric.id) in names]
    columns = manifest.cases.columns
    if GROUP not in columns and not manifest.columns.no_group:
        return None  # Any column may turn out to hold a cluster that nobody declared.
    if names - {fold(name) for name in (*columns, *(metric.id for metric in declared))}:
        return None  # The error about the absent name can then suggest a column.
    names.update(fold(name) for metric in declared for name in metric.may_read)
    names.update(map(fold, manifest.slices))
    return {column for column in columns if is_structural(column) or fold(column) in names}


def _pack_payloads(payloads: pl.DataFrame) -> EncodedTable | None:
    return _encode_sorted(payloads) if set(PAYLOADS) & set(payloads.columns) else None


def _encode_sorted(frame: pl.DataFrame, add_lines: bool = False) -> EncodedTable:
    """Rows are put in order a batch at a time, so that no sorted copy is ever held."""
    order = sorted_order(frame.select(k for k in (GROUP, ID, REPLICATE) if k in frame.columns))

    def gather(positions: pl.DataFrame) -> pl.DataFrame:
        rows = positions.to_series()
        return frame[rows].with_columns((rows + 1).alias(LINE)) if add_lines else frame[rows]

    schema = frame.schema | ({LINE: order.dtype} if add_lines else {})
    buffer = io.BytesIO()
    order.to_frame().lazy().map_batches(gather, streamable=True, schema=schema).sink_parquet(buffer)
    return EncodedTable(buffer.getvalue(), frame.height, tuple(schema))


def _typed(column: pl.Series) -> pl.Series:
    """Text as booleans or numbers, for other tools' sake, where nothing at all is lost."""
    if column.dtype != pl.String or is_structural(column.name):
        return column
    text = column.alias("text")
    sample = text.drop_nulls().head(_SAMPLE_ROWS)
    for dtype in (pl.Boolean(), pl.Int64(), pl.Float64()):
        promising = len(sample) and _lossless(sample, dtype) is not None
        if promising and (typed := _lossless(text, dtype)) is not None:
            return typed.alias(column.name)
    return column


def _lossless(text: pl.Series, dtype: pl.DataType) -> pl.Series | None:
    typed = text == "true" if dtype == pl.Boolean else text.cast(dtype, strict=False)
    if not to_labels(typed).equals(text):
        return None
    as_text, as_typed = to_scores(text), to_scores(typed)
    same = as_text.first_bad_row is None and as_text.values.equals(as_typed.values)
    return typed if same else None
