"""Several systems on one suite."""

from dataclasses import replace
from typing import Any, Unpack, get_args

from clustergate.analysis.ranking.result import Ranking
from clustergate.analysis.request import CheckedRequest
from clustergate.model.declarations import Direction
from clustergate.model.errors import InputError, quoted
from clustergate.model.names import fold
from clustergate.model.options import Keywords
from clustergate.model.policy import Policy
from clustergate.model.ranks import AbsentCases
from clustergate.read.yaml_files import PolicySource, load_policy


def rank(
    sources: Any,
    metric: str,
    policy: PolicySource | None = None,
    *,
    runs_by: str | None = None,
    lower_is_better: bool | None = None,
    absent_cases: AbsentCases | None = None,
    **options: Unpack[Keywords],
) -> Ranking:
    """Systems in order, best first, each with the best and worst rank that it may hold.

    Every pair is tested on the same cases, with a correction for the number of pairs. A missing
    result counts as the worst, so that no system climbs by erroring on hard cases.

    Args:
        sources: A list of frames, paths or stored runs, a dict of them by name, or one table.
        metric: A column or a declared metric.
        policy: Lends its metrics, their directions, its columns, weighting and confidence level.
        runs_by: The column that names each row's system, where one table holds them all.
        lower_is_better: By default as the policy or the runs declare, or as the name suggests.
        absent_cases: For cases that a system has no row for: `"missing"` counts them against it,
            and `"drop"` leaves them out for all. By default a few are missing and more are refused.
        **options: As on the command line.

    Raises:
        InputError: A source cannot be read, or the runs are not of one suite.
    """
    if absent_cases not in (None, *get_args(AbsentCases)):
        raise InputError(f"absent_cases is {quoted(absent_cases)}. Give 'missing' or 'drop'.")
    if options.get("slice") or options.get("candidate_where"):
        raise InputError("rank has no slices and no candidate. Pick the cases with `where`.")
    policy = None if policy is None else load_policy(policy)
    request = CheckedRequest.of(policy, options, decides=False)
    from clustergate.analysis.analysis import Analysis
    from clustergate.analysis.ranking import entrants
    from clustergate.analysis.ranking.standings import standings

    runs = entrants.load_systems(sources, request.options, runs_by)
    notes = list(dict.fromkeys(note for run in runs for note in run.notes))
    if absent_cases == "drop":
        runs, remarks = entrants.on_shared_cases(runs)
        notes += remarks
    analysis = Analysis(runs, request)
    entrants.refuse_unlike(analysis.suite, absent_cases)
    for side in range(len(runs)):
        if not analysis.catalog.has(metric, side):
            raise InputError(analysis.catalog.absence(metric, side))
    notes += filter(None, [analysis.catalog.mismatch(metric)])
    found = analysis.metric(metric)
    direction = _direction(lower_is_better, metric, policy) or found.direction
    return Ranking(standings(analysis, replace(found, direction=direction), notes))


def _direction(
    lower_is_better: bool | None, metric: str, policy: Policy | None
) -> Direction | None:
    """As the caller says, or else as the policy's rules on the metric agree."""
    from clustergate.analysis.directions import stated_by

    if lower_is_better is not None:
        return "max" if lower_is_better else "min"
    rules = [rule for rule in (policy.rules if policy else ()) if fold(rule.metric) == fold(metric)]
    stated = set(map(stated_by, rules)) - {None}
    return stated.pop() if len(stated) == 1 else None
