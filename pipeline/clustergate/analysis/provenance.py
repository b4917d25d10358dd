"""What a report records about its runs and options, so that it can be reproduced."""

import hashlib
from collections.abc import Sequence
from dataclasses import fields
from functools import reduce
from operator import and_
from typing import Any

import polars as pl

from clustergate.host.threads import map_threaded
from clustergate.model.cases import ERROR, ID, Run
from clustergate.model.digest import case_digest
from clustergate.model.options import Options
from clustergate.model.results import Pairing, Role, RunSummary, to_json_form
from clustergate.model.values import engine_for
from clustergate.reduce.suite import Side, Suite

_NAMED_IDS = 20
_WORTH_THREADS = 20_000
_ERROR_EXAMPLES = 3
_LONGEST_ERROR = 200


def run_digests(runs: Sequence[Run]) -> tuple[str, ...]:
    each = map_threaded if runs[0].cases.height >= _WORTH_THREADS else map
    return tuple(each(lambda run: run.digest or case_digest(run.cases), runs))


def run_summaries(suite: Suite, digests: Sequence[str | None]) -> tuple[RunSummary, ...]:
    roles: list[Role] = ["candidate" if len(suite.sides) > 1 else "run"]
    roles += ["baseline"] * (len(suite.sides) - 1)
    return tuple(_summary(suite, *parts) for parts in zip(suite.sides, roles, digests, strict=True))


def _summary(suite: Suite, side: Side, role: Role, digest: str | None) -> RunSummary:
    run, errors, examples = side.run, 0, []
    if ERROR in run.cases.columns and run.cases[ERROR].count():
        errored = (
            run.scan().select(ID, ERROR).drop_nulls().collect(engine=engine_for(run.cases.height))
        )
        errors = len(errored)
        first = errored.bottom_k(_ERROR_EXAMPLES, by=[ID, ERROR]).sort(ID, ERROR)
        examples = [f"{case}: {error[:_LONGEST_ERROR]}" for case, error in first.iter_rows()]
    return RunSummary(
        role=role,
        source=run.title,
        run_id=run.run_id,
        name=run.name,
        time=run.time,
        digest=digest,
        cases=len(side.cases),
        clusters=None if suite.cluster_sizes is None else len(suite.cluster_sizes),
        ungrouped=0 if suite.cluster_sizes is None else suite.ungrouped,
        replicates=side.cases.replicates,
        errors=errors,
        error_examples=tuple(examples),
    )


def pairing(suite: Suite, digests: Sequence[str], allows_new: bool) -> Pairing:
    own, *baselines = map(_lacks, suite.sides)
    baseline_only, candidate_only = (
        suite.ids.filter(lacks) if lacks.any() else pl.Series(dtype=pl.String)
        for lacks in (own, reduce(and_, baselines))
    )
    digests = [digests[0], *sorted(digests[1:])]
    return Pairing(
        digest=f"sha256:{hashlib.sha256(' '.join(digests).encode()).hexdigest()}",
        paired=len(suite) - len(candidate_only) - len(baseline_only),
        candidate_only=len(candidate_only),
        baseline_only=len(baseline_only),
        candidate_only_ids=tuple(candidate_only.bottom_k(_NAMED_IDS).sort()),
        baseline_only_ids=tuple(baseline_only.bottom_k(_NAMED_IDS).sort()),
        new_cases=int(suite.new_cases.sum()) if allows_new else 0,
    )


def _lacks(side: Side) -> pl.Series:
    return pl.Series([False]) if side.positions is None else side.positions.is_null()


def recorded_options(options: Options) -> dict[str, Any]:
    """The options that differ from their defaults. A store's address may hold a secret."""
    default = Options()
    recorded = {
        field.name: to_json_form(value)
        for field in fields(options)
        if (value := getattr(options, field.name)) != getattr(default, field.name)
        and field.name != "store"
    }
    if "columns" in recorded:
        recorded["columns"] = options.columns.model_dump(mode="json", exclude_defaults=True)
    return recorded
