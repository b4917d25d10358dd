"""Small suites and policies for tests."""

import numpy as np
import polars as pl


def sums(*kinds):
    """Totals and sizes from (total, size, how many) triples."""
    totals, sizes, counts = zip(*kinds, strict=True)
    return np.repeat(totals, counts).astype(float), np.repeat(sizes, counts).astype(float)


def random_sums(seed, clusters, continuous=False, largest=8):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, largest + 1, clusters)
    rates = rng.beta(3, 1, clusters)
    return (sizes * rates if continuous else rng.binomial(sizes, rates)) * 1.0, sizes * 1.0


def cases(scores, per_group=None, **columns):
    """A frame with a `score` column, in groups of `per_group` or in none."""
    count = len(scores)
    frame = pl.DataFrame(
        {"id": [f"q{i:05}" for i in range(count)], "score": scores, **columns}, strict=False
    )
    if per_group:
        return frame.with_columns(group_id=pl.Series([f"g{i // per_group}" for i in range(count)]))
    return frame


def replicated(tries, **columns):
    """A frame from each case's list of replicate scores."""
    rows = [
        {"id": f"q{case}", "replicate": index, "score": score}
        | {name: values[case] for name, values in columns.items()}
        for case, scores in enumerate(tries)
        for index, score in enumerate(scores)
    ]
    return pl.DataFrame(rows, infer_schema_length=None)


def policy(*rules, **settings):
    """A policy with the opt-in. Rules are numbered, and judge `score` unless they say otherwise."""
    listed = [{"id": f"r{i}", "metric": "score", **rule} for i, rule in enumerate(rules)]
    return {"allow_approximate_methods": True, "rules": listed, **settings}


def verdict(result, index=0):
    decision = result.decisions[index]
    return decision.state, *decision.reasons


def bounds(figure):
    return figure.lower, figure.upper
