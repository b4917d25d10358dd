"""Populations of real clusters, read from public evaluation results."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from clustergate.analysis.sources import load_run
from clustergate.model.cases import Run
from clustergate.model.options import Keywords, Options
from clustergate.validation.populations import Population


class _Results(NamedTuple):
    file: str
    options: Keywords


def _mtbench(model: str) -> _Results:
    where = {"model": model}
    options = Keywords(id=["question_id", "turn"], group="question_id", where=where)
    return _Results("mtbench/gpt-4_single.jsonl", options)


def _cast(run: str) -> _Results:
    options = Keywords(qrels="trec-cast/trec-cast-qrels-docs.2021.qrel", group_pattern=r"^(\d+)_")
    return _Results(f"trec-cast/org_manual_{run}.run", options)


_THYROIDS = _Results(
    "thyroids/thyroids_long.csv", Keywords(id=["patient", "gland"], group="patient")
)
_TAU = "taubench/gpt-4o-airline.json"
_TAU_REPLICATED = _Results(_TAU, Keywords(id="task_id"))
_TAU_GROUPED = _Results(_TAU, Keywords(id=["task_id", "trial"], group="task_id"))
_SCORE = {"source": "score", "type": "mean", "range": (1, 10)}
_MEDIAN = {"source": "score", "type": "quantile", "quantile": 0.5}
_NDCG = {"source": "ndcg_at_3", "type": "mean", "range": (0, 1)}
_CHAT, _PLAIN = _mtbench("llama2_chat_7b"), _mtbench("llama2_7b")

# Each population's metric, its results, and a baseline's.
_SOURCES: dict[str, tuple[Mapping[str, Any], *tuple[_Results, ...]]] = {
    "tau-bench reward, by task": ({"source": "reward"}, _TAU_GROUPED),
    "tau-bench pass^2": ({"source": "reward", "type": "pass_all_k", "k": 2}, _TAU_REPLICATED),
    "MT-Bench score": (_SCORE, _CHAT),
    "MT-Bench score, paired": (_SCORE, _CHAT, _PLAIN),
    "MT-Bench score, no range": ({"source": "score"}, _PLAIN),
    "MT-Bench score, no range, paired": ({"source": "score"}, _CHAT, _PLAIN),
    "MT-Bench median": (_MEDIAN, _CHAT),
    "MT-Bench median, paired": (_MEDIAN, _CHAT, _PLAIN),
    "TREC CAsT nDCG@3": (_NDCG, _cast("bm25")),
    "TREC CAsT nDCG@3, paired": (_NDCG, _cast("ance_bert"), _cast("bm25")),
    "thyroids": ({"source": "pet"}, _THYROIDS),
    "thyroids, paired": ({"source": "pet", "baseline_source": "spect"}, _THYROIDS, _THYROIDS),
}


def public_populations() -> list[Population]:
    return [Population(name=name, sizes="real", metric=s[0]) for name, s in _SOURCES.items()]


def public_runs(population: Population, folder: Path) -> list[Run]:
    runs = []
    for file, keywords in _SOURCES[population.name][1:]:
        options = keywords.copy()
        if qrels := options.get("qrels"):
            options["qrels"] = folder / qrels
        # One file may hold both systems, which its options tell apart.
        runs.append(replace(load_run(folder / file, Options.parse(**options)), identity=None))
    return runs
