"""The ranking evaluators: a system's lists of documents, in the form that `ranking` scores."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from clustergate.model.config import RankedList
from clustergate.score.ranking import rank_scores

_KEYS = {"query": pl.Int64, "document": pl.String}


def relevance_grades(label: Any) -> dict[str, float] | None:
    """Each labelled document's grade. A list names the relevant documents."""
    if isinstance(label, dict):
        grades = label
    else:
        grades = dict.fromkeys(map(_document, label if isinstance(label, list) else [label]), 1)
    if None in grades or not all(isinstance(grade, int | float) for grade in grades.values()):
        raise ValueError('a list of document ids, or grades such as {"d1": 2, "d2": 0}')
    return {document: float(grade) for document, grade in grades.items()} or None


def ranking(
    evaluator: RankedList, answers: Sequence[Any], labels: Sequence[Mapping[str, float] | None]
) -> pl.Series:
    """An answer that is no list scores 0, and a repeated document counts only at its first rank."""
    ranked = [
        (query, _document(item), rank)
        for query, answer in enumerate(answers)
        if isinstance(answer, list)
        for rank, item in enumerate(answer[: evaluator.k], start=1)
    ]
    graded = [
        (query, *pair) for query, grades in enumerate(labels) for pair in (grades or {}).items()
    ]
    scores = rank_scores(
        pl.DataFrame(ranked, _KEYS | {"rank": pl.Int64}, orient="row").unique(
            list(_KEYS), keep="first"
        ),
        pl.DataFrame(graded, _KEYS | {"grade": pl.Float64}, orient="row"),
        [evaluator.model_copy(update={"criterion": "score"})],
    )
    return pl.zeros(len(answers), eager=True).scatter(scores["query"], scores["score"])


def _document(item: Any) -> str | None:
    """A document is named by its id, or by an object that has one."""
    name = item.get("id") if isinstance(item, dict) else item
    return str(name) if isinstance(name, str | int) else None
