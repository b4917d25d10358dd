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
            # Of several baselines, the verdict counts the errors.
            for run in evaluation.runs[: 2 if len(evaluation.runs) == 2 else 1]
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
            new = role == "candidate" and pairing.new_cases
            excluded = f" ({new:,} new, and left out of comparisons)" if new else ""
            yield f"{counted(count, 'case')} only in the {role}{excluded}: {named}"
