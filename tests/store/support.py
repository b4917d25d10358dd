"""Small suites and stores for the tests of the store and of backfills."""

import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl

from clustergate.model.cases import Run
from clustergate.store.tables import pack

FLOOR = {"id": "floor", "metric": "ok", "min": 0.6}
NO_WORSE = {"id": "no-worse", "metric": "ok", "kind": "non_inferiority", "margin": 0.25}


def policy(*rules, **keys):
    return {"allow_approximate_methods": True, "rules": list(rules or [FLOOR])} | keys


def suite(seed=0, rate=0.8, clusters=40, turns=5):
    draw = random.Random(seed)
    cases = range(clusters * turns)
    return pl.DataFrame(
        {
            "id": [f"c{case // turns}-t{case % turns}" for case in cases],
            "group_id": [f"c{case // turns}" for case in cases],
            "ok": [draw.random() < rate for _ in cases],
            "score": [round(draw.uniform(1, 10), 3) for _ in cases],
            "language": [("en", "fr")[case // turns % 2] for case in cases],
        }
    )


def day(number):
    return datetime(2024, 1, 1, tzinfo=UTC) + timedelta(days=number)


def add(store, name=None, time=None, cases=None, **fields):
    """Store a run without going through a reader, and return its entry."""
    run = Run(
        cases=suite() if cases is None else cases,
        origin="results.csv",
        name=name,
        time=time,
        **fields,
    )
    return store.add([pack(run)])[0]


def file_of(entry, folder, root=".clustergate"):
    """A run's one file in `cases`, `payloads` or `manifests`."""
    (path,) = Path(root, folder).glob(f"*{entry.run_id}*")
    return path


def snapshot(root=".clustergate"):
    return {path: path.read_bytes() for path in Path(root).rglob("*") if path.is_file()}
