"""Every call's score, for the metrics that averaging a case's replicates would distort."""

from typing import NamedTuple, Self

import numpy as np

from clustergate.model.samples import Floats, Integers


class Calls(NamedTuple):
    """Scores in the order of their cases, and how many each case has."""

    scores: Floats
    counts: Integers

    def take(self, cases: Integers) -> Self:
        counts = self.counts[cases]
        shifts = np.cumsum(self.counts)[cases] - np.cumsum(counts)
        return type(self)(self.scores[np.arange(counts.sum()) + np.repeat(shifts, counts)], counts)

    def filled(self, planned: Integers, score: float) -> Self:
        """With `score` for each call that a case lacks."""
        ends = np.cumsum(self.counts)
        return type(self)(
            np.insert(self.scores, np.repeat(ends, planned - self.counts), score), planned
        )
