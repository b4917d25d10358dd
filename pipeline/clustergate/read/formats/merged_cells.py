"""Cells merged down a column. Each of their rows shows the value, but only the first holds it."""

import re
from collections import defaultdict
from xml.etree import ElementTree

import polars as pl

from clustergate.read.formats.archives import Archive

_MERGE = re.compile(rb"""<(?:\w+:)?mergeCell ref=["']([A-Z]{1,3})(\d+):[A-Z]+(\d+)""")
# The first and last row of each merge in a column, as the sheet numbers them.
Spans = list[tuple[int, int]]


def column_number(letters: bytes) -> int:
    """1 for `A`, 27 for `AA`."""
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))


def merges_in(archive: Archive, sheet: str) -> dict[int, Spans]:
    merges: dict[int, Spans] = defaultdict(list)
    if "xl/workbook.xml" not in archive.members:
        return merges
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    entry = next(e for e in book.iterfind("{*}sheets/{*}sheet") if e.get("name") == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    target = next(e.attrib["Target"] for e in links if e.get("Id") == link)
    text = archive.read("xl/" + target.removeprefix("/").removeprefix("xl/"))
    for letters, first, last in _MERGE.findall(text) if b"mergeCell" in text else ():
        merges[column_number(letters)].append((int(first), int(last)))
    return merges


def filled_down(cells: pl.Series, top: int, merges: Spans) -> pl.Series:
    """A column that begins on the sheet's row `top`, with its merged values on all their rows."""
    sources, done = list(range(len(cells))) if merges else [], 0
    for first, last in sorted(merges):
        start, end = first - top, min(last - top + 1, len(cells))
        if done <= start < end:
            sources[start:end], done = [start] * (end - start), end
    return cells.gather(sources) if merges else cells
