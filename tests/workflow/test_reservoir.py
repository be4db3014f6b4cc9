"""A uniform sample of a stream."""

import numpy as np
from scipy.stats import chisquare

from fastsda._workflow.reservoir import Reservoir


def drawn(size, seed, n_items, step):
    reservoir = Reservoir(size, seed)
    for start in range(0, n_items, step):
        items = range(n_items)[start : start + step]
        reservoir.add(len(items), items.__getitem__)
    assert reservoir.n_seen == n_items
    return reservoir.items()


def test_each_item_is_as_likely_anywhere_in_the_sample():
    samples = np.array([drawn(5, seed, 20, 7) for seed in range(1000)])
    assert all(len(set(sample)) == 5 for sample in samples)
    for place in samples.T:
        assert chisquare(np.bincount(place, minlength=20)).pvalue > 0.001


def test_the_batches_do_not_matter():
    assert drawn(10, 0, 500, 1) == drawn(10, 0, 500, 37) == drawn(10, 0, 500, 500)
