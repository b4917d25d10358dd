"""A folder of shards as one table."""

import os
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from clustergate.model.errors import InputError, listed, quoted
from clustergate.read.files import Source, ending
from clustergate.read.formats.registry import known_endings, read_file
from clustergate.read.formats.shards import refuse_lost_shards, refuse_temporary
from clustergate.read.table import Table, combine, tidy_names

_COMPRESSED = (".zst", ".zstd", ".bz2", ".xz", ".lz4", ".snappy", ".zip")
# Inspect AI's index of a log folder, and what the `datasets` library saves beside its shards.
_INDEXES = ("logs.json", "listing.json", "eval-set.json", "dataset_info.json", "state.json")


def read_shards(files: list[Path], source: Source) -> Table | None:
    folder, endings = source.path, known_endings()
    shards = {str(file.relative_to(folder)): file for file in files if ending(file) in endings}
    if not shards:
        return None
    if len(kinds := {ending(file): name for name, file in shards.items()}) > 1:
        raise InputError(
            f"{folder}: mixes formats, as in {listed(kinds.values())}. Give one file, or a folder "
            "that holds only the shards of one run."
        )
    tables = {
        name: _with_partitions(read_file(Source(file, source.options)), name)
        for name, file in shards.items()
    }
    refuse_lost_shards(folder, shards, [name for name in tables if tables[name].frame.is_empty()])
    table = combine(tables, str(folder), "file")
    others = [file.relative_to(folder) for file in files if ending(file) not in endings]
    for other in others:
        if (folder / other).is_dir() or other.suffix in _COMPRESSED:
            raise InputError(
                f"{folder}: {quoted(other)} may hold cases, but is a link to a folder or packed "
                "with something other than gzip. Copy or unpack it here, or move it away."
            )
    return table.noting(f"did not read {listed(others)}.") if others else table


def visible_files(folder: Path) -> list[Path]:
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
        if not (table.find(column) or table.frame.is_empty()):
            text = None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
            table = table.adding(pl.lit(text, pl.String).alias(column)).labelling(column)
    return table
