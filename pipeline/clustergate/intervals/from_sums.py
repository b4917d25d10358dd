"""The clustered interval for callers who already hold per-cluster sums."""

import numpy as np
from numpy.typing import ArrayLike

from clustergate.intervals.methods import Estimator
from clustergate.model.errors import InputError
from clustergate.model.intervals import (
    DEFAULT_CONFIDENCE,
    LEAST_RESAMPLES,
    SEED,
    ClusterInterval,
    Request,
)
from clustergate.model.samples import Floats, Sums

_MOST_RESAMPLES = 100_000_000
_LARGEST_NUMBER = 1e100


def cluster_interval(
    totals: ArrayLike,
    sizes: ArrayLike,
    value_range: tuple[float, float] = (0, 1),
    confidence: float = DEFAULT_CONFIDENCE,
    resamples: int = LEAST_RESAMPLES,
    seed: int = SEED,
) -> ClusterInterval:
    """The mean over all cases, with an interval that respects their clusters.

    Args:
        totals: Each cluster's sum of scores.
        sizes: Each cluster's number of cases.
        value_range: The lowest and highest score that one case can have.
        confidence: Two-sided, from 0.5 to 0.9999.
        resamples: The least number of bootstrap resamples. A high confidence level takes more, as
            do clusters of at most three kinds.
        seed: Fixes the resamples.

    Raises:
        InputError: The sums are not finite, or do not fit the range.
    """
    totals, sizes = _numbers("totals", totals), _numbers("sizes", sizes)
    low, high = map(float, value_range)
    if len(totals) != len(sizes):
        raise InputError(f"There are {len(totals):,} totals but {len(sizes):,} sizes.")
    if not -_LARGEST_NUMBER <= low < high <= _LARGEST_NUMBER:
        raise InputError("value_range must be two finite numbers, the lower first.")
    if not 0.5 <= confidence <= 0.9999:
        raise InputError("confidence must lie between 0.5 and 0.9999, such as 0.95.")
    if not 1 <= resamples <= _MOST_RESAMPLES:
        raise InputError(f"resamples must lie between 1 and {_MOST_RESAMPLES:,}.")
    if sizes.min() <= 0:
        raise InputError(f"sizes[{sizes.argmin()}] is not above zero. Leave out empty clusters.")

    estimator = Estimator(Sums(totals=totals, sizes=sizes, clustered=True, value_range=(low, high)))
    means = totals / sizes
    slack = 1e-9 * (high - low)
    if means.min() < low - slack or means.max() > high + slack:
        raise InputError(
            f"Cluster means run from {means.min():g} to {means.max():g}, outside value_range "
            f"({low:g}, {high:g}). Give the range of one case's score."
        )
    request = Request(confidence=confidence, resamples=int(resamples), seed=int(seed))
    interval = estimator.interval(request)
    return ClusterInterval(
        estimate=estimator.estimate,
        lower=interval.bounds.lower,
        upper=interval.bounds.upper,
        standard_error=estimator.standard_error,
        clusters=len(totals),
        resamples=interval.resamples,
    )


def _numbers(name: str, values: ArrayLike) -> Floats:
    try:
        array = np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}") from None
    if array.ndim != 1 or not len(array):
        raise InputError(f"{name} must be a flat sequence with one number for each cluster.")
    if not max(-array.min(), array.max()) <= _LARGEST_NUMBER:
        raise InputError(f"{name} must be finite. Leave missing cases out of totals and sizes.")
    return array
