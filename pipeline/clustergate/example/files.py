"""The example suites as files: each function maps file names to their text."""

import json
import os
from importlib.resources import files
from pathlib import Path

from clustergate.example import app, nightly, support_bot, worked
from clustergate.model.errors import InputError, listed

_PACKAGE = files("clustergate.example")


def starter_files() -> dict[str, str]:
    """What `clustergate init` writes."""
    return _templates("starter") | {
        "app.py": (_PACKAGE / "app.py").read_text("utf-8"),
        "conversations.jsonl": _jsonl(worked.conversations()),
        "results.jsonl": _jsonl(_worked_results()),
        "candidate.jsonl": _jsonl(worked.results(app.answer_fixed, seed=2)),
    }


def data_files() -> dict[str, str]:
    """The example suites in the repository's `data/` folder."""
    rows = _worked_results()
    variants = {
        "ungrouped.jsonl": _jsonl(worked.ungrouped(rows)),
        "errored.jsonl": _jsonl(worked.errored(rows)),
        "time-ordered.jsonl": _jsonl(worked.time_ordered(rows)),
    }
    support = {
        "baseline.jsonl": _jsonl(support_bot.results(support_bot.BASELINE, seed=1)),
        "candidate.jsonl": _jsonl(support_bot.results(support_bot.CANDIDATE, seed=2)),
    }
    nights = {f"v1-{n}.csv": _csv(nightly.night(n)) for n in range(1, nightly.RERUNS + 1)} | {
        "unchanged.csv": _csv(nightly.night(nightly.RERUNS + 1)),
        "regressed.csv": _csv(nightly.night(nightly.RERUNS + 2, regressed=True)),
    }
    folders = {
        "nightly": _templates("nights") | nights,
        "worked-example": starter_files() | _templates("variants") | variants,
        "support-bot": _templates("support") | support,
    }
    return {
        f"{folder}/{name}": text for folder in folders for name, text in folders[folder].items()
    }


def write_starter(folder: Path) -> list[str]:
    """Write the worked example and return its file names. A user's own files are never touched."""
    texts = starter_files()
    try:
        present = {name for name in texts if os.path.lexists(folder / name)}
        if changed := sorted(n for n in present if (folder / n).read_bytes() != texts[n].encode()):
            raise InputError(
                f"{folder} already holds {listed(changed)}, so nothing was written. "
                "Name an empty folder: clustergate init DIR"
            )
        write_files(folder, {name: text for name, text in texts.items() if name not in present})
    except OSError as error:
        raise InputError(
            f"{error.filename or folder}: {error.strerror}. Name a folder that you can write to."
        ) from error
    return sorted(texts)


def write_files(folder: Path, texts: dict[str, str]) -> None:
    for name, text in texts.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())


def _worked_results() -> list[worked.Row]:
    return worked.results(app.answer, seed=1)


def _templates(folder: str) -> dict[str, str]:
    return {file.name: file.read_text("utf-8") for file in (_PACKAGE / folder).iterdir()}


def _jsonl(rows: list[worked.Row]) -> str:
    return "".join(f"{json.dumps(row)}\n" for row in rows)


def _csv(rows: list[worked.Row]) -> str:
    """For cells that need no quotes."""
    lines = [list(rows[0]), *(list(row.values()) for row in rows)]
    return "".join(",".join(map(str, line)) + "\n" for line in lines)
