"""The teacher's threshold moves to between the target's two classes, and only if it shows two."""

import numpy as np
import pytest

from fastsda._pretrained.valley import shift_to_valley


def hills(centres, sizes, width=2.0):
    return np.random.default_rng(0).normal(np.repeat(centres, sizes), width)[:, None]


@pytest.mark.parametrize("sizes", [(1000, 1000), (300, 1700), (1700, 300)])
def test_the_threshold_goes_midway_whatever_the_shares(sizes):
    assert shift_to_valley(hills([-5.5, 2.5], sizes)) == pytest.approx([1.5], abs=0.2)


@pytest.mark.parametrize(
    "logits",
    [
        pytest.param(hills([3], [2000]), id="one class"),
        pytest.param(hills([-1, 3], [1000, 1000]), id="blurred"),
        pytest.param(hills([1, 5], [1000, 1000], width=0.5), id="two kinds of one class"),
        pytest.param(hills([-5.5, 2.5], [50, 50]), id="few rows"),
        pytest.param(np.zeros((500, 1)), id="constant"),
        pytest.param(np.tile(hills([-5.5, 2.5], [500, 500]), 3), id="three classes"),
    ],
)
def test_otherwise_it_stays(logits):
    assert shift_to_valley(logits).tolist() == [0] * logits.shape[1]
