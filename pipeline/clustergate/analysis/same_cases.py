"""Two runs pair by id, which is sound only if an id means the same case in both."""

import json
from typing import Any

import polars as pl

from clustergate.model.cases import ID, Run, no_payloads
from clustergate.model.errors import InputError, quoted

_CASES_CHECKED = 200
# Inputs may hold earlier replies, and a few labels may have been corrected.
_MOST_CHANGED = 0.25
_DEFINING = ("input", "expected")


def refuse_other_cases(run: Run, baseline: Run) -> None:
    if no_payloads in (run.payloads, baseline.payloads):
        return
    ids = run.cases[ID].bottom_k(_CASES_CHECKED).to_list()
    own, other = (_definitions(side, ids) for side in (run, baseline))
    shared = sorted(own.keys() & other.keys())
    changed = [case for case in shared if all(map(_differ, own[case], other[case]))]
    if len(changed) > _MOST_CHANGED * len(shared):
        raise InputError(
            f"{run.title} and {baseline.title} share ids but not cases: {quoted(changed[0])} has "
            f"another `input` and another `expected` in each, as do {len(changed):,} of the "
            f"{len(shared):,} that were checked. Run both systems on one suite, or name a column "
            "that identifies a case in both with --id."
        )


def _definitions(run: Run, ids: list[str]) -> dict[str, list[str]]:
    payloads = run.payloads(ids)
    if not set(_DEFINING) <= set(payloads.columns):
        return {}
    rows = payloads.select(ID, *_DEFINING).drop_nulls().sort(pl.all())
    return {case: texts for case, *texts in rows.iter_rows()}


def _differ(own: str, other: str) -> bool:
    return own != other and _value(own) != _value(other)


def _value(text: str) -> Any:
    """A CSV file holds as text what JSONL holds as a number or an object."""
    try:
        value = json.loads(text.lower())
    except (ValueError, RecursionError):
        return text.strip().lower()
    return _value(value) if isinstance(value, str) else value
