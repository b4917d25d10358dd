"""What an evaluation found. Every report format is a view of these types."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass
from datetime import datetime
from enum import Enum
from typing import Any, Literal

from clustergate.model.formatting import Unit
from clustergate.model.listed_cases import ClusterDetail
from clustergate.model.policy import RuleKind, Weighting
from clustergate.model.states import Action, Reason, State

SCHEMA_VERSION = 1
Role = Literal["run", "candidate", "baseline"]


@dataclass(frozen=True, kw_only=True)
class RunSummary:
    """What a source resolved to."""

    role: Role
    source: str
    run_id: str | None
    name: str | None
    time: datetime | None
    # Null for a file that is judged alone, where it would cost more than the decision.
    digest: str | None
    cases: int
    # Null for an independent suite. Includes the `ungrouped` cases, each a cluster of one.
    clusters: int | None
    ungrouped: int
    replicates: int
    errors: int
    # The first few errors, each as `case id: message`.
    error_examples: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class MetricResult:
    """One metric in one scope: a run's own figure, or candidate minus baseline."""

    metric: str
    scope: str
    kind: str
    # The kind in words, such as "pass rate" or "mean, range 1 to 10".
    description: str = ""
    unit: Unit = "number"
    difference: bool
    estimate: float | None
    # A null bound does not exist. When both are null, `no_interval` says why.
    lower: float | None
    upper: float | None
    no_interval: Reason | None
    standard_error: float | None
    method: str | None
    approximate: bool
    resamples: int
    # Cases, or pairs in a difference. They add up to the scope's cases.
    observed: int
    missing: int
    excluded: int
    # Replicate rows that are missing, counting those of cases that are otherwise observed.
    missing_replicates: int
    # Observed cases that passed, for a run's own pass rate without replicates.
    passes: int | None
    # Clusters with an observed case. Null for an independent suite, as are the next two.
    clusters: int | None
    design_effect: float | None
    effective_sample_size: float | None
    # The range of one score. Null for an open metric.
    value_range: tuple[float, float] | None
    candidate: "MetricResult | None" = None
    baseline: "MetricResult | None" = None


@dataclass(frozen=True, kw_only=True)
class Decision:
    """One rule in one scope, with the interval that it was judged on."""

    rule_id: str
    metric: str
    scope: str
    state: State
    reasons: tuple[Reason, ...]
    assumptions: tuple[str, ...]
    blocks: bool
    kind: RuleKind
    metric_kind: str
    unit: Unit = "number"
    direction: Literal["min", "max"]
    # The minimum, maximum, failure count, margin or largest loss, as the policy gives it.
    threshold: float | None
    # Whether the threshold is a fraction of the baseline.
    relative: bool = False
    # The values that pass, on the scale of `lower` and `upper`. A null end is open.
    passing_range: tuple[float | None, float | None]
    # A difference stays candidate minus baseline under `direction: max`. For `max_failures`,
    # `estimate` and `lower` count the failures, and `upper` adds the cases that might have failed.
    estimate: float | None
    lower: float | None
    upper: float | None
    confidence_level: float
    method: str | None
    resamples: int
    # The longest cluster that the interval speaks for, and the longest under which a PASS on
    # uneven clusters would stand.
    covered_size: int | None = None
    holds_up_to_size: int | None = None
    # `no_regression` has no interval. Its p-value is before the correction for several rules.
    # The noise is the loss that reruns seldom exceed. It and the tolerance are in the metric's
    # units.
    p_value: float | None = None
    noise: float | None = None
    tolerance: float | None = None
    # Plain sentences: what the rule asks, why it has this state, and what to do (empty on PASS).
    requirement: str
    explanation: str
    next_step: str


