import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from clustergate_kernels.exponential_sum import log_chance_positive


def chance(slopes, counts=None):
    slopes = np.array(slopes, float)
    counts = np.ones(len(slopes)) if counts is None else np.array(counts, float)
    return math.exp(log_chance_positive(slopes, counts))


@pytest.mark.parametrize("cases", [1, 2, 5, 36, 1_000, 10**7])
@pytest.mark.parametrize("level", [0.25, 0.025, 1e-6])
def test_two_slopes_give_the_beta_distribution(cases, level):
    for passes in {1, max(cases // 2, 1), cases}:
        x = special.betaincinv(passes, cases - passes + 1, level)
        assert chance([x - 1, x], [passes, cases - passes + 1]) == pytest.approx(level, rel=1e-5)


@given(st.lists(st.integers(-(10**9), 10**9).filter(bool), min_size=1, max_size=12, unique=True))
def test_distinct_slopes_match_partial_fractions_in_exact_arithmetic(slopes):
    exact = sum(
        math.prod(Fraction(b, b - other) for other in slopes if other != b) for b in slopes if b > 0
    )
    assert chance(slopes) == pytest.approx(float(exact), rel=1e-4, abs=0)


def test_many_single_terms_match_the_same_terms_counted():
    # Single terms share logarithms through a running product, which must stay on one branch.
    slopes, counts = np.array([-1.0, 0.93, 40.0]), np.array([3_000, 3_000, 1])
    assert chance(np.repeat(slopes, counts)) == pytest.approx(chance(slopes, counts), rel=1e-7)
    assert chance([-1] * 500 + [0.9] * 500) == pytest.approx(stats.f.sf(1 / 0.9, 1000, 1000), 1e-5)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_scale_does_not_matter(scale):
    assert chance([-3 * scale, scale, 0]) == pytest.approx(0.25, rel=1e-5)
