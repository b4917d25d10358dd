"""What is needed to reproduce a result."""

import json
from collections.abc import Iterator

from clustergate.model.formatting import counted
from clustergate.model.results import Background, Evaluation
from clustergate.report.blocks import (
    Block,
    Card,
    Facts,
    Heading,
    Item,
    PageOnly,
    Paragraph,
    Passages,
)
from clustergate.report.wording import joined, run_identity


def section(evaluation: Evaluation, background: Background) -> Iterator[Block]:
    yield PageOnly([Heading("Provenance")])
    if pairing := evaluation.comparison:
        paired = counted(pairing.paired, "paired case")
        yield Paragraph(joined(f"Comparison {pairing.digest}", paired), quiet=True)
    digests = background.digests or [run.digest for run in evaluation.runs]
    methods = sorted({metric.method for metric in evaluation.metrics if metric.method})
    version = f"clustergate {evaluation.clustergate_version}"
    facts = [
        *(
            (run.role.title(), joined(run_identity(run), digest))
            for run, digest in zip(evaluation.runs, digests, strict=True)
        ),
        ("Methods", ", ".join(methods) or "none"),
        ("Software", joined(version, f"seed {evaluation.seed}")),
    ]
    settings = [
        (label, json.dumps(value, indent=2, ensure_ascii=False))
        for label, value in (("policy", evaluation.policy), ("options", evaluation.options))
    ]
    title = "Policy and options, with defaults filled in"
    yield PageOnly([Card([Facts(facts), Item(title, "", [Passages(settings)], unfolded=False)])])
