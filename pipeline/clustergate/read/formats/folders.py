"""A folder of shards, or of lm-evaluation-harness output, as one table."""

import os
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from clustergate.model.errors import InputError, listed, quoted
from clustergate.model.options import Options
from clustergate.read.files import ending, reading
from clustergate.read.formats import inspect_logs, lm_eval
from clustergate.read.formats.detection import ENDINGS, read_file
from clustergate.read.formats.shards import refuse_lost_shards, refuse_temporary
from clustergate.read.table import Table, combine, tidy_names

_COMPRESSED = (".zst", ".zstd", ".bz2", ".xz", ".lz4", ".snappy", ".zip")
# Inspect AI's index of a log folder, and what the `datasets` library saves beside its shards.
_INDEXES = ("logs.json", "listing.json", "eval-set.json", "dataset_info.json", "state.json")


def read_folder(folder: Path, options: Options) -> Table:
    with reading(folder):
        files = _visible_files(folder)
        if samples := [file for file in files if lm_eval.SAMPLES_FILE.fullmatch(file.name)]:
            return lm_eval.read_folder(folder, samples, options)
        if (logs := inspect_logs.read_folder(folder, files, options)) is not None:
            return logs
    shards = {str(file.relative_to(folder)): file for file in files if ending(file) in ENDINGS}
    _check_formats(folder, list(shards))
    tables = {name: _with_partitions(read_file(f, options), name) for name, f in shards.items()}
    refuse_lost_shards(folder, shards, [name for name in tables if tables[name].frame.is_empty()])
    table = combine(tables, str(folder), "file")
    others = [file.relative_to(folder) for file in files if ending(file) not in ENDINGS]
    for other in others:
        if (folder / other).is_dir() or other.suffix in _COMPRESSED:
            raise InputError(
                f"{folder}: {quoted(other)} may hold cases, but is a link to a folder or packed "
                "with something other than gzip. Copy or unpack it here, or move it away."
            )
    return table.noting(f"did not read {listed(others)}.") if others else table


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


def _check_formats(folder: Path, names: list[str]) -> None:
    if not names:
        raise InputError(
            f"{folder}: holds no results. Give a file, or a folder of files that end in one of "
            f"{', '.join(ENDINGS)}."
        )
    kinds = {ending(Path(name)): name for name in names}
    if len(kinds) > 1:
        raise InputError(
            f"{folder}: mixes formats, as in {listed(kinds.values())}. Give one file, or a folder "
            "that holds only the shards of one run."
        )


def _with_partitions(table: Table, name: str) -> Table:
    """Folders named `COLUMN=VALUE`, as Spark and Hive write them, are columns."""
    pairs = dict(part.split("=", 1) for part in Path(name).parent.parts if "=" in part)
    for column, value in zip(tidy_names(list(pairs), table.origin), pairs.values(), strict=True):
        if not (table.find(column) or table.frame.is_empty()):
            text = None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
            frame = table.frame.with_columns(pl.lit(text, pl.String).alias(column))
            table = table.holding(frame).labelling(column)
    return table
