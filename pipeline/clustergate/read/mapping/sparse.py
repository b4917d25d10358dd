"""Many columns that are nearly empty, in little more memory than their values.

What lies under a null does not matter. So columns with no case in common can be views of one
array, a layer, and differ only in the bits that mark their nulls.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

# As many as the bits of a word, which holds the layers that a case has a value in.
_OPEN_LAYERS = 64


class Spreader:
    """Moves the rows of each part, such as a criterion, to the positions of their cases."""

    def __init__(self, parts: Sequence[pl.Series], case_of_row: pl.Series, cases: int) -> None:
        rows, self._height = [part.to_numpy() for part in parts], cases
        positions = case_of_row.to_numpy()
        self._cases = [positions[part] for part in rows]
        self._layers = list(_layers(self._cases, cases))
        sources = np.zeros((max(self._layers, default=0) + 1, cases), np.uint32)
        for layer, part, places in zip(self._layers, rows, self._cases, strict=True):
            sources[layer, places] = part
        self._sources = sources
        self._arrays: dict[tuple[str, int], pl.Series] = {}

    def spread(self, column: pl.Series, part: int) -> pl.Series:
        """A value for each case: that of its row in the part, or null."""
        key = (column.name, self._layers[part])
        if key not in self._arrays:
            self._arrays[key] = column.gather(self._sources[key[1]])
        present = np.zeros(self._height, bool)
        present[self._cases[part]] = True
        return self._arrays[key].zip_with(pl.Series(present), column.clear(1))


def _layers(parts: Sequence[np.ndarray], cases: int) -> Iterator[int]:
    """For each part, the first open layer in which none of its cases has a value yet."""
    taken, first = np.zeros(cases, np.uint64), 0
    for places in parts:
        busy = int(np.bitwise_or.reduce(taken[places]))
        if busy == 2**_OPEN_LAYERS - 1:
            taken, first, busy = np.zeros_like(taken), first + _OPEN_LAYERS, 0
        free = ~busy & (busy + 1)
        taken[places] |= np.uint64(free)
        yield first + free.bit_length() - 1
