"""What is claimed of groups and periods, on probabilities whose truth is known."""

import numpy as np
import pytest
from scipy.special import expit

from fastsda._report.comparison import Comparison, Sums


def dealt(sizes, shares, seed, *, copies=1.0, unfamiliar=0.0):
    """A calibrated model's probabilities for groups of these sizes and true shares."""
    rng = np.random.default_rng(seed)
    sizes = np.array(sizes, float)
    groups = np.repeat(np.arange(len(sizes)), sizes.astype(int))
    chances = np.broadcast_to(shares, len(sizes))[groups]
    signal = np.where(rng.random(len(groups)) < chances, 1, -1) + rng.standard_normal(len(groups))
    probabilities = expit(2 * signal + np.log(chances.mean() / (1 - chances.mean())))
    sums = np.bincount(groups, probabilities)
    return Comparison(probabilities), Sums(sizes, sums, sums, sizes * copies, sizes * unfamiliar)


@pytest.mark.parametrize("share", [0.03, 0.3])
@pytest.mark.parametrize("sizes", [[30, 900], [60] * 30, [1, 1, 2, 3, 40] * 60], ids=len)
def test_random_groups_and_periods_seldom_differ(sizes, share):
    trials = [dealt(sizes, share, seed) for seed in range(30)]
    assert sum(comparison.verdicts(sums, 0.05).any() for comparison, sums in trials) <= 3
    assert sum(len(comparison.stretches(sums, 0.05)) > 1 for comparison, sums in trials) <= 3


def test_one_bad_group_among_a_hundred_is_found():
    for seed in range(5):
        comparison, sums = dealt([100] * 100, [0.6] + [0.25] * 99, seed)
        assert comparison.verdicts(sums, 0.05)[0] == 1


@pytest.mark.parametrize("doubt", [{"copies": np.r_[60, [1] * 19]}, {"unfamiliar": np.r_[1, [0] * 19]}])
def test_a_group_of_copies_or_of_unknown_words_is_no_finding(doubt):
    comparison, sums = dealt([100] * 20, [0.7] + [0.25] * 19, 0, **doubt)
    assert not comparison.verdicts(sums, 0.05).any()


def test_a_trifle_among_many_rows_is_no_finding():
    comparison, sums = dealt([200_000] * 2, [0.3, 0.32], 0)
    assert not comparison.verdicts(sums, 0.05).any()


@pytest.mark.parametrize(
    ("shares", "starts"),
    [([0.9] + [0.27] * 20 + [0.15] * 2, [0, 21]), ([0.2] * 9 + [0.45] + [0.2] * 13, [0, 9, 10])],
)
def test_a_change_is_found_where_it_is_and_a_thin_period_is_none(shares, starts):
    comparison, sums = dealt([3] + [1000] * 22, shares, 1)
    assert [stretch.start for stretch in comparison.stretches(sums, 0.05)] == starts


def test_a_model_that_tells_nothing_finds_nothing():
    sizes = np.full(3, 50.0)
    sums, comparison = Sums(sizes, sizes / 4, sizes / 4, sizes, 0 * sizes), Comparison(np.full(150, 0.25))
    assert not comparison.verdicts(sums, 0.05).any()
    assert comparison.stretches(sums, 0.05) == [(0, 3, 0.25)]
