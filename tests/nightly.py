"""Nights of a made-up suite: uneven conversations that can derail, and a provider that can fail."""

import numpy as np
import polars as pl

RULES = [
    {"id": "quality", "metric": "correct", "kind": "no_regression", "max_loss": 0.1},
    {"id": "judged", "metric": "judge", "kind": "no_regression", "max_loss": 1},
    {
        "id": "speed",
        "metric": "p95",
        "kind": "no_regression",
        "relative": True,
        "tolerance": 0.1,
        "max_loss": 0.5,
    },
]
METRICS = [
    {"id": "judge", "range": (1, 10)},
    {"id": "p95", "type": "quantile", "source": "latency_ms", "quantile": 0.95, "direction": "max"},
]
POLICY = {"max_missing_fraction": 0.05, "metrics": METRICS, "rules": RULES}


class Nights:
    def __init__(self, seed, conversations=100, errors=0.015):
        self.rng = rng = np.random.default_rng(seed)
        self.errors = errors
        self.sizes = np.rint(rng.lognormal(1.5, 0.7, conversations)).clip(1).astype(int)
        self.groups = np.repeat(np.arange(conversations), self.sizes)
        self.turns = np.concatenate([np.arange(size) for size in self.sizes])
        kinds = rng.choice(3, conversations, p=(0.85, 0.07, 0.08))
        self.derails = np.choose(kinds, (0.002, rng.uniform(0.05, 0.4, conversations), 0.97))

    def run(self, broken=(), slower=1.0):
        """One night. The conversations numbered in `broken` fail on every turn."""
        rng, groups, count = self.rng, self.groups, len(self.groups)
        derailed = (rng.random(len(self.sizes)) < self.derails)[groups]
        start = (rng.random(len(self.sizes)) * self.sizes / 2).astype(int)[groups]
        failed = derailed & (self.turns >= start) | np.isin(groups, broken)
        errored = pl.Series(rng.random(count) < self.errors)
        scores = {
            "correct": ~failed & (rng.random(count) > 0.002),
            "judge": np.rint(rng.normal(8 - 4 * failed, 1)).clip(1, 10),
            "latency_ms": slower * rng.lognormal(6, 0.4, count),
        }
        return pl.DataFrame(
            {
                "id": [f"c{g:03}-{t:02}" for g, t in zip(groups, self.turns, strict=True)],
                "group_id": [f"c{g:03}" for g in groups],
                "topic": [f"t{g % 4}" for g in groups],
                **{name: pl.Series(values).set(errored, None) for name, values in scores.items()},
                "error": pl.select(pl.when(errored).then(pl.lit("HTTP 503"))).to_series(),
            }
        )

    def runs(self, count):
        return [self.run() for _ in range(count)]
