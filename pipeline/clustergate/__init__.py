"""Release decisions for AI systems, with intervals that respect clustered cases.

import clustergate as cg

result = cg.gate("results.jsonl", "release.yaml")
result.allowed
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from clustergate.analysis.result import History, Plan, Result
    from clustergate.api.backfill import Backfill, backfill
    from clustergate.api.history import history
    from clustergate.api.judging import compare, gate, plan, summarize
    from clustergate.api.running import run
    from clustergate.api.storing import ingest, runs, tag
    from clustergate.intervals.from_sums import cluster_interval
    from clustergate.model.errors import (
        ClustergateError,
        ConfigurationError,
        InputError,
        StoreError,
        UnfinishedRunError,
    )
    from clustergate.model.intervals import ClusterInterval
    from clustergate.model.policy import Policy, Rule
    from clustergate.model.version import __version__
    from clustergate.read.yaml_files import load_policy

# Names load on first use, so that `clustergate --help` waits for no heavy library.
_HOMES = {
    "api.judging": ("compare", "gate", "plan", "summarize"),
    "api.running": ("run",),
    "api.backfill": ("Backfill", "backfill"),
    "intervals.from_sums": ("cluster_interval",),
    "model.errors": (
        "ClustergateError",
        "ConfigurationError",
        "InputError",
        "StoreError",
        "UnfinishedRunError",
    ),
    "model.intervals": ("ClusterInterval",),
    "model.policy": ("Policy", "Rule"),
    "model.version": ("__version__",),
    "read.yaml_files": ("load_policy",),
    "api.history": ("history",),
    "analysis.result": ("History", "Plan", "Result"),
    "api.storing": ("ingest", "runs", "tag"),
}

__all__ = [
    "Backfill",
    "ClusterInterval",
    "ClustergateError",
    "ConfigurationError",
    "History",
    "InputError",
    "Plan",
    "Policy",
    "Result",
    "Rule",
    "StoreError",
    "UnfinishedRunError",
    "__version__",
    "backfill",
    "cluster_interval",
    "compare",
    "gate",
    "history",
    "ingest",
    "load_policy",
    "plan",
    "run",
    "runs",
    "summarize",
    "tag",
]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
