"""Runs held against each other and against the policy's settings, before any rule is judged."""

import json
from typing import Any

import polars as pl

from clustergate.analysis.request import CheckedRequest
from clustergate.model.cases import ERROR, ID, NEVER_RAN, Run, no_payloads
from clustergate.model.errors import InputError, quoted
from clustergate.model.formatting import counted
from clustergate.reduce.suite import Side, Suite

_CASES_CHECKED = 200
# Inputs may hold earlier replies, and a few labels may have been corrected.
_MOST_CHANGED = 0.25
_OUTAGE = 0.5
_DEFINING = ("input", "expected")
_Definitions = dict[str, list[str]]


def refuse_misfits(suite: Suite, request: CheckedRequest) -> None:
    run, *baselines = (side.run for side in suite.sides)
    for baseline in baselines:
        if run.identity and run.identity == baseline.identity and not request.tells_systems_apart:
            raise InputError(
                f"{quoted(run.title)} and {quoted(baseline.title)} are the same "
                f"{'run' if run.run_id else 'file'}. Compare it with another, such as `latest~1` "
                "or `NAME~1..7`. If it holds both systems, tell them apart with "
                "--candidate-where and --baseline-where, or with a metric's `baseline_source`."
            )
    _refuse_other_cases(run, [each for each in baselines if each.payloads is not no_payloads])
    if request.policy and request.policy.require_groups and not suite.is_as_stored:
        for side in suite.sides:
            _require_groups(side, request.policy.origin)


def oversized_group(suite: Suite, limit: int | None) -> tuple[str, ...]:
    """How the suite contradicts `max_group_size`, if it does."""
    sizes = suite.cluster_sizes
    if limit is None or sizes is None or sizes.max() <= limit:
        return ()
    assert suite.groups is not None and suite.clusters is not None
    name = suite.groups[int((suite.clusters == sizes.argmax()).argmax())]
    return (f"group {quoted(name)} has {sizes.max():,} cases, more than max_group_size",)


def unlike_replicates(suite: Suite) -> str | None:
    """A mean of three replicates varies less than one call, so such runs cannot be shuffled."""
    first, *others = suite.sides
    for side in others:
        if side.cases.replicates != first.cases.replicates:
            return (
                f"{first.run.title} has {counted(first.cases.replicates, 'replicate')} and "
                f"{side.run.title} has {side.cases.replicates:,}, so one is no rerun of the "
                "other. Give every run the same number."
            )
    return None


def baseline_outage(suite: Suite, accepted: float | None) -> str | None:
    """For a rule on errors, to which they are scores and not gaps: an outage would excuse any."""
    baselines = suite.sides[1:]
    most = _OUTAGE if accepted is None else min(_OUTAGE, accepted * len(baselines))
    for side in baselines:
        if (share := _share(_failed_calls(side))) > most:
            usual = " If that share is usual, give the rule a larger `max_missing_fraction`."
            return (
                f"{share:.0%} of the calls of {side.run.title} errored, and an outage is no "
                f"baseline. Leave that run out.{usual if share <= _OUTAGE else ''}"
            )
    return None


def slow_baseline(suite: Suite, accepted: float | None) -> str | None:
    """To a duration, time-outs are no gaps either: one run's would make them all look slow."""
    baselines = suite.sides[1:]
    if not accepted or len(baselines) < 2:
        return None
    for side in baselines:
        if (share := _share(side.columns.errors.timed_out)) > accepted:
            return (
                f"{share:.1%} of the calls of {side.run.title} timed out, which would excuse a "
                "slower candidate. Leave that run out or, if that share is usual, give the rule a "
                "larger `max_missing_fraction`."
            )
    return None


def _failed_calls(side: Side) -> pl.Series | None:
    errors = side.run.cases.get_column(ERROR, default=None)
    return None if errors is None else errors != NEVER_RAN


def _share(marks: pl.Series | None) -> float:
    """Of the run's own rows, so that cases added since cannot thin it out."""
    return 0.0 if marks is None else round(float(marks.sum()) / len(marks), 12)


def _require_groups(side: Side, policy: str) -> None:
    ids, groups = side.cases.ids, side.cases.groups
    if len(alone := ids if groups is None else ids.filter(groups.is_null())):
        raise InputError(
            f"{side.run.title} has {counted(len(alone), 'case')} without a group, such as "
            f"{quoted(alone.min())}, and {policy} says require_groups. Give every case a group_id, "
            "or name the column with --group."
        )


def _refuse_other_cases(run: Run, baselines: list[Run]) -> None:
    """Runs pair by id, which is sound only if an id means the same case in both."""
    if run.payloads is no_payloads or not baselines:
        return
    ids = run.scan().select(ID).bottom_k(_CASES_CHECKED, by=ID).collect()[ID].to_list()
    own = _definitions(run, ids)
    for baseline in baselines if own else ():
        _refuse_changed(run, own, baseline, _definitions(baseline, ids))


def _refuse_changed(run: Run, own: _Definitions, baseline: Run, other: _Definitions) -> None:
    shared = sorted(own.keys() & other.keys())
    changed = [case for case in shared if all(map(_differ, own[case], other[case]))]
    if len(changed) > _MOST_CHANGED * len(shared):
        raise InputError(
            f"{run.title} and {baseline.title} share ids but not cases: {quoted(changed[0])} has "
            f"another `input` and another `expected` in each, as do {len(changed):,} of the "
            f"{len(shared):,} that were checked. Run both systems on one suite, or name a column "
            "that identifies a case in both with --id."
        )


def _definitions(run: Run, ids: list[str]) -> _Definitions:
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
