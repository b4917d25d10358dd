"""ROC-AUC as a weighted mean over cases (Obuchowski 1997), so that it reduces like any mean."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from pydantic import Field

from clustergate.metrics.kind import UNIT_RANGE, Metric, Pooled, registered
from clustergate.metrics.reduced import CaseSet, Design, Fill
from clustergate.model.declarations import Name
from clustergate.model.errors import InputError, quoted
from clustergate.model.samples import Floats, Sums


@registered
class RocAuc(Pooled):
    type = "roc_auc"
    title = "ROC-AUC"
    unit = "index"
    fixed_range = UNIT_RANGE
    reads_scores = False
    no_interval = ("The cases are all of one class.", "Add cases of the other class.")

    label: Name = Field(description="The column with the true class.")

    def flags(self) -> dict[str, str]:
        return {"label": self.label}

    def addends(self, score: pl.Expr, column: Callable[[str], pl.Expr]) -> dict[str, pl.Expr]:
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
        runs = [side.values for side in cases.sides]
        return placement_sums(runs, self._labels(cases), cases.by_cluster, cases.design)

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
    """`runs` holds the candidate's scores, then any baseline's. Each class weighs 1 in all."""
    positives = float(labels.sum())
    negatives = len(labels) - positives
    sample = Sums(
        totals=np.empty(0),
        sizes=np.empty(0),
        clustered=design.clustered,
        paired=len(runs) > 1,
        value_range=(-1.0 if len(runs) > 1 else 0.0, 1.0),
        statistic=RocAuc.type,
    )
    if not (positives and negatives):
        return sample
    own, *baseline = (placements(scores, labels) for scores in runs)
    ones, zeros = by_cluster(labels), by_cluster(1 - labels)
    return replace(
        sample,
        totals=by_cluster((own - sum(baseline)) * np.where(labels, 1 / positives, 1 / negatives)),
        sizes=ones / positives + zeros / negatives,
        cases=ones + zeros if design.has_lengths else None,
        largest_size=design.max_group_size,
        # A cluster weighs most when it is all of the rarer class.
        case_size=1 / min(positives, negatives),
    )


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
