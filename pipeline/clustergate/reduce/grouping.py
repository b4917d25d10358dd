"""Labels as numbers, which are cheaper to group by."""

import numpy as np
import polars as pl

from clustergate.model.samples import Integers

# Polars ranks text slowly, and beyond this many labels pyarrow's hashing repays its import.
_WORTH_HASHING = 500_000


def number_labels(labels: pl.Series) -> tuple[Integers, pl.Series]:
    """Each label's position among the sorted distinct labels, and those labels. None is null."""
    # A cluster's cases mostly stand together, so only the first of each stretch is looked up.
    starts = np.ones(len(labels), bool)
    starts[1:] = (labels[1:] != labels[:-1]).to_numpy()
    firsts = np.flatnonzero(starts)
    names = labels.filter(pl.Series(starts))
    if labels.is_sorted():
        numbers = np.arange(len(names))
    elif len(names) < _WORTH_HASHING:
        numbers, names = names.rank("dense").cast(pl.Int64).to_numpy() - 1, names.unique().sort()
    else:
        encoded = names.to_arrow().dictionary_encode()
        names = pl.Series(encoded.dictionary)
        order = names.arg_sort()
        numbers, names = (
            np.argsort(order.to_numpy())[pl.Series(encoded.indices).to_numpy()],
            names.gather(order),
        )
    return np.repeat(numbers, np.append(firsts[1:], len(labels)) - firsts), names
