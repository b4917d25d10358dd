"""The one path from runs to a result, for commands, notebooks and backfills alike."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from clustergate.analysis import provenance
from clustergate.analysis.analysis import Analysis
from clustergate.analysis.hidden_clusters import check_independence
from clustergate.analysis.illustrations import illustrations
from clustergate.analysis.metric_rows import metric_row, metric_rows, shown_metrics
from clustergate.analysis.request import refuse_comparisons, tells_systems_apart
from clustergate.analysis.result import Result
from clustergate.analysis.worst_cases import cluster_table, with_payloads, worst_clusters
from clustergate.decide.gate import decide_rules, gate_outcome
from clustergate.model.cases import Run
from clustergate.model.errors import InputError, quoted
from clustergate.model.formatting import counted
from clustergate.model.intervals import SEED
from clustergate.model.options import Options
from clustergate.model.policy import Policy
from clustergate.model.results import Advice, Background, Decision, Evaluation, MetricResult
from clustergate.model.scopes import GLOBAL
from clustergate.model.version import __version__

_IDENTICAL = "The two runs hold identical results. Check that they come from different systems."
# Planning stands above this layer, so callers hand it in.
Advisor = Callable[[Analysis, Sequence[Decision]], tuple[Advice, ...]]


def evaluate(analysis: Analysis, advisor: Advisor) -> Result:
    """Every figure and decision."""
    metrics, notes = shown_metrics(analysis)
    # Deciding comes first, so that a row shows the resamples that its rules went on to take.
    decided = _decide(analysis)
    rows = tuple(metric_rows(analysis, metrics))
    evaluation = replace(decided, metrics=rows, notes=(*_notes(analysis), *notes))
    if analysis.paired:
        digests = provenance.run_digests(analysis.runs)
        apart = tells_systems_apart(analysis.policy, analysis.options)
        identical = digests[0] == digests[1] and not apart
        evaluation = replace(
            evaluation,
            runs=tuple(replace(r, digest=d) for r, d in zip(evaluation.runs, digests, strict=True)),
            comparison=provenance.pairing(analysis.suite, digests),
            notes=evaluation.notes + (_IDENTICAL,) * identical,
        )
    if analysis.options.failures:
        failures = with_payloads(analysis, worst_clusters(analysis, metrics))
        evaluation = replace(evaluation, failures=failures)

    def background() -> Background:
        known = tuple(summary.digest for summary in evaluation.runs if summary.digest)
        return Background(
            worst_clusters=evaluation.failures or worst_clusters(analysis, metrics),
            illustrations=tuple(illustrations(analysis, metrics)),
            advice=advisor(analysis, evaluation.decisions),
            digests=known or provenance.run_digests(analysis.runs),
        )

    return Result(evaluation, background, lambda: cluster_table(analysis, metrics))


def decide(run: Run, baseline: Run | None, policy: Policy, options: Options) -> Evaluation:
    """The same decisions, without the figures that only a report shows."""
    return _decide(analyse(run, baseline, policy, options))


def measure(run: Run, metric: str, policy: Policy | None, options: Options) -> MetricResult:
    """One metric's overall figure, under a policy's settings and declarations but not its rules."""
    analysis = analyse(run, None, policy.without_rules() if policy else None, options)
    return metric_row(analysis, analysis.metric(metric), GLOBAL)


def analyse(run: Run, baseline: Run | None, policy: Policy | None, options: Options) -> Analysis:
    """Check that the runs and the policy fit each other. No interval is computed yet."""
    if baseline is None and policy:
        refuse_comparisons(policy, options)
    apart = tells_systems_apart(policy, options)
    if baseline is not None and run.run_id and run.run_id == baseline.run_id and not apart:
        raise InputError(
            f"{quoted(run.source)} and {quoted(baseline.source)} are the same run, {run.run_id}. "
            "Compare it with another, such as `latest~1`."
        )
    return Analysis(run, baseline, policy, options)


def _decide(analysis: Analysis) -> Evaluation:
    policy, runs = analysis.policy, analysis.runs
    decisions: tuple[Decision, ...] = ()
    action, exit_code = None, 0
    if policy and analysis.rules:
        decisions = decide_rules([(rule, m.evidence(rule)) for rule, m in analysis.asked], policy)
        decisions = check_independence(analysis, decisions)
        action, exit_code = gate_outcome(decisions, policy)
    judged = {rule.id for rule in analysis.rules}
    return Evaluation(
        clustergate_version=__version__,
        run_id=runs[0].run_id,
        baseline_run_id=runs[-1].run_id if analysis.paired else None,
        action=action,
        exit_code=exit_code,
        runs=provenance.run_summaries(analysis.suite, [run.digest for run in runs]),
        comparison=None,
        metrics=(),
        decisions=decisions,
        skipped_rules=tuple(r.id for r in (policy.rules if policy else ()) if r.id not in judged),
        failures=(),
        notes=(),
        confidence_level=analysis.confidence,
        weighting=analysis.weighting,
        seed=SEED,
        policy=policy.model_dump(mode="json") if policy else None,
        options=provenance.recorded_options(analysis.options),
    )


def _notes(analysis: Analysis) -> Iterator[str]:
    yield from dict.fromkeys(note for run in analysis.runs for note in run.notes)
    for column, slices in analysis.slicings.items():
        if slices.conflict:
            yield f"No difference is shown by {quoted(column)}, since {slices.conflict}."
        if len(slices.strays):
            yield (
                f"Every slice of {quoted(column)} counts as missing "
                f"{counted(len(slices.strays), 'case')} with neither a result nor that column."
            )
