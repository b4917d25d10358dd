"""A lone `"` in a file written without quoting makes one cell of all the rows up to the next."""

from itertools import compress

import polars as pl

from clustergate.model.values import to_scores


def swallowing_row(body: pl.DataFrame, delimiter: str) -> tuple[int, int] | None:
    """The first row, with its count of lines, of which each line would be a row like the others."""
    text = pl.concat_str(pl.all().fill_null(""), separator=delimiter).str.strip_chars("\r\n")
    lines = pl.col("text").str.count_matches(r"[\r\n]+") + 1
    delimiters = pl.col("text").str.count_matches(delimiter, literal=True)
    broken = pl.any_horizontal(pl.all().str.contains("\n", literal=True))
    rows = body.select(broken.arg_true()).to_series()
    suspects = body[rows].select(text=text, row=rows).filter(delimiters == lines * (body.width - 1))
    if suspects.is_empty() or body.width == 1:
        return None
    readings = list(map(to_scores, body))
    numeric = [read.first_bad_row is None and read.values.count() > 0 for read in readings]
    for joined, row in suspects.rows():
        cells = [line.split(delimiter) for line in joined.splitlines() if line]
        is_prose = delimiter != "\t" and all(f"{delimiter} " in line for line in joined.split("\n"))
        if is_prose or len(cells) < 2 or any(len(line) != body.width for line in cells):
            continue
        numbers = [cell for line in cells for cell in compress(line, numeric)]
        values, bad = to_scores(pl.Series(numbers, dtype=pl.String))
        if bad is None and values.count() >= min(len(numbers), 2):
            return row, len(cells)
    return None