@dataclass(frozen=True, kw_only=True)
class Pairing:
    """How two runs' cases pair by id. The lists name the first few that do not."""

    digest: str
    paired: int
    candidate_only: int
    baseline_only: int
    candidate_only_ids: tuple[str, ...]
    baseline_only_ids: tuple[str, ...]
    # Those of the candidate's own that `--allow-new-cases` excluded.
    new_cases: int = 0


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """The JSON document of `show`, `gate`, `compare` and `run`."""

    schema_version: int = SCHEMA_VERSION
    clustergate_version: str
    run_id: str | None
    baseline_run_id: str | None
    # Null without a policy.
    action: Action | None
    exit_code: int
    runs: tuple[RunSummary, ...]
    comparison: Pairing | None
    metrics: tuple[MetricResult, ...]
    decisions: tuple[Decision, ...]
    # Comparison rules left out by `--skip-comparisons`.
    skipped_rules: tuple[str, ...]
    # Filled only by `--failures`.
    failures: tuple[ClusterDetail, ...]
    notes: tuple[str, ...]
    confidence_level: float
    weighting: Weighting
    seed: int
    # The policy with its defaults filled in, and the options that shaped the cases.
    policy: Mapping[str, Any] | None
    options: Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class Advice:
    """What would settle an open rule, or what a regression test can see, if clusters stay alike."""

    rule_id: str
    metric: str
    scope: str
    clusters: int
    # Null where no number would settle it. Cases count as clusters in an independent suite.
    more_clusters: int | None = None
    total_clusters: int | None = None
    settles_as: State | None = None
    # Null for an independent suite, or where it cannot be told.
    more_turns_help: bool | None = None
    design_effect: float | None = None
    effective_sample_size: float | None = None
    # Where uneven sizes leave the rule open: the total under `weighting: cluster`.
    total_clusters_weighted_alike: int | None = None
    # `no_regression`: the least loss that would usually be caught, and a `max_loss` that an
    # unchanged system would keep within. Both are in the metric's units.
    detectable_loss: float | None = None
    safe_max_loss: float | None = None
    advice: str


@dataclass(frozen=True, kw_only=True)
class Illustration:
    """What a clustered rule would have read had its cases counted as independent."""

    rule_id: str | None
    metric: str
    scope: str
    lower: float | None
    upper: float | None
    state: State | None


@dataclass(frozen=True, kw_only=True)
class Background:
    """What only the fuller reports show. It is computed on demand and never decides."""

    worst_clusters: tuple[ClusterDetail, ...]
    illustrations: tuple[Illustration, ...]
    advice: tuple[Advice, ...]
    # One for each of `Evaluation.runs`.
    digests: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class HistoryPoint:
    """One run's figure for one metric, or why it has none."""

    run_id: str | None
    name: str | None
    time: datetime | None
    result: MetricResult | None
    error: str | None = None
    # The words that named the run, such as a path.
    source: str = ""


@dataclass(frozen=True, kw_only=True)
class PlanDocument:
    """The JSON document of `plan`. It has no action, since `plan` is not a gate."""

    schema_version: int = SCHEMA_VERSION
    runs: tuple[RunSummary, ...]
    metrics: tuple[MetricResult, ...]
    decisions: tuple[Decision, ...]
    advice: tuple[Advice, ...]


@dataclass(frozen=True, kw_only=True)
class HistoryDocument:
    """The JSON document of `history`."""

    schema_version: int = SCHEMA_VERSION
    metric: str
    points: tuple[HistoryPoint, ...]


@dataclass(frozen=True, kw_only=True)
class ErrorDocument:
    """The JSON document of any command that could not finish."""

    schema_version: int = SCHEMA_VERSION
    action: Literal["BLOCK"] = "BLOCK"
    exit_code: int
    # The line on stderr: `label: message`.
    error: str


def to_json_form(value: Any) -> Any:
    """Any of these types as plain dicts, lists, strings and numbers."""
    if is_dataclass(value):
        return {item.name: to_json_form(getattr(value, item.name)) for item in fields(value)}
    if isinstance(value, Mapping):
        return {key: to_json_form(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [to_json_form(item) for item in value]
    if isinstance(value, Enum):
        return value.value
    return value.isoformat() if isinstance(value, datetime) else value
