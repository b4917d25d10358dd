"""ROC-AUC and its difference, from sums of placements."""

from clustergate.intervals.methods.mean import Mean
from clustergate.intervals.methods.method import IntervalMethod


class Placements(Mean):
    # A case moves the AUC both through its own placement and through the other class's.
    stretch = 2.0


METHODS = (
    IntervalMethod("roc_auc/1", Placements, "roc_auc", validated=True),
    IntervalMethod("roc_auc_difference/1", Placements, "roc_auc", paired=True, validated=True),
)
