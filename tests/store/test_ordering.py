import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clustergate.model import ordering

_TEXT = st.text("ab\u00e9", max_size=3)


@given(st.lists(st.tuples(st.none() | _TEXT, _TEXT), min_size=16, max_size=60))
def test_sorting_in_ranges_gives_the_order_of_a_plain_sort(rows):
    keys = pl.DataFrame(rows, {"group": pl.String, "id": pl.String}, orient="row")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ordering, "_ROWS_SORTED_AT_ONCE", 8)
        patch.setattr(ordering, "_SAMPLES_PER_PART", 2)
        order = ordering.sorted_order(keys)
    assert keys[order].rows() == sorted(rows, key=lambda row: (row[0] is not None, row))
