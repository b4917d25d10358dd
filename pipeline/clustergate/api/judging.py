"""The Python functions that judge results. The commands call these too.

Each checks its request before the libraries that take a second to import, so a mistake is
reported at once.
"""

from typing import TYPE_CHECKING, Any, Unpack

from clustergate.analysis.request import CheckedRequest
from clustergate.analysis.result import Plan, Result
from clustergate.model.errors import InputError
from clustergate.model.options import Keywords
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
    return _evaluate(_analyse(source, None, CheckedRequest.of(policy, options, decides=False)))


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
    return _evaluate(_analyse(source, None, CheckedRequest.of(load_policy(policy), options)))


def compare(
    candidate: Any, baseline: Any, policy: PolicySource | None = None, **options: Unpack[Keywords]
) -> Result:
    """Candidate minus baseline, paired by case id; with a policy, a decision on it.

    Args:
        candidate: The run that may ship: a frame, a path or a stored run.
        baseline: The run to compare it with, a list of reruns, or a range such as `"v1~0..6"`.
        policy: A path, a dict or a `Policy`. Its single-run rules judge the candidate.
        **options: As on the command line, with `candidate_where` and `baseline_where`.

    Raises:
        ConfigurationError: The policy is invalid, or does not fit the runs.
        InputError: A source cannot be read, or both are the same run.
    """
    if baseline is None:
        raise InputError("compare needs a baseline. Use `gate` to judge one run.")
    return _evaluate(_analyse(candidate, baseline, CheckedRequest.of(policy, options, True)))


def plan(
    source: Any, policy: PolicySource, baseline: Any = None, **options: Unpack[Keywords]
) -> Plan:
    """For each open rule, about how many more clusters would settle it with 80% probability.

    For a `no_regression` rule, what loss it would catch.

    Args:
        source: A frame, a path or a stored run.
        policy: A path, a dict or a `Policy`.
        baseline: The run or runs that comparison rules need.
        **options: As on the command line.
    """
    analysis = _analyse(source, baseline, CheckedRequest.of(policy, options, baseline is not None))
    from clustergate.analysis.planning.advice import advise

    evaluation = _evaluate(analysis).evaluation
    return Plan(evaluation, advise(analysis, evaluation.decisions))


def _analyse(source: Any, baseline: Any, request: CheckedRequest) -> "Analysis":
    from clustergate.analysis.analysis import Analysis
    from clustergate.analysis.sources import load_compared, load_run

    # Without rules every metric is shown.
    wanted = request.wanted if request.rules else None
    if baseline is None:
        return Analysis([load_run(source, request.options.for_candidate(), wanted)], request)
    return Analysis(load_compared(source, baseline, request.options, wanted), request)


def _evaluate(analysis: "Analysis") -> Result:
    from clustergate.analysis.evaluation import evaluate

    return evaluate(analysis)
