"""The one path from runs to a result, for commands, notebooks and backfills alike."""

from collections.abc import Iterator
from dataclasses import replace

from clustergate.analysis import provenance
from clustergate.analysis.analysis import Analysis
from clustergate.analysis.cluster_table import cluster_table
from clustergate.analysis.hidden_clusters import check_independence
from clustergate.analysis.measurement import find_together
from clustergate.analysis.metric_rows import metric_rows, shown_metrics
from clustergate.analysis.result import Result
from clustergate.decide.gate import decide_rules, gate_outcome
from clustergate.model.errors import quoted
from clustergate.model.formatting import counted
from clustergate.model.intervals import SEED
from clustergate.model.results import Background, Decision, Evaluation
from clustergate.model.version import __version__

_IDENTICAL = (
    "The candidate and a baseline hold identical results. Check that they come from different "
    "systems."
)


def evaluate(analysis: Analysis) -> Result:
    """Every figure and decision."""
    metrics, notes = shown_metrics(analysis)
    # Deciding comes first, so that a row shows the resamples that its rules went on to take.
    decided = decide(analysis)
    rows = tuple(metric_rows(analysis, metrics))
    evaluation = replace(decided, metrics=rows, notes=(*_notes(analysis), *notes))
    digests = provenance.run_digests(analysis.runs) if analysis.paired else ()
    if analysis.paired:
        identical = digests[0] in digests[1:] and not analysis.request.tells_systems_apart
        evaluation = replace(
            evaluation,
            runs=tuple(replace(r, digest=d) for r, d in zip(evaluation.runs, digests, strict=True)),
            comparison=provenance.pairing(
                analysis.suite, digests, analysis.options.allow_new_cases
            ),
            notes=evaluation.notes + (_IDENTICAL,) * identical,
        )
    if analysis.options.failures:
        from clustergate.analysis.conversations import with_text
        from clustergate.analysis.worst_cases import worst_clusters

        failures = with_text(analysis.runs, worst_clusters(analysis, evaluation.decisions, metrics))
        evaluation = replace(evaluation, failures=failures)

    def background() -> Background:
        # Only a page needs these, so a plain gate does not wait for their import.
        from clustergate.analysis.illustrations import illustrations
        from clustergate.analysis.planning.advice import advise
        from clustergate.analysis.worst_cases import worst_clusters

        return Background(
            worst_clusters=evaluation.failures
            or worst_clusters(analysis, evaluation.decisions, metrics),
            illustrations=tuple(illustrations(analysis, metrics)),
            advice=advise(analysis, evaluation.decisions),
            digests=digests or provenance.run_digests(analysis.runs),
        )

    return Result(evaluation, background, lambda: cluster_table(analysis, metrics))


def decide(analysis: Analysis) -> Evaluation:
    """The decisions, without the figures that only a report shows."""
    policy, runs = analysis.policy, analysis.runs
    decisions: tuple[Decision, ...] = ()
    action, exit_code = None, 0
    if policy and analysis.rules:
        bounded = (
            (r, m) for r, m in analysis.asked if r.test not in ("max_failures", "no_regression")
        )
        find_together([(m, m.treatment(rule)) for rule, m in bounded], analysis.confidence)
        decisions = decide_rules([(rule, m.evidence(rule)) for rule, m in analysis.asked], policy)
        decisions = check_independence(analysis, decisions)
        action, exit_code = gate_outcome(decisions, policy)
    judged = {rule.id for rule in analysis.rules}
    return Evaluation(
        clustergate_version=__version__,
        run_id=runs[0].run_id,
        baseline_run_id=runs[1].run_id if analysis.paired else None,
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
    for column, slices in analysis.reduction.slicings.items():
        if slices.conflict:
            yield f"No difference is shown by {quoted(column)}, since {slices.conflict}."
        if slices.errored:
            yield (
                f"Every slice of {quoted(column)} counts as missing "
                f"{counted(slices.errored, 'case')} with neither a result nor that column."
            )
