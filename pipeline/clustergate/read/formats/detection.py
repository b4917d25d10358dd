"""Which reader a file needs. Its first bytes decide, since names are often wrong."""

import gc
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from clustergate.model.errors import InputError
from clustergate.model.options import Options
from clustergate.read.files import damaged, ending, read_text, reading, unknown_format
from clustergate.read.formats import columnar, delimited
from clustergate.read.table import Table

_COLUMNAR = {
    b"PAR1": columnar.read_parquet,
    b"ARROW1": columnar.read_arrow_file,
    b"\xff\xff\xff\xff": columnar.read_arrow_stream,
}
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_JSON_ENDINGS = (".jsonl", ".ndjson", ".json")
_BINARY_ENDINGS = (".parquet", ".pq", ".arrow", ".feather", ".ipc", ".eval", ".xlsx")
ENDINGS = (*_JSON_ENDINGS, *delimited.ENDINGS, *_BINARY_ENDINGS)
_JSON_START = re.compile(rb'\s*(\{\s*["}]|\[\s*[\[{\]])')


def read_file(path: Path, options: Options) -> Table:
    with reading(path), _collector_paused():
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: not a regular file. Save the results to one first.")
        with path.open("rb") as file:
            start = file.read(8)
        for magic, read in _COLUMNAR.items():
            if start.startswith(magic):
                return read(path, options.columns)
        if start.startswith(_ZIP):
            return _read_archive(path, options)
        if start.startswith(_OLD_EXCEL):
            raise InputError(
                f"{path}: an old or password-protected Excel file. Save it as .xlsx or CSV, "
                "without a password."
            )
        if start and path.suffix.lower() in _BINARY_ENDINGS:
            raise damaged(path, f"it does not begin as a {path.suffix} file does")
        return _read_text(path, options)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Parsed JSON has no cycles, yet the collector's walks over it take most of a large read."""
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()


def _read_text(path: Path, options: Options) -> Table:
    data = read_text(path)
    if _JSON_START.match(data) or ending(path) in _JSON_ENDINGS:
        from clustergate.read.formats.json_files import read_json

        return read_json(data, path, options)
    return delimited.read_delimited(data, path, options.columns)


def _read_archive(path: Path, options: Options) -> Table:
    from clustergate.read.formats import archives, excel, inspect_logs

    with archives.open_archive(path) as archive:
        if inspect_logs.is_archive(archive):
            return inspect_logs.from_archive(archive, str(path), options.columns)
        if not excel.is_workbook(archive):
            raise unknown_format(path)
        return excel.read_excel(archive, path, options)
