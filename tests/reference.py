"""The methods again in plain NumPy, by brute-force sampling and with none of the package's code."""

import numpy as np


def ratio(totals, sizes):
    """θ and its standard error, along the last axis."""
    clusters = totals.shape[-1]
    theta = totals.sum(-1) / sizes.sum(-1)
    squares = ((totals - theta[..., None] * sizes) ** 2).sum(-1)
    return theta, np.sqrt(clusters / (clusters - 1) * squares) / sizes.sum(-1)


def studentized(totals, sizes, resamples, seed=1):
    drawn = np.random.default_rng(seed).integers(len(totals), size=(resamples, len(totals)))
    theta, _ = ratio(totals, sizes)
    thetas, errors = ratio(totals[drawn], sizes[drawn])
    shift = np.where(np.abs(thetas - theta) < 1e-12, 0, thetas - theta)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(shift == 0, 0, shift / np.where(errors < 1e-12, 0, errors))


def guard(totals, sizes, low, high, alpha=0.025, imagined=None, draws=200_000, seed=2):
    weights = np.random.default_rng(seed).exponential(size=(draws, len(totals) + 1))
    extra, weights = (imagined or sizes.max()) * weights[:, 0], weights[:, 1:]
    bounds = []
    for kept in [1] if imagined else with_and_without_the_longest(sizes):
        above, below = weights @ (totals * kept), weights @ (sizes * kept) + extra
        bounds += [
            np.quantile((above + extra * low) / below, alpha),
            np.quantile((above + extra * high) / below, 1 - alpha),
        ]
    return min(bounds), max(bounds)


def with_and_without_the_longest(sizes):
    others = sizes < sizes.max()
    return [1, others] if others.sum() == len(sizes) - 1 else [1]


def clustered_interval(totals, sizes, low, high, resamples=39_999):
    theta, error = ratio(totals, sizes)
    lower, upper = guard(totals, sizes, low, high)
    ordered, rank = np.sort(studentized(totals, sizes, resamples)), (resamples + 1) // 40
    down = np.clip(error * ordered[-rank], theta - lower, 1.25 * (theta - lower))
    up = np.clip(-error * ordered[rank - 1], upper - theta, 1.25 * (upper - theta))
    return max(theta - down, low), min(theta + up, high)


def quantile_difference(own, baseline, clusters, quantile, floor, by_cluster=False, draws=20_000):
    cases = np.bincount(clusters)
    weights = np.random.default_rng(3).exponential(size=(draws, len(cases) + 1))
    extra = weights[:, -1] * (1 if by_cluster else cases.max())
    per_case = weights[:, clusters] / (cases[clusters] if by_cluster else 1)
    every = np.column_stack([per_case, extra])

    def weighted(values, imagined):
        values = np.append(values, imagined)
        order = np.argsort(values)
        running = np.cumsum(every[:, order], axis=1)
        return values[order][(running < quantile * running[:, -1:]).sum(1)]

    lows = weighted(own, floor) - weighted(baseline, np.inf)
    highs = weighted(own, np.inf) - weighted(baseline, floor)
    return np.sort(lows)[draws // 40 - 1], np.sort(highs)[-draws // 40]
