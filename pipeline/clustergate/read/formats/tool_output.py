"""What the readers of other tools' output share."""

from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from clustergate.model.errors import InputError
from clustergate.model.names import fold
from clustergate.read.table import GROUP_NAMES, ID_NAMES, REPLICATE_NAMES, RESERVED

_TAKEN = frozenset((*RESERVED, *ID_NAMES, *GROUP_NAMES, *REPLICATE_NAMES, "criterion", "metadata"))


def score_name(name: str, own_columns: tuple[str, ...]) -> str:
    """A score's column. A scorer may be called `error`, or anything else that we use."""
    return f"scores.{name}" if fold(name) in _TAKEN or fold(name) in own_columns else name


def without_empty(frame: pl.DataFrame, optional: tuple[str, ...]) -> pl.DataFrame:
    """Leave out the optional columns that this version of the tool did not write."""
    return frame.drop(c.name for c in frame if c.name in optional and c.null_count() == len(c))


@contextmanager
def laid_out_by(tool: str, origin: str) -> Iterator[None]:
    """Refuse a file that began like a tool's output but has another shape further in."""
    try:
        yield
    except (KeyError, IndexError, TypeError, AttributeError) as error:
        raise InputError(
            f"{origin}: not laid out as {tool} writes it ({type(error).__name__}: {error}). "
            "Write it again with that tool, or save the results as a plain table."
        ) from error
