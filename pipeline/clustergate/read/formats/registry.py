"""The formats that can be read. Content decides among them, since names are often wrong."""

import pkgutil
import re
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from clustergate.model.errors import InputError
from clustergate.read.files import Source, damaged, ending, read_text, reading, unknown_format
from clustergate.read.table import Table

# What a reader is given: a file's first 64 bytes, a zip's `Archive`, a file's UTF-8 bytes, a
# parsed JSON document, the bytes of JSONL, or the files of a folder.
Stage = Literal["bytes", "zip", "text", "json", "jsonl", "folder"]


class Format(NamedTuple):
    """A reader returns None for content that is not its own, and the next one is tried."""

    stage: Stage
    # A function, or `module:function` in this package, which is imported only when it is tried.
    reader: str | Callable[[Any, Source], Table | None]
    # The endings of its files in a folder.
    endings: tuple[str, ...] = ()
    # A pattern for its first bytes. Other content is not offered, except text with its ending.
    begins: bytes = b""


_JSON = rb'\s*(\{\s*["}]|\[\s*[\[{\]])'
FORMATS = [
    Format("bytes", "columnar:read_parquet", (".parquet", ".pq"), b"PAR1"),
    Format("bytes", "columnar:read_arrow", (".arrow", ".feather", ".ipc"), b"ARROW1|\xff{4}"),
    Format("bytes", "archives:read", (".eval", ".xlsx"), b"PK(\3\4|\5\6)"),
    Format("bytes", "excel:refuse_old_workbook", (), b"\xd0\xcf\x11\xe0"),
    Format("zip", "inspect_logs:read_archive"),
    Format("zip", "excel:read"),
    Format("text", "json_files:read", (".jsonl", ".ndjson", ".json"), _JSON),
    Format("text", "junit:read", (), rb"\s*<"),
    Format("text", "delimited:read", (".csv", ".tsv", ".tab", ".psv")),
    Format("json", "inspect_logs:read_document"),
    Format("json", "lm_eval:read_document"),
    Format("json", "promptfoo:read_document"),
    Format("json", "deepeval:read"),
    Format("json", "helm:read"),
    Format("json", "tau2:read"),
    Format("json", "json_rows:read"),
    Format("jsonl", "lm_eval:read_samples"),
    Format("jsonl", "promptfoo:read_lines"),
    Format("jsonl", "event_logs:read"),
    Format("jsonl", "json_files:read_rows"),
    Format("folder", "lm_eval:read_folder"),
    Format("folder", "inspect_logs:read_folder"),
]


def known_endings(*stages: Stage) -> list[str]:
    return [end for each in FORMATS if each.stage in stages or not stages for end in each.endings]


def read_as(stage: Stage, content: Any, source: Source) -> Table | None:
    """The table from the first format of this stage that knows the content."""
    for candidate, reader, endings, begins in FORMATS:
        is_named = stage == "text" and ending(source.path) in endings
        if candidate == stage and (not begins or is_named or re.match(begins, content)):
            read = reader if callable(reader) else pkgutil.resolve_name(f"{__package__}.{reader}")
            if table := read(content, source):
                return table
    return None


def read_file(source: Source) -> Table:
    path = source.path
    with reading(path):
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: not a regular file. Save the results to one first.")
        with path.open("rb") as file:
            start = file.read(64)
        table = read_as("bytes", start, source)
        if not table and start and path.suffix.lower() in known_endings("bytes", "zip"):
            raise damaged(path, f"it does not begin as a {path.suffix} file does")
        if table := table or read_as("text", read_text(path), source):
            return table
    raise unknown_format(path)
