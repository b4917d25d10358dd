from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from clustergate.host.threads import set_threads
from clustergate.intervals.shuffling import Shuffles, SignFlips


def table_of(*runs):
    totals = np.array(runs, float).T
    return totals - totals.mean(axis=1, keepdims=True)


def random_table(seed, clusters, runs, continuous=True, loss=0.0):
    rng = np.random.default_rng(seed)
    totals = rng.normal(size=(runs, clusters)) * rng.lognormal(size=clusters)
    totals[0] -= loss
    return table_of(*(totals if continuous else totals > 0))


def weighted(table):
    table = table[np.ptp(table, axis=1) > 0]
    return table / np.mean(table**2, axis=1, keepdims=True) ** 0.25


@pytest.mark.parametrize(
    ("runs", "p"),
    [
        ([[0] * 6 + [3] * 30, [3] * 36], 1 / 64),
        ([[0] * 5 + [3] * 31, [3] * 36], 1 / 32),
        ([[0] * 2 + [3] * 34, *[[3] * 36] * 7], 1 / 64),
        ([[0, 1, 2, 4, 1, 5, 0, 2], [4, 3, 2, 3, 2, 9, 1, 3]], 10 / 256),
        ([[0, 0, 2, 1, 6], [3, 0, 2, 2, 6], [3, 4, 2, 2, 5], [3, 4, 0, 2, 6]], 82 / 1024),
        ([[3] * 36, [3] * 36], 1.0),
    ],
)
@pytest.mark.parametrize("unit", [1, 0.1, 1e-9, 7e12])
def test_reference_p_values_in_any_unit(runs, p, unit):
    assert Shuffles(table_of(*np.array(runs) * unit)).p_value() == (p, p, p, 0)


@given(st.lists(st.lists(st.integers(0, 3), min_size=3, max_size=3), min_size=1, max_size=6))
def test_enumeration_matches_listing_every_pick(totals):
    table = table_of(*np.array(totals).T)
    shuffles = Shuffles(table)
    sums = np.array([sum(picks) for picks in product(*weighted(table))])
    assert shuffles.p_value().value == pytest.approx(np.mean(sums <= sums[0] + 1e-9))
    plain = np.sort([sum(picks) for picks in product(*table)])
    assert shuffles.tail(0.1) == pytest.approx(plain[int(0.1 * len(plain))], abs=1e-9)
    assert shuffles.least_p == pytest.approx(3.0 ** -len(totals))


@pytest.mark.parametrize(("clusters", "runs"), [(11, 2), (5, 3), (60, 2), (45, 3), (40, 8)])
def test_p_values_match_scipys_permutation_test(clusters, runs):
    table = random_table(clusters, clusters, runs, loss=0.3)
    theirs = stats.permutation_test(
        list(weighted(table).T),
        lambda candidate, *_, axis: candidate.sum(axis),
        permutation_type="samples",
        alternative="less",
        rng=0,
    ).pvalue
    ours = Shuffles(table).p_value()
    assert ours.value == pytest.approx(
        theirs, abs=4 * np.sqrt(theirs / 5_000) * bool(ours.draws) + 1e-9
    )


@pytest.mark.parametrize(
    ("clusters", "runs", "continuous"), [(12_000, 2, True), (4_000, 7, True), (30_000, 4, False)]
)
def test_large_suites_follow_the_normal_law_whatever_the_order_or_threads(
    clusters, runs, continuous
):
    table = random_table(1, clusters, runs, continuous)
    shuffles, scaled = Shuffles(table), weighted(table)
    found = shuffles.p_value(), shuffles.tail(0.025)
    expected = stats.norm.cdf(scaled[:, 0].sum() / np.sqrt(scaled.var(axis=1).sum()))
    assert found[0].least < expected < found[0].most
    assert found[1] == pytest.approx(-1.96 * np.sqrt(table.var(axis=1).sum()), rel=0.05)
    reordered = np.random.default_rng(0).permutation(table)[:, [0, *range(runs - 1, 0, -1)]]
    try:
        for threads in (1, 3):
            set_threads(threads)
            again = Shuffles(reordered)
            assert (again.p_value(), again.tail(0.025)) == found
    finally:
        set_threads(None)


def test_more_is_drawn_only_while_noise_could_change_the_answer():
    shuffles = Shuffles(random_table(2, 50, 3, loss=0.3))
    first = shuffles.p_value()
    assert shuffles.p_value(first.value / 2) == first
    refined = shuffles.p_value(first.value)
    assert refined.draws > first.draws == 9_999
    assert first.least < refined.least < refined.most < first.most


@pytest.mark.parametrize("clusters", [12, 70])
def test_sign_flips_of_tenths_match_their_convolution(clusters):
    tenths = np.random.default_rng(3).integers(-15, 20, clusters)
    chances = np.ones(1)
    for step in np.abs(tenths):
        chances = (np.pad(chances, (0, 2 * step)) + np.pad(chances, (2 * step, 0))) / 2
    exact = chances[np.abs(np.arange(len(chances)) - len(chances) // 2) >= abs(tenths.sum())].sum()
    found = SignFlips(tenths / 10).p_value()
    assert found.least - 1e-9 <= exact <= found.most + 1e-9
    assert SignFlips(-tenths / 10).p_value() == found


@pytest.mark.parametrize(("wins", "losses"), [(0, 0), (5, 5), (60, 40), (700, 400)])
def test_sign_flips_of_wins_and_losses_are_the_sign_test(wins, losses):
    found = SignFlips(np.repeat([1.0, -1.0, 0.0], [wins, losses, 9])).p_value()
    exact = stats.binomtest(wins, wins + losses).pvalue if wins else 1.0
    assert found.least - 1e-9 <= exact <= found.most + 1e-9
    assert found.value == pytest.approx(exact, abs=1e-9)


def test_sign_flips_of_many_clusters_need_no_draws_far_from_the_level():
    flips = SignFlips(np.random.default_rng(0).normal(0.06, 1, 2_000))
    quick, drawn = flips.p_value(0.001), flips.p_value()
    assert (quick.draws, drawn.draws) == (0, 9_999)
    assert quick.value == pytest.approx(drawn.value, abs=0.015)
    assert flips.p_value(quick.value).draws
