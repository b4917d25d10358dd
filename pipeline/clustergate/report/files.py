"""Report files: which paths may hold one, and how one is written."""

import json
import os
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from clustergate.host.writing import write_atomically
from clustergate.model.errors import InputError

ENDINGS_WITHOUT_JUNIT = (".html", ".md", ".json", ".parquet")
ENDINGS = (*ENDINGS_WITHOUT_JUNIT, ".xml")
# A key in the footer of each Parquet report, by which we know a file as ours to replace.
PARQUET_MARK = "clustergate.report"
_RESULTS_ENDINGS = (".json", ".parquet")
_RESULTS_JSON = re.compile(
    rb'\A\W*?\[|\A(?!\{\s*"schema_version").*"(id|case_id|results|eval|samples|format_version)"\s*:',
    re.DOTALL,
)
_BYTES_INSPECTED = 1 << 16

_PathLike = str | os.PathLike[str]


def json_text(document: object) -> str:
    return json.dumps(document, indent=2, allow_nan=False) + "\n"


def check_report_path(path: _PathLike, endings: Sequence[str], inputs: Iterable[str]) -> None:
    """Refuse a path that names no format, or where a report would destroy or pass for results."""
    target, ending = Path(os.path.realpath(path)), _ending(path)
    if ending not in endings:
        raise _refusal(path, f"its ending picks the format. Use one of {', '.join(endings)}.")
    sources = {Path(os.path.realpath(source)) for source in inputs if source}
    if target in sources:
        raise _refusal(path, "it is also an input of this command. Choose another path.")
    if ending in _RESULTS_ENDINGS and sources.intersection(target.parents):
        raise _refusal(path, "it lies in a folder that is read for results. Put it elsewhere.")
    try:
        if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
            raise _refusal(path, "it is not a writable file. Choose another path.")
        if ending in _RESULTS_ENDINGS and target.exists() and _holds_results(target, ending):
            raise _refusal(path, "it holds results, not a report. Choose another path.")
    except OSError as error:
        raise _unwritable(path, error) from None


def write_report(path: _PathLike, render: Callable[[str], str | bytes]) -> None:
    """Replace `path` in one step with what `render` gives for its ending."""
    content = render(_ending(path))
    data = content.encode() if isinstance(content, str) else content
    try:
        write_atomically(Path(os.path.realpath(path)), data, replace=True)
    except OSError as error:
        raise _unwritable(path, error) from None


def _ending(path: _PathLike) -> str:
    return Path(path).suffix.lower()


def _holds_results(path: Path, ending: str) -> bool:
    """Guards the inputs that no argument names: a dataset, or a source typed after `--report`."""
    with path.open("rb") as file:
        head = file.read(_BYTES_INSPECTED)
        if ending == ".json":
            return bool(_RESULTS_JSON.match(head))
        file.seek(max(0, path.stat().st_size - _BYTES_INSPECTED))
        return head.startswith(b"PAR1") and PARQUET_MARK.encode() not in file.read()


def _refusal(path: _PathLike, cause: str) -> InputError:
    return InputError(f"cannot write the report {os.fspath(path)}: {cause}")


def _unwritable(path: _PathLike, error: OSError) -> InputError:
    return _refusal(path, f"{error.strerror}. Choose a path in a folder that you can write to.")
