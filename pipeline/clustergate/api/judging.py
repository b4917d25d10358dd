"""The Python functions that judge results. The commands call these too.

Each loads its policy before the libraries that take a second to import, so a mistake in it is
reported at once.
"""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from clustergate.analysis.request import (
    names_shown,
    refuse_comparisons,
    tells_systems_apart,
    with_policy,
)
from clustergate.analysis.result import Plan, Result
from clustergate.model.errors import InputError, quoted
from clustergate.model.options import Keywords, Options
from clustergate.model.policy import Policy
from clustergate.read.yaml_files import PolicySource, load_policy

if TYPE_CHECKING:
    from clustergate.analysis.analysis import Analysis


def summarize(
    source: Any, policy: PolicySource | None = None, **options: Unpack[Keywords]
) -> Result:
    """Every metric of a run with its interval. Nothing is decided.

    Args:
        source: A polars, pandas or Arrow frame, a path, or a stored run such as `"latest"`.
        policy: Lends its metrics, columns, slices, weighting and confidence level, not its rules.
        **options: As on the command line: `group="conversation"`, `slice="language"`, ...

    Raises:
        InputError: The source cannot be read as cases.
    """
    settings = None if policy is None else load_policy(policy).without_rules()
    return evaluated(_analyse(source, None, settings, options))


def gate(source: Any, policy: PolicySource, **options: Unpack[Keywords]) -> Result:
    """Decide whether a run meets a policy. Read the answer from `.allowed`.

    Args:
        source: A polars, pandas or Arrow frame, a path, or a stored run such as `"latest"`.
        policy: A path, a dict or a `Policy`.
        **options: As on the command line.

    Raises:
        ConfigurationError: The policy is invalid, or does not fit the run.
        InputError: The source cannot be read as cases.
    """
    return evaluated(_analyse(source, None, load_policy(policy), options))


def compare(
    candidate: Any, baseline: Any, policy: PolicySource | None = None, **options: Unpack[Keywords]
) -> Result:
    """Candidate minus baseline, paired by case id; with a policy, a decision on it.

    Args:
        candidate: The run that may ship: a frame, a path or a stored run.
        baseline: The run to compare it with.
        policy: A path, a dict or a `Policy`. Its single-run rules judge the candidate.
        **options: As on the command line, with `candidate_where` and `baseline_where`.

    Raises:
        ConfigurationError: The policy is invalid, or does not fit the runs.
        InputError: A source cannot be read, or both are the same run.
    """
    if baseline is None:
        raise InputError("compare needs a baseline. Use `gate` to judge one run.")
    loaded = None if policy is None else load_policy(policy)
    return evaluated(_analyse(candidate, baseline, loaded, options))


def plan(
    source: Any, policy: PolicySource, baseline: Any = None, **options: Unpack[Keywords]
) -> Plan:
    """For each open rule, about how many more clusters would settle it with 80% probability.

    Args:
        source: A frame, a path or a stored run.
        policy: A path, a dict or a `Policy`.
        baseline: The run that comparison rules need.
        **options: As on the command line.
    """
    analysis = _analyse(source, baseline, load_policy(policy), options)
    from clustergate.analysis.planning.advice import advise

    evaluation = evaluated(analysis).evaluation
    return Plan(evaluation, advise(analysis, evaluation.decisions))


def _analyse(source: Any, baseline: Any, policy: Policy | None, keywords: Keywords) -> "Analysis":
    options = with_policy(Options.parse(**keywords), policy)
    check_request(source, baseline, policy, options)
    from clustergate.analysis.evaluation import analyse
    from clustergate.analysis.sources import load_run

    # A comparison's digest covers every column, and without rules every metric is shown.
    wanted = names_shown(policy, options) if policy and policy.rules and baseline is None else None
    run = load_run(source, options.for_candidate(), wanted)
    other = None if baseline is None else load_run(baseline, options.for_baseline())
    return analyse(run, other, policy, options)


def evaluated(analysis: "Analysis") -> Result:
    from clustergate.analysis.evaluation import evaluate
    from clustergate.analysis.planning.advice import advise

    return evaluate(analysis, advise)


def check_request(source: Any, baseline: Any, policy: Policy | None, options: Options) -> None:
    if baseline is None:
        if options.baseline_where:
            raise InputError("--baseline-where needs a baseline.")
        if policy:
            refuse_comparisons(policy, options)
    elif _same(source, baseline) and not tells_systems_apart(policy, options):
        raise InputError(
            f"The candidate and the baseline are the same file, {quoted(source)}. If it holds both "
            "systems, tell them apart with --candidate-where and --baseline-where, or with a "
            "metric's `baseline_source`."
        )


def _same(first: Any, second: Any) -> bool:
    paths = [path for path in (first, second) if isinstance(path, str | os.PathLike)]
    return len(paths) == 2 and all(map(os.path.exists, paths)) and Path(first).samefile(second)
