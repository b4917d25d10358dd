"""The turns of a few clusters in the order in which they were said, and their text."""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from clustergate.model.cases import ERROR, GROUP, ID, LINE, PAYLOADS, REPLICATE, Run
from clustergate.model.listed_cases import CaseDetail, ClusterDetail
from clustergate.model.names import TURN_COLUMNS, find_column, in_number_order

_DIGITS = re.compile(r"\d+")
_TEXTS = (*PAYLOADS, "reasons")
# For each case and each of its replicates, the fields of a `CaseDetail` that a run has.
_Texts = dict[str, dict[str | None, dict[str, Any]]]


def turns_of(runs: Sequence[Run], groups: Collection[str]) -> dict[str, list[str]]:
    """Each group's case ids: by a turn column, by the numbers in ids otherwise alike, or as read.

    The order of rows comes last, since calls that run in parallel are often saved as they end.
    """
    parts = [_places(run, groups) for run in runs if GROUP in run.all_columns]
    if not parts:
        return {}
    places = pl.concat(parts).unique(ID, keep="first", maintain_order=True)
    return {group: _in_order(turns) for (group,), turns in places.group_by(GROUP)}


def with_text(runs: Sequence[Run], clusters: Sequence[ClusterDetail]) -> tuple[ClusterDetail, ...]:
    """The same clusters with their cases' errors, inputs and outputs."""
    ids = sorted({case.id for cluster in clusters for case in cluster.cases})
    texts = [_texts(run, ids) for run in runs]

    def filled(case: CaseDetail) -> CaseDetail:
        own = _try(texts[0], case.id, case.replicate)
        if len(texts) == 1:
            return replace(case, **own)
        other = _try(texts[case.baseline_run or 1], case.id, case.baseline_replicate)
        fields: dict[str, Any] = {key: other.get(key) for key in ("input", "expected")}
        fields |= own
        return replace(
            case, baseline_error=other.get(ERROR), baseline_output=other.get("output"), **fields
        )

    return tuple(replace(cluster, cases=tuple(map(filled, cluster.cases))) for cluster in clusters)


def _places(run: Run, groups: Collection[str]) -> pl.DataFrame:
    columns = run.all_columns
    turn = next(filter(None, (find_column(name, columns) for name in TURN_COLUMNS)), None)
    number = (pl.col(turn) if turn else pl.lit(None)).cast(pl.Float64, strict=False)
    rows = run.scan().filter(pl.col(GROUP).is_in(list(groups)))
    if LINE in columns:
        rows = rows.sort(LINE, nulls_last=True, maintain_order=True)
    return rows.select(GROUP, ID, turn=number).collect()


def _in_order(turns: pl.DataFrame) -> list[str]:
    ids: list[str] = turns[ID].to_list()
    if len({_DIGITS.sub("0", case) for case in ids}) == 1:
        ids.sort(key=in_number_order)
    if not turns["turn"].has_nulls():
        ids.sort(key=dict(zip(turns[ID], turns["turn"], strict=True)).__getitem__)
    return ids


def _texts(run: Run, ids: list[str]) -> _Texts:
    found: _Texts = {}
    for row in run.payloads(ids).iter_rows(named=True):
        # NaN in a payload is not JSON, so it is kept as a word.
        fields = {key: json.loads(row[key], parse_constant=str) for key in _TEXTS if row.get(key)}
        found.setdefault(row[ID], {})[row.get(REPLICATE)] = fields
    if ERROR in run.cases.columns:
        errored = run.scan().filter(pl.col(ID).is_in(ids), pl.col(ERROR).is_not_null())
        for row in errored.collect().iter_rows(named=True):
            found.setdefault(row[ID], {}).setdefault(row.get(REPLICATE), {})[ERROR] = row[ERROR]
    return found


def _try(texts: _Texts, case: str, replicate: str | None) -> dict[str, Any]:
    """That replicate's fields or, where none was chosen, the first one's."""
    tries = texts.get(case, {})
    return tries.get(replicate if replicate or not tries else min(tries, key=str), {})
