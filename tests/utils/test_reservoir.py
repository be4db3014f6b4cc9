"""A uniform sample of a stream."""

import numpy as np
from scipy.stats import chisquare

from fastsda._utils.reservoir import Reservoir


def drawn(size, seed, n_items, step):
    reservoir = Reservoir(size, seed)
    for start in range(0, n_items, step):
        items = range(n_items)[start : start + step]
        reservoir.add_lazily(len(items), items.__getitem__)
    assert reservoir.n_seen == n_items
    return reservoir.sample().tolist()


def test_each_item_is_as_likely_anywhere_in_the_sample():
    samples = np.array([drawn(5, seed, 20, 7) for seed in range(1000)])
    assert all(len(set(sample)) == 5 for sample in samples)
    for place in samples.T:
        assert chisquare(np.bincount(place, minlength=20)).pvalue > 0.001


def test_the_batches_do_not_matter():
    assert drawn(10, 0, 500, 1) == drawn(10, 0, 500, 37) == drawn(10, 0, 500, 500)


def test_a_larger_sample_begins_with_a_smaller_one():
    assert drawn(30, 0, 500, 37)[:10] == drawn(10, 0, 500, 37)


def test_each_group_keeps_its_rows_with_the_lowest_keys():
    groups = np.random.default_rng(1).choice([0, 1, 3], 1000, p=[0.9, 0.097, 0.003])
    reservoir = Reservoir(8, 0)
    for rows in np.array_split(np.arange(1000), 30):
        reservoir.add(rows, groups[rows])
    order = np.argsort(np.random.default_rng(0).random(1000))
    expected = [order[groups[order] == group][:8].tolist() for group in range(4)]
    assert [rows.tolist() for rows in reservoir.by_group()] == expected
    assert reservoir.positions().tolist() == reservoir.sample().tolist()
