"""A folder of shards."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from clustergate.model.errors import InputError, listed, quoted
from clustergate.read.files import Source, ending, reading
from clustergate.read.formats.registry import known_endings, read_as
from clustergate.read.formats.shards import refuse_lost_shards, refuse_temporary
from clustergate.read.table import Table, as_part, tidy_names

_COMPRESSED = (".zst", ".zstd", ".bz2", ".xz", ".lz4", ".snappy", ".zip")
# Inspect AI's index of a log folder, and what the `datasets` library saves beside its shards.
_INDEXES = ("logs.json", "listing.json", "eval-set.json", "dataset_info.json", "state.json")


def read_folder(source: Source, read: Callable[[Source], Iterable[Table]]) -> Iterator[Table]:
    """A tool's output whole, or else what `read` makes of each shard in turn."""
    folder = source.path
    with reading(folder):
        files = {str(file.relative_to(folder)): file for file in _visible_files(folder)}
        if table := read_as("folder", list(files.values()), source):
            yield table
            return
    shards = [name for name, file in files.items() if ending(file) in known_endings()]
    # Beside other results, an XML file is a report about those.
    reports = [] if shards else [name for name, file in files.items() if is_test_report(file)]
    shards += reports
    others = sorted(files.keys() - set(shards))
    _check_formats(folder, shards, others)
    notes, empty = [f"did not read {listed(others)}."] if others else [], set(shards)
    for name in shards:
        for part in read(Source(files[name], source.options)):
            if not part.frame.is_empty():
                empty.discard(name)
                table = as_part(_with_partitions(part, name), name, source.origin, "file")
                yield table.noting(*notes)
    # A test runner writes a report even for a class with no tests.
    refuse_lost_shards(folder, shards, empty.difference(reports))
    if len(empty) == len(shards):
        raise InputError(f"{folder}: has no cases. Check the job that writes it.")


def is_test_report(file: Path) -> bool:
    if ending(file) != ".xml":
        return False
    from clustergate.read.formats import junit

    return junit.is_report(file)


def _check_formats(folder: Path, shards: list[str], others: list[str]) -> None:
    if not shards:
        raise InputError(
            f"{folder}: holds no results. Give a file, or a folder of files that end in one of "
            f"{', '.join(known_endings())}."
        )
    if len(kinds := {ending(Path(name)): name for name in shards}) > 1:
        raise InputError(
            f"{folder}: mixes formats, as in {listed(kinds.values())}. Give one file, or a folder "
            "that holds only the shards of one run."
        )
    for other in others:
        if (folder / other).is_dir() or other.endswith(_COMPRESSED):
            raise InputError(
                f"{folder}: {quoted(other)} may hold cases, but is a link to a folder or packed "
                "with something other than gzip. Copy or unpack it here, or move it away."
            )


def _visible_files(folder: Path) -> list[Path]:
    def fail(error: OSError) -> None:
        raise error

    def visible(name: str) -> bool:
        return not name.startswith((".", "_", "~$")) and name not in _INDEXES

    files = []
    for parent, folders, names in os.walk(folder, onerror=fail):
        refuse_temporary(Path(parent), folders + names)
        folders[:] = filter(visible, folders)
        # A link to a folder is listed, not followed, so that a message can name it.
        links = [name for name in folders if Path(parent, name).is_symlink()]
        files += [Path(parent, name) for name in names + links if visible(name)]
    return sorted(files)


def _with_partitions(table: Table, name: str) -> Table:
    """Folders named `COLUMN=VALUE`, as Spark and Hive write them, are columns."""
    pairs = dict(part.split("=", 1) for part in Path(name).parent.parts if "=" in part)
    for column, value in zip(tidy_names(list(pairs), table.origin), pairs.values(), strict=True):
        if not table.find(column):
            text = None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
            table = table.adding(pl.lit(text, pl.String).alias(column)).labelling(column)
    return table
