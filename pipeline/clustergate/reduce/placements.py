"""ROC-AUC as a weighted mean over cases (Obuchowski 1997), so that it reduces like any mean."""

import numpy as np

from clustergate.model.samples import Floats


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


def class_weights(labels: Floats) -> Floats:
    """One over the count of each case's class."""
    positives = float(labels.sum())
    return np.where(labels == 1, 1 / positives, 1 / (len(labels) - positives))
