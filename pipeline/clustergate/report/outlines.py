"""Which sections the report of a run, a comparison or a plan has, and in what order."""

from collections.abc import Callable, Iterable

from clustergate.model.results import Background, Evaluation
from clustergate.report.blocks import Banner, Block, Outline
from clustergate.report.sections import cases, independence, metrics, provenance, remarks, rules

NO_BACKGROUND = Background(worst_clusters=(), illustrations=(), advice=(), digests=())

# From the one that matters most. A section with nothing to say yields nothing.
SECTIONS: list[Callable[[Evaluation, Background], Iterable[Block]]] = [
    rules.blocking,
    cases.blocking,
    rules.others,
    remarks.section,
    independence.of_rules,
    metrics.section,
    independence.of_metrics,
    cases.others,
    provenance.section,
]


def outline(banner: Banner, evaluation: Evaluation, background: Background) -> Outline:
    return [[banner], *(list(section(evaluation, background)) for section in SECTIONS)]
