"""Each kind of metric and rule through each interface, beside a pass rate on the same nights."""

import json
from functools import partial

import numpy as np
import polars as pl
from tests.benchmarks.harness import Row, Timing, time_call, time_command
from tests.suites import policy

import clustergate as cg

NIGHTS = 8
FLOOR = {"metric": "m", "min": 0.3}
NIGHTLY = {"metric": "m", "kind": "no_regression", "max_loss": 0.2}
P95 = {"type": "quantile", "source": "latency_ms", "quantile": 0.95, "direction": "max"}
COST = {"type": "ratio", "numerator": "cost", "denominator": "ok", "direction": "max"}
RELATIVE = {"metric": "m", "kind": "non_inferiority", "margin": 0.5, "relative": True}
# A declaration of the metric `m`, a rule on it, how many baselines that takes, and any options.
FEATURES = {
    "a pass rate": ({"source": "ok"}, FLOOR, 0),
    "a ratio": (COST, {"metric": "m", "max": 1}, 0),
    "F1": ({"type": "f1", "source": "flagged", "label": "harmful"}, FLOOR, 0),
    "values": ({"source": "grade", "values": {"good": 1, "fair": 0.5, "bad": 0}}, FLOOR, 0),
    "per_cluster": ({"source": "ok", "per_cluster": "all"}, FLOOR, 0),
    "weight": ({"source": "ok", "weight": "traffic"}, FLOOR, 0),
    "average_over": ({"source": "ok", "average_over": "topic"}, FLOOR, 0),
    "errored": ({"source": "errored"}, {"metric": "m", "max": 0.2}, 0),
    "a relative margin on a ratio": (COST, RELATIVE, 1),
    "a relative margin on p95": (P95, RELATIVE, 1),
    "no_regression, seven baselines": ({"source": "ok"}, NIGHTLY, 7),
    "the same in 12 slices": ({"source": "ok"}, NIGHTLY | {"scope": "slice/topic=*"}, 7),
    "the same on p95": (P95, NIGHTLY | {"relative": True, "tolerance": 0.1}, 7),
}


def night(count, seed):
    """Conversations of log-normal length, a third of them flaky, with 1.5% provider errors."""
    layout, rng = np.random.default_rng(0), np.random.default_rng([1, seed])
    talk = np.repeat(np.arange(count), np.ceil(layout.lognormal(1.5, 0.7, count)).astype(int))
    turns, derails = len(talk), np.where(layout.random(count) < 0.33, layout.random(count), 0.01)
    ok = (rng.random(count) > derails)[talk] & (rng.random(turns) > 0.02)
    harmful, errored = layout.random(turns) < 0.3, pl.Series(rng.random(turns) < 0.015)
    results = {
        "ok": ok,
        "flagged": harmful ^ (rng.random(turns) < 0.1),
        "grade": np.where(ok, "good", rng.choice(["fair", "bad"], turns)),
        "latency_ms": rng.lognormal(6, 0.5, turns),
        "cost": rng.gamma(2, 0.002, turns),
    }
    return pl.select(
        id=pl.format("turn-{}", pl.int_range(turns)),
        group_id=pl.format("talk-{}", pl.Series(talk)),
        topic=pl.format("topic-{}", pl.Series(layout.integers(12, size=count)[talk])),
        traffic=pl.Series(layout.integers(1, 9, count)[talk]),
        harmful=pl.Series(harmful),
        error=pl.when(errored).then(pl.lit("HTTP 503")),
        **{name: pl.when(~errored).then(pl.Series(cells)) for name, cells in results.items()},
    )


def rows(folder):
    for count in (150, 30_000):
        nights, store = [night(count, seed) for seed in range(NIGHTS)], str(folder / str(count))
        cg.ingest(nights, name="nightly", store=store)
        plain = {}
        for feature, timings in _timings(nights, store, folder):
            for interface, timing in timings.items():
                work = f"{feature}, {count:,} conversations, {interface}"
                yield Row(
                    work, timing, "a pass rate", plain.setdefault(interface, timing), growth=True
                )


def _timings(nights, store, folder):
    def command(*argv):
        argv = ["clustergate", *argv, "--store", store]
        return time_command(argv, folder, 1, False, exits=(0, 1, 3))

    for feature, (declared, rule, count) in FEATURES.items():
        rules = policy(rule, metrics=[{"id": "m", **declared}], max_missing_fraction=0.3)
        (folder / "policy.yaml").write_text(json.dumps(rules))
        judge = (
            partial(cg.compare, nights[0], nights[1 : count + 1])
            if count
            else partial(cg.gate, nights[0])
        )
        argv = ("compare", "nightly", f"nightly~1..{count}") if count else ("gate", "nightly")
        against = {"against": f"nightly~0..{count - 1}"} if count else {}
        backfill = partial(cg.backfill, policy=rules, store=store, workers=1, **against)
        yield (
            feature,
            {
                "Python": time_call(partial(judge, rules), 2),
                "command": command(*argv, "--policy", "policy.yaml"),
                "backfill": Timing(time_call(backfill, 1, warm=False).seconds / NIGHTS),
            },
        )
    rules = policy(
        {"metric": "ok", "kind": "no_regression", "max_loss": 0.2}, max_missing_fraction=0.3
    )
    (folder / "policy.yaml").write_text(json.dumps(rules))
    argv = ("compare", "nightly", "nightly~1..7", "--policy", "policy.yaml")
    yield (
        "no_regression with failures and a page",
        {
            "Python": time_call(
                lambda: cg.compare(nights[0], nights[1:], rules, failures=True).to_html(), 2
            ),
            "command": command(*argv, "--failures", "--report", "page.html"),
        },
    )
    yield (
        "rank, eight systems",
        {
            "Python": time_call(partial(cg.rank, nights, "ok"), 2),
            "command": command("rank", "nightly~0..7", "--metric", "ok"),
        },
    )
