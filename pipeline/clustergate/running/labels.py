"""What each row of a worksheet is held against, read before any call."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from clustergate.model.config import Config, Judge
from clustergate.model.errors import InputError, quoted
from clustergate.read.files import ending
from clustergate.read.formats import delimited
from clustergate.running.dataset import Worksheet
from clustergate.score.evaluators import read_labels
from clustergate.score.fields import CellText, decoded

# For each criterion, what each row is held against. None excludes the row.
Labels = Mapping[str, list[Any]]
_SPREADSHEETS = (*delimited.ENDINGS, ".xlsx")


def sheet_labels(sheet: Worksheet, config: Config, need_expected: set[str]) -> Labels:
    """`need_expected` names the judges that cannot score a case without it."""
    expected, labels = decoded(sheet.payloads["expected"]), {}
    if ending(Path(config.dataset)) in _SPREADSHEETS:
        expected = [CellText(value) if isinstance(value, str) else value for value in expected]
    for evaluator in config.evaluators:
        name = evaluator.column
        if isinstance(evaluator, Judge):
            labels[name] = expected if name in need_expected else [True] * len(expected)
        else:
            labels[name] = read_labels(evaluator, expected, sheet.place)
        if all(label is None for label in labels[name]):
            found = sheet.payloads["expected"][0]
            raise InputError(
                f"{sheet.place(0)}: `expected` is {quoted(found) if found else 'absent'}, and no "
                f"case has a label for the evaluator {quoted(name)}. Give the cases `expected`, "
                "or point `expected_field` at the label in it."
            )
    return labels


def is_excluded(labels: list[Any]) -> pl.Series:
    return pl.Series([label is None for label in labels])
