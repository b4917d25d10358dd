"""The share of cases that gave no result. Every run has this metric."""

from clustergate.metrics.kind import registered
from clustergate.metrics.mean import Rate
from clustergate.model.cases import ERRORED


@registered
class Errored(Rate):
    type = ERRORED
    title = "share with an error or no row"
    direction = "max"
    counts_missing = True
