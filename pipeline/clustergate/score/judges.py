"""What goes to a user's scoring function, and what its answers mean."""

from collections.abc import Iterable

import polars as pl

from clustergate.model.cases import ERROR
from clustergate.model.values import to_scores


def judge_arguments(payloads: pl.DataFrame, names: Iterable[str]) -> pl.Series:
    """Each row's named payloads as one JSON object."""
    members = (pl.lit(f'"{name}":') + pl.col(name).fill_null("null") for name in names)
    return payloads.select("{" + pl.concat_str(members, separator=",") + "}").to_series()


def read_verdicts(calls: pl.DataFrame) -> tuple[pl.Series, pl.Series]:
    """The scores in a judge's `output`, and why each call that has none has none."""
    returned = calls["output"]
    scores = to_scores(returned.str.strip_chars('"')).values
    refusal = "returned " + returned.str.slice(0, 60) + ", which is not a score"
    errors = calls[ERROR].fill_null(refusal.set(scores.is_not_null(), None))
    are_booleans = returned.filter(scores.is_not_null()).is_in(["true", "false"]).all()
    return scores.cast(pl.Boolean) if are_booleans else scores, errors
