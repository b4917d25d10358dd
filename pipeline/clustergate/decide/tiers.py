"""The checks that come before a rule. The first tier that fires decides, with all its reasons."""

from clustergate.decide.evidence import Evidence
from clustergate.decide.rules import Verdict
from clustergate.model.policy import Policy, Rule
from clustergate.model.states import Reason, State


def _fired(checks: dict[Reason, bool]) -> tuple[Reason, ...]:
    return tuple(reason for reason, fires in checks.items() if fires)


def outage_reasons(rule: Rule, evidence: Evidence) -> tuple[Reason, ...]:
    """What blocks whatever the policy's `block_on` says, so that an outage cannot pass."""
    counts, accepted = evidence.counts, rule.max_missing_fraction
    return _fired(
        {
            Reason.NO_OBSERVATIONS: counts.observed == 0,
            Reason.MISSINGNESS_EXCEEDS_POLICY: accepted is not None
            and counts.missing_fraction > accepted,
            Reason.MISSINGNESS_UNBOUNDED: rule.test != "max_failures"
            and evidence.missing == "unstated",
        }
    )


def check_tiers(rule: Rule, evidence: Evidence, policy: Policy) -> Verdict | None:
    counts, method = evidence.counts, evidence.method
    needs_method = rule.test not in ("max_failures", "review")
    approximate = needs_method and method is not None and method.approximate
    review = _fired(
        {
            Reason.POLICY_REQUIRES_REVIEW: rule.requires_manual_review,
            Reason.UNSUPPORTED_DEPENDENCE_STRUCTURE: needs_method and method is None,
            Reason.APPROXIMATE_METHOD_NOT_PERMITTED: approximate
            and not policy.allow_approximate_methods,
            Reason.ASSUMPTION_VIOLATED: needs_method
            and rule.test != "no_regression"
            and bool(evidence.violations),
        }
    )
    if review:
        return Verdict(State.MANUAL_REVIEW, review)
    lacking = outage_reasons(rule, evidence) + _fired(
        {
            Reason.INSUFFICIENT_CLUSTERS: approximate and counts.clusters < policy.min_clusters,
            Reason.INSUFFICIENT_SUPPORT: counts.observed + counts.missing < (rule.min_support or 0),
            Reason.INTERVAL_UNAVAILABLE: needs_method
            and counts.observed > 0
            and evidence.estimate is None,
        }
    )
    return Verdict(State.INSUFFICIENT_EVIDENCE, lacking) if lacking else None
