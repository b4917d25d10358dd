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
# Below this many cells all columns are decoded, and below this many rows the ids are.
WORTH_CHOOSING = 10_000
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
    columns, rows = manifest.cases.columns, manifest.cases.rows
    later = set[str]()
    if wanted is not None and rows * len(columns) >= WORTH_CHOOSING:
        later = set(columns) - _likely_columns(manifest, wanted)
    keys = {ID, GROUP, LINE}
    has_others = bool(set(columns) - later - keys)
    if may_defer and rows >= WORTH_DEFERRING and has_others and REPLICATE not in columns:
        later |= keys
    # By position, since polars reads a name such as `*` or `^a$` as a pattern.
    now, deferred = ([i for i, c in enumerate(columns) if (c in later) == x] for x in (False, True))
    cases = pl.read_parquet(parquet, columns=now if deferred else None)
    if (first := GROUP if GROUP in columns else ID) not in later:
        # Grouping by a column that is known to be sorted is several times faster.
        cases.replace_column(cases.get_column_index(first), cases[first].set_sorted())
    return cases, pl.scan_parquet(parquet).select(pl.nth(deferred)) if deferred else None


def read_payloads(parquet: bytes, ids: Sequence[str] | None) -> pl.DataFrame:
    payloads = pl.scan_parquet(parquet)
    if ids is not None:
        payloads = payloads.filter(pl.col(ID).is_in(pl.Series(ids, dtype=pl.String).implode()))
    return payloads.collect(engine="streaming")


def _likely_columns(manifest: Manifest, wanted: Collection[str]) -> set[str]:
    """These are decoded in one pass. Any other is still there for whatever asks for it."""
    names = {fold(name) for name in (*wanted, *manifest.slices)}
    declared = [metric for metric in manifest.metrics if fold(metric.id) in names]
    names.update(fold(name) for metric in declared for name in metric.may_read)
    return {name for name in manifest.cases.columns if is_structural(name) or fold(name) in names}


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
