"""TREC runs and relevance labels, read as trec_eval reads them."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from clustergate.model.errors import InputError, quoted
from clustergate.model.options import PathLike
from clustergate.read.files import read_text, reading
from clustergate.read.mapping.cells import repeated_rows

_RUN_LINE = "QUERY Q0 DOCUMENT RANK SCORE TAG"
_LABEL_LINE = "QUERY 0 DOCUMENT GRADE"
_FIELDS = pl.col("fields")


def read_ranking(path: PathLike) -> pl.DataFrame:
    """`query`, `document` and `rank`. Scores set the rank, whatever the file's own ranks say."""
    rows = _read_fields(path, _RUN_LINE, _FIELDS.list.len() >= 6, {"score": 4})
    rows = _with_numbers(path, rows, "score", pl.Float64(), "a number")
    _refuse_repeats(path, rows, "A run lists a document once, and a file holds one run.")
    # trec_eval breaks ties by document, last first.
    rank = pl.struct("score", "document").rank("ordinal", descending=True).over("query")
    return rows.select("query", "document", rank=rank)


def read_qrels(path: PathLike) -> pl.DataFrame:
    """`query`, `document` and `grade`."""
    rows = _read_fields(path, _LABEL_LINE, _FIELDS.list.len() == 4, {"grade": 3})
    rows = _with_numbers(path, rows, "grade", pl.Int64(), "a whole number")
    rows = rows.unique(["query", "document", "grade"], keep="first", maintain_order=True)
    _refuse_repeats(path, rows, "Its grades differ: keep one.")
    return rows.drop("number")


def _read_fields(path: PathLike, form: str, fits: pl.Expr, more: Mapping[str, int]) -> pl.DataFrame:
    with reading(Path(path)):
        text = read_text(Path(path))
    # With its tabs gone, the text is a table of one column.
    table, schema = text.replace(b"\t", b" "), {"line": pl.String}
    lines = pl.scan_csv(table, has_header=False, separator="\t", quote_char=None, schema=schema)
    places = {"query": 0, "document": 2, **more}
    rows = (
        lines.with_row_index("number", 1)
        .with_columns(fields=pl.col("line").str.split(" ").list.filter(pl.element() != ""))
        .select(
            "number",
            misfit=pl.when(~fits).then("line"),
            **{name: _FIELDS.list.get(at, null_on_oob=True) for name, at in places.items()},
        )
        .filter(~pl.col("query").str.starts_with("#"))
        .collect(engine="streaming")
    )
    if rows.is_empty():
        raise InputError(f"{path} is empty. It needs lines of {form}.")
    for number, line in rows.select("number", "misfit").drop_nulls().head(1).rows():
        raise InputError(
            f"{path}: line {number}: {quoted(line)} is not of the form {form}. Correct the line, "
            "or check that the source is the run and --qrels names its labels."
        )
    return rows.drop("misfit")


def _with_numbers(
    path: PathLike, rows: pl.DataFrame, column: str, dtype: pl.DataType, wanted: str
) -> pl.DataFrame:
    numbers = rows[column].cast(dtype, strict=False)
    unreadable = numbers.is_nan().fill_null(True)
    for number, text in rows.filter(unreadable).select("number", column).head(1).rows():
        raise InputError(f"{path}: line {number}: the {column} is {quoted(text)}. Write {wanted}.")
    return rows.with_columns(numbers)


def _refuse_repeats(path: PathLike, rows: pl.DataFrame, advice: str) -> None:
    sharing = rows[repeated_rows(rows, ["query", "document"])]
    repeats = sharing.filter(~pl.struct("query", "document").is_first_distinct())
    for number, query, document in repeats.select("number", "query", "document").head(1).rows():
        raise InputError(
            f"{path}: line {number}: document {quoted(document)} appears again for query "
            f"{quoted(query)}. {advice}"
        )
