"""What qualifies the decisions: skipped rules, unpaired cases, errors and readers' notes."""

from collections.abc import Iterator

from clustergate.model.formatting import counted
from clustergate.model.results import Background, Evaluation, Pairing
from clustergate.report import wording
from clustergate.report.blocks import Block, Card, Paragraph
from clustergate.report.text import name


def section(evaluation: Evaluation, background: Background) -> Iterator[Block]:
    remarks = [
        *(f"{name(rule)}: {wording.SKIPPED}" for rule in evaluation.skipped_rules),
        *(_unpaired(evaluation.comparison) if evaluation.comparison else ()),
        *(
            f"{run.role.title()}: error in {example}"
            for run in evaluation.runs
            for example in run.error_examples
        ),
        *(f"Note: {note}" for note in evaluation.notes),
    ]
    if remarks:
        yield Card(list(map(Paragraph, remarks)))


def _unpaired(pairing: Pairing) -> Iterator[str]:
    for role, count, ids in (
        ("candidate", pairing.candidate_only, pairing.candidate_only_ids),
        ("baseline", pairing.baseline_only, pairing.baseline_only_ids),
    ):
        if count:
            named = wording.first_of(list(map(name, ids)), len(ids), count)
            yield f"{counted(count, 'case')} only in the {role}: {named}"
