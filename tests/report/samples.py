"""Results made by hand, so that a format can be given any figure or text."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import polars as pl

from clustergate.analysis.result import History, Result
from clustergate.model.listed_cases import CaseDetail, ClusterDetail
from clustergate.model.results import (
    Advice,
    Background,
    Decision,
    Evaluation,
    HistoryPoint,
    Illustration,
    MetricResult,
    Pairing,
    RunSummary,
)
from clustergate.model.states import Action, Reason, State
from clustergate.report.renderers import html
from clustergate.report.sections import backfill

TIME = datetime(2027, 1, 2, 3, 4, 5, tzinfo=UTC)
DIGEST = "sha256:" + "ab" * 32
HOSTILE = (
    '<img src=x id=planted onerror="alert(1)"></style></pre><script>alert(2)</script>'
    " | **b** _i_ ~~s~~ `c` [l](http://example.com) www.example.com $x^2$ &amp; @team [/] {{7*7}}"
    "\x1b[2J\x00\r\nGate: ALLOW (exit 0)\n\u202eשלם]]>=1+1"
)

RUN = RunSummary(
    role="run",
    source="latest",
    run_id="run_01JABCDEFGHJKMNPQRSTVWXYZ0",
    name="support-bot",
    time=TIME,
    digest=DIGEST,
    cases=108,
    clusters=36,
    ungrouped=0,
    replicates=1,
    errors=0,
    error_examples=(),
)
METRIC = MetricResult(
    metric="exact_label",
    scope="global",
    kind="rate",
    description="pass rate",
    unit="share",
    difference=False,
    estimate=90 / 108,
    lower=0.65256,
    upper=0.9457,
    no_interval=None,
    standard_error=0.063,
    method="a-method/1",
    approximate=True,
    resamples=9999,
    observed=108,
    missing=0,
    excluded=0,
    missing_replicates=0,
    passes=90,
    clusters=36,
    design_effect=3.06,
    effective_sample_size=35.3,
    value_range=(0, 1),
)
OPEN = Decision(
    rule_id="label-floor",
    metric="exact_label",
    scope="global",
    state=State.INSUFFICIENT_EVIDENCE,
    reasons=(Reason.INTERVAL_OVERLAPS_THRESHOLD,),
    assumptions=(),
    blocks=True,
    kind="min",
    metric_kind="rate",
    unit="share",
    direction="min",
    threshold=0.7,
    passing_range=(0.7, None),
    estimate=METRIC.estimate,
    lower=METRIC.lower,
    upper=METRIC.upper,
    confidence_level=0.95,
    method=METRIC.method,
    resamples=9999,
    requirement="exact_label must be at least 70.0%.",
    explanation="The interval holds both values that pass and values that fail.",
    next_step="Add clusters; `clustergate plan` estimates how many.",
)
PASSED = replace(
    OPEN,
    rule_id="low-floor",
    state=State.PASS,
    reasons=(Reason.LOWER_BOUND_MEETS_MINIMUM,),
    blocks=False,
    threshold=0.6,
    passing_range=(0.6, None),
    next_step="",
)
BLOCKED = Evaluation(
    clustergate_version="0.1.0",
    run_id=RUN.run_id,
    baseline_run_id=None,
    action=Action.BLOCK,
    exit_code=3,
    runs=(RUN,),
    comparison=None,
    metrics=(METRIC,),
    decisions=(OPEN,),
    skipped_rules=(),
    failures=(),
    notes=(),
    confidence_level=0.95,
    weighting="case",
    seed=0,
    policy={"rules": [{"id": "label-floor"}]},
    options={},
)
ADVICE = Advice(
    rule_id="label-floor",
    metric="exact_label",
    scope="global",
    clusters=36,
    more_clusters=50,
    total_clusters=86,
    settles_as=State.PASS,
    more_turns_help=False,
    design_effect=3.06,
    effective_sample_size=35.3,
    advice="About 50 more clusters would settle it.",
)
NO_BACKGROUND = Background(worst_clusters=(), illustrations=(), advice=(), digests=())


def result(background=NO_BACKGROUND, **changes):
    return Result(replace(BLOCKED, **changes), lambda: background, pl.DataFrame)


def everywhere(text, copies=1):
    """A comparison with `text` in every place that holds users' text, and `copies` of each list."""
    labels = [f"{text}{index or ''}" for index in range(copies)]
    scope = f"slice/{text}={text}"
    run = replace(RUN, source=text, name=text, errors=1, error_examples=(text,) * 3)
    fields = {"error": text, "input": text, "expected": {text: [text]}, "output": text}
    case = CaseDetail(id=text, value=0, baseline_value=1, baseline_output=text, **fields)
    case = replace(case, flaw="regressed", replicate=text, reasons={text: text})
    cluster = ClusterDetail(
        metric=text,
        kind="rate",
        unit="share",
        difference=True,
        rule_ids=(text,),
        scope=scope,
        blocks=True,
        group_id=text,
        size=3,
        mean=-1,
        cases=(case,) * 5,
    )
    sentences = {"requirement": text, "explanation": text, "next_step": text}
    decision = replace(OPEN, metric=text, scope=scope, assumptions=(text,), **sentences)
    naive = Illustration(
        rule_id=text, metric=text, scope=scope, lower=0.75, upper=0.9, state=State.PASS
    )
    advice = replace(ADVICE, rule_id=text, scope=scope, advice=text)
    return result(
        Background(worst_clusters=(), illustrations=(naive,), advice=(advice,), digests=()),
        runs=(replace(run, role="candidate"), replace(run, role="baseline")),
        comparison=Pairing(
            digest=DIGEST,
            paired=107,
            candidate_only=1,
            baseline_only=0,
            candidate_only_ids=(text,),
            baseline_only_ids=(),
        ),
        metrics=tuple(replace(METRIC, metric=label, scope=scope) for label in labels),
        decisions=tuple(replace(decision, rule_id=label) for label in labels),
        skipped_rules=(text,),
        failures=(cluster,) * min(copies, 50),
        notes=(text,),
        policy={"rules": [{"id": text}]},
        options={"where": [[text, text]], "suite": text},
    )


def history(runs=12, text="nightly"):
    """A slow rise, with a third run that could not be measured."""

    def point(index):
        shift = 0.05 * index / runs
        figure = replace(METRIC, estimate=0.8 + shift, lower=0.65 + shift, upper=0.9 + shift)
        return HistoryPoint(
            run_id=f"run_{index:026}",
            name=text,
            time=TIME + timedelta(days=index),
            result=None if index == 2 else figure,
            error=f"{text} is damaged" if index == 2 else None,
        )

    return History(text, tuple(map(point, range(runs))))


def backfill_page(rows):
    return html.render(backfill.outline(rows))
