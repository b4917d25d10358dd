"""The entries of the formats that are built on JSON."""

from pathlib import Path

from clustergate.model.options import Options
from clustergate.read.files import Source, unknown_format
from clustergate.read.formats import registry
from clustergate.read.table import Table

ENDINGS = registry.known_endings()


def read_file(path: Path, options: Options) -> Table:
    return registry.read_file(Source(path, options))


def read_json(data: bytes, source: Source) -> Table:
    from clustergate.read.formats import json_files

    return json_files.read_json(data, *source)


def read_archive(start: bytes, source: Source) -> Table:
    from clustergate.read.formats import inspect_logs
    from clustergate.read.formats.archives import open_archive

    with open_archive(source.path) as archive:
        if inspect_logs.is_archive(archive):
            return inspect_logs.from_archive(archive, source.origin, source.columns)
        if table := registry.read_as("zip", archive, source):
            return table
    raise unknown_format(source.path)


def read_logs(files: list[Path], source: Source) -> Table | None:
    from clustergate.read.formats import inspect_logs, lm_eval

    if samples := [file for file in files if lm_eval.SAMPLES_FILE.fullmatch(file.name)]:
        return lm_eval.read_folder(source.path, samples, source.options)
    return inspect_logs.read_folder(source.path, files, source.options)
