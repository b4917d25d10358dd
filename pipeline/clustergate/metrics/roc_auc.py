"""ROC-AUC as a weighted mean over cases (Obuchowski 1997), so that it reduces like any mean."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from pydantic import Field

from clustergate.metrics.kind import (
    UNIT_RANGE,
    Column,
    Fault,
    Metric,
    Pooled,
    Range,
    not_pass_fail,
    registered,
)
from clustergate.metrics.reduced import Calls, CaseSet, Design, Fill
from clustergate.model.declarations import MetricSpec, Name
from clustergate.model.errors import InputError, quoted
from clustergate.model.samples import Floats, Sums


@registered
class RocAuc(Pooled):
    type = "roc_auc"
    title = "ROC-AUC"
    unit = "index"
    fixed_range = UNIT_RANGE
    reads_scores = False
    reads_predictions = True
    # The mean of several tries' scores would rank better than any one try does.
    reads_calls = True
    direction = "min"
    is_voided_by_suite = True
    no_interval = ("The cases are all of one class.", "Add cases of the other class.")

    label: Name = Field(description="The column with the true class.")

    @property
    def stake(self) -> str:
        return self.label

    def stakes(self, cases: CaseSet) -> Floats:
        """The rarer class, since each of its cases weighs more."""
        labels = cases.stakes
        assert labels is not None
        return labels if np.nansum(labels) < np.nansum(1 - labels) else 1 - labels

    def columns(self, spec: MetricSpec, is_baseline: bool = False) -> tuple[str, ...]:
        return spec.columns[is_baseline], self.label

    def faults(self, score: pl.Expr, column: Column, ends: Range | None) -> Iterator[Fault]:
        why = "the label of a roc_auc takes only true/false, pass/fail, yes/no or 1/0"
        yield self.label, not_pass_fail(column(self.label)), why

    def can_bound_missing(self, metric: Metric) -> bool:
        return False

    def addends(self, score: pl.Expr, column: Column) -> dict[str, pl.Expr]:
        return {"total": score, "label": column(self.label)}

    def row_scores(self, addends: pl.DataFrame) -> pl.Series:
        scores, seen = addends["total"], addends.drop_nulls()
        if seen["label"].n_unique() < 2:
            return scores * np.nan
        placed = placements(seen["total"].to_numpy(), seen["label"].to_numpy())
        return scores.clone().scatter(scores.is_not_null().arg_true(), placed)

    def obstacle(self, by_cluster: bool) -> str | None:
        return "ROC-AUC is validated only under `weighting: case`" if by_cluster else None

    def sample(self, metric: Metric, cases: CaseSet, fill: Fill = None) -> Sums:
        """Empty unless both classes are observed."""
        cases = cases.only(cases.observed)
        labels = self._labels(cases)
        runs = [_placed([side.calls], [labels])[0] for side in cases.sides]
        return _summed(runs, labels, cases.by_cluster, cases.design)

    def contributions(self, metric: Metric, cases: CaseSet) -> Floats:
        """Placements among the scores of all runs together, with each class weighing alike."""
        labels = np.stack([side.addends["label"] for side in cases.sides])
        placed, positive = (
            _placed([side.calls for side in cases.sides], list(labels)),
            np.nanmean(labels),
        )
        contributions: Floats = np.stack(placed) / np.where(labels == 1, positive, 1 - positive)
        return contributions

    def _labels(self, cases: CaseSet) -> Floats:
        labels, *others = (side.addends["label"] for side in cases.sides)
        if (labels % 1).any() or any((labels != other).any() for other in others):
            raise InputError(
                f"The runs or replicates disagree on the true class {quoted(self.label)} of a "
                "case. Give each case one class."
            )
        return labels


def placement_sums(
    runs: Sequence[Floats], labels: Floats, by_cluster: Callable[[Floats], Floats], design: Design
) -> Sums:
    """`runs` holds one score a case: the candidate's, then any baseline's."""
    has_both_classes = 0 < labels.sum() < len(labels)
    placed = [placements(scores, labels) for scores in runs] if has_both_classes else runs
    return _summed(placed, labels, by_cluster, design)


def _summed(
    runs: Sequence[Floats], labels: Floats, by_cluster: Callable[[Floats], Floats], design: Design
) -> Sums:
    """`runs` holds the candidate's placements, then any baseline's. Each class weighs 1 in all."""
    positives = float(labels.sum())
    negatives = len(labels) - positives
    sample = Sums(
        totals=np.empty(0),
        sizes=np.empty(0),
        clustered=design.clustered,
        paired=len(runs) > 1,
        value_range=design.range_of(UNIT_RANGE, len(runs) > 1),
        statistic=RocAuc.type,
    )
    if not (positives and negatives):
        return sample
    own, *baseline = runs
    ones, zeros = by_cluster(labels), by_cluster(1 - labels)
    return replace(
        sample,
        totals=by_cluster(
            (own - design.baseline_factor * sum(baseline))
            * np.where(labels, 1 / positives, 1 / negatives)
        ),
        sizes=ones / positives + zeros / negatives,
        cases=ones + zeros if design.has_lengths else None,
        largest_size=design.max_group_size,
        # A cluster weighs most when it is all of the rarer class.
        case_size=1 / min(positives, negatives),
    )


def _placed(runs: Sequence[Calls], labels: Sequence[Floats]) -> list[Floats]:
    """For each run, its cases' mean placements among the calls of all these runs."""
    classes = np.concatenate([run.per_call(each) for each, run in zip(labels, runs, strict=True)])
    scores = np.concatenate([run.scores for run in runs])
    placed = placements(scores, classes) if 0 < classes.sum() < len(classes) else 0 * scores
    parts = np.split(placed, np.cumsum([len(run.scores) for run in runs]))
    return [run.means(part) for run, part in zip(runs, parts, strict=False)]


def placements(scores: Floats, labels: Floats) -> Floats:
    """The share of the other class that each case ranks correctly against. Ties are half."""
    positive = labels == 1
    _, level = np.unique(scores, return_inverse=True)
    positives = np.bincount(level, weights=positive)
    negatives = np.bincount(level, weights=~positive)
    negatives_below = (np.cumsum(negatives) - negatives / 2) / negatives.sum()
    positives_above = 1 - (np.cumsum(positives) - positives / 2) / positives.sum()
    placed: Floats = np.where(positive, negatives_below[level], positives_above[level])
    return placed
