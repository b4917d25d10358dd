"""A results file's text, unpacked and within the limits."""

import mmap
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple, TypeVar

from clustergate.model.declarations import Columns
from clustergate.model.errors import InputError
from clustergate.model.options import Options
from clustergate.read import limits
from clustergate.read.text import to_utf8

_GZIP = b"\x1f\x8b"
_LINE_BREAK = re.compile(b"\n")
_Result = TypeVar("_Result")


class Source(NamedTuple):
    """The file or folder that is being read."""

    path: Path
    options: Options

    @property
    def origin(self) -> str:
        return str(self.path)

    @property
    def columns(self) -> Columns:
        return self.options.columns


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn the operating system's refusals into messages."""
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{path}: no such file or folder. Check the path.") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror or error}.") from None


def later(path: Path, load: Callable[[], _Result]) -> Callable[[], _Result]:
    """`load`, for use after the rest of the file was read, provided that it has not changed."""
    version = attrgetter("st_size", "st_mtime_ns")
    first = version(path.stat())

    def checked() -> _Result:
        with reading(path):
            if version(path.stat()) != first:
                raise InputError(f"{path}: changed after its scores were read. Read it again.")
            return load()

    return checked


def ending(path: Path) -> str:
    """The ending that names the format: `.csv` for `RUN.CSV.GZ`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def unknown_format(path: Path) -> InputError:
    return InputError(
        f"{path}: unknown format. Give a table as JSONL, JSON, CSV, Parquet, Arrow or Excel, a "
        "JUnit XML report, or the output of Inspect AI, lm-evaluation-harness or promptfoo."
    )


def read_text(path: Path) -> bytes:
    """The file as UTF-8, gzipped or not."""
    with path.open("rb") as file:
        if file.peek(2).startswith(_GZIP):
            data = _gunzip(path)
            _check_size(data, path)
        else:
            if path.stat().st_size > limits.LINE_BYTES:
                with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as unread:
                    _check_size(unread, path)
            data = path.read_bytes()
    text = to_utf8(data)
    if text is None:
        raise InputError(
            f"{path}: unknown format: binary, or UTF-16 with no byte-order mark. If it is a table, "
            "save it as UTF-8."
        )
    if not text or text.isspace():
        raise InputError(f"{path}: line 1: the file is empty. Check the job that writes it.")
    top = text[: limits.MEGABYTE].rstrip()
    old_mac_lines = b"\r" in top and b"\n" not in top
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if old_mac_lines else text


def check_expansion(expanded: int, path: Path, limit: limits.Expansion) -> None:
    allowed = min(max(limits.FREE_EXPANSION_BYTES, limit.ratio * path.stat().st_size), limit.most)
    if expanded > allowed:
        raise InputError(
            f"{path}: expands past {limits.megabytes(allowed)}, the limit for an archive of its "
            "size. If it is genuine, save its results uncompressed or as Parquet."
        )


def damaged(path: Path, cause: object) -> InputError:
    reason = str(cause).partition("\n")[0].rstrip(".")
    return InputError(f"{path}: damaged or cut short ({reason}). Copy or write it again.")


def _gunzip(path: Path) -> bytes:
    import gzip
    import zlib

    try:
        with gzip.open(path) as file:
            data = file.read(limits.FREE_EXPANSION_BYTES)
            if not file.peek(1):
                return data
            # Measure before holding any more, so that a refusal costs little memory.
            del data
            while file.read(limits.MEGABYTE):
                check_expansion(file.tell(), path, limits.GZIP)
            file.rewind()
            return file.read()
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise damaged(path, error) from None


def _check_size(data: bytes | mmap.mmap, path: Path) -> None:
    if ending(path) == ".json":
        if len(data) > limits.JSON_DOCUMENT_BYTES:
            limit = limits.megabytes(limits.JSON_DOCUMENT_BYTES)
            raise InputError(f"{path}: a JSON document may hold {limit}. Save it as JSONL.")
        return
    start = 0
    while (end := start + limits.LINE_BYTES + 1) <= len(data):
        last_break = data.rfind(b"\n", start, end)
        if last_break < 0:
            line = 1 + sum(1 for _ in _LINE_BREAK.finditer(data, 0, start))
            raise InputError(
                f"{path}: line {line}: longer than the limit of "
                f"{limits.megabytes(limits.LINE_BYTES)}. Write one case on each line, or name a "
                "JSON document *.json."
            )
        start = last_break + 1
