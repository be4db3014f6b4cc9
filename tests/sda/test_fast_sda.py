"""SDA(precision="fast") learns what the full precision does."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import bag_of_words

from fastsda import SDA
from fastsda._kernels import machine

X = bag_of_words(650, 430, density=0.03)


def fitted(precision, **options):
    settings = {"hidden_layer_sizes": (270, 70), "max_epochs": 3, "batch_size": 50, "random_state": 0}
    return SDA(precision=precision, **settings | options).fit(X)


@pytest.mark.parametrize(
    "options", [{}, {"batch_size": 300}, {"n_sampled": 100}, {"n_pivots": 200, "block_size": 250}], ids=str
)
def test_the_loss_and_the_weights_follow_the_full_ones(options, instruction_set):
    fast, full = fitted("fast", **options), fitted("full", **options)
    np.testing.assert_allclose(fast.loss_curves_, full.loss_curves_, rtol=0.01)
    start = fitted("full", **options | {"learning_rate": 1e-12, "max_epochs": 1})
    for name in ("coefs_", "_decoders"):
        for ours, theirs, first in zip(*(getattr(model, name) for model in (fast, full, start)), strict=True):
            assert ours.dtype == np.float32
            error = np.linalg.norm(ours - theirs) / np.linalg.norm(theirs - first)
            assert (0 < error < 0.15) if machine.has_fast_bytes() else error == 0


def test_the_threads_do_not_matter():
    one, three = (fitted("fast", n_threads=n, max_epochs=1).transform(X) for n in (1, 3))
    assert_array_equal(one, three)


def test_small_batches_stay_in_floats():
    fast, full = (fitted(precision, batch_size=16, max_epochs=1).coefs_[1] for precision in ("fast", "full"))
    assert_array_equal(fast, full)


def test_divergence_still_shows():
    with pytest.raises(ValueError, match="diverged"):
        fitted("fast", learning_rate=1e6)


def test_an_unknown_precision_is_explained():
    with pytest.raises(ValueError, match="precision must be"):
        fitted("half")
