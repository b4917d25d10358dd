"""What a decision rests on beyond the data, each as `code: sentence`."""

from collections.abc import Iterator

from clustergate.decide.findings import Finding
from clustergate.model.formatting import counted, format_threshold


def assumptions(finding: Finding) -> Iterator[str]:
    rule, evidence, interval = finding.rule, finding.evidence, finding.interval
    if not (interval or finding.p_value) or rule.test == "max_failures":
        return
    kind, unit = evidence.metric.unit, evidence.metric.evidence_unit(evidence.clustered)
    if timeouts := evidence.counts.timeouts:
        yield (
            f"timeouts: the {counted(timeouts, 'call')} that timed out are not left out, but taken "
            "as no faster than the time limit."
        )
    if evidence.missing == "at_random":
        yield (
            f"missing_at_random: the {evidence.counts.missing_fraction:.1%} of results that are "
            f"missing are{', but for time-outs,' if timeouts else ''} taken as missing at random, "
            "and are left out "
            f"(max_missing_fraction: {rule.max_missing_fraction:g})."
        )
    if rule.max_group_change is not None:
        change = format_threshold(rule.max_group_change, kind, difference=True)
        yield f"max_group_change: no {unit}'s mean moves by more than {change}."
    yield from interval.claims if interval else ()
