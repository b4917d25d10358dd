"""Lists of named scores, such as [{"name": "tone", "score": 0.8}], as one value for each name."""

import re
import unicodedata
from typing import Any

from clustergate.read.formats.json_text import Record

# Other lists of names and values, such as headers or a tool's arguments, are not scores.
LIST_NAME = re.compile(r"score|metric|stat|eval|feedback|result|assert|grade|check", re.IGNORECASE)
_NAME_KEYS = ("name", "key", "metric")
_VALUE_KEYS = ("score", "value", "mean")
_VERDICT_KEYS = ("success", "passed", "pass")
# Stands for a score, so that a rule on its name is refused with the line.
_SEVERAL = "(several scores of this name)"


def by_name(scores: list[Any]) -> Record | None:
    """None for a list of anything else. A score with an error is missing, whatever it says."""
    named: Record = {}
    for score in scores:
        name = _first(score, _NAME_KEYS) if isinstance(score, dict) else None
        if not isinstance(name, str):
            return None
        name = unicodedata.normalize("NFC", name)
        value, verdict = _first(score, _VALUE_KEYS), _first(score, _VERDICT_KEYS)
        if score.get("error"):
            value = verdict = None
        elif value is None and score.keys().isdisjoint(_VALUE_KEYS):
            if verdict is None:
                return None
            value, verdict = verdict, None
        add_score(named, name, value)
        if verdict is not None:
            add_score(named, f"{name}.success", verdict)
    return named


def add_score(row: Record, name: str, value: object) -> None:
    if row.setdefault(name, value) is not value and row[name] != value:
        row[name] = _SEVERAL


def _first(score: Record, keys: tuple[str, ...]) -> Any:
    for key in keys:
        if (value := score.get(key)) is not None:
            return value
    return None
