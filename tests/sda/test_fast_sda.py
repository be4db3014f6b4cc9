"""SDA(precision="fast") learns what the full precision does."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import bag_of_words

from fastsda import SDA
from fastsda._backends import Weights, aligned_copy, get_backend
from fastsda._kernels import machine

X = bag_of_words(650, 430, density=0.03)


def fitted(precision, **options):
    settings = {"hidden_layer_sizes": (270,), "max_epochs": 3, "batch_size": 50, "random_state": 0}
    return SDA(precision=precision, **settings | options).fit(X)


@pytest.mark.parametrize(
    "options", [{}, {"batch_size": 300}, {"n_sampled": 100}, {"n_pivots": 200, "block_size": 250}], ids=str
)
def test_the_loss_follows_the_full_one(options):
    fast, full = (fitted(precision, **options).loss_curves_[0] for precision in ("fast", "full"))
    np.testing.assert_allclose(fast, full, rtol=1e-3)
    assert (fast != full) == machine.has_fast_bytes()


def one_step(fast, kind, n_rows):
    """Its loss, and how it changed each array of weights."""
    rng = np.random.default_rng(0)
    shapes = (430, 270), (270,), (430, 270), (430,)
    before = [rng.normal(0, 0.05, shape).astype(np.float32) for shape in shapes]
    before[3] -= 3
    weights, backend = Weights(*map(aligned_copy, before)), get_backend("cpu", 2, fast=fast)
    if kind == "gaussian":
        trainer = backend.gaussian_trainer(weights, std=0.1, batch_size=300, l1=0)
        rows = rng.normal(size=(n_rows, 430)).astype(np.float32), None
    else:
        inclusion = np.full(430, 0.6, np.float32) if kind == "sampled" else None
        trainer = backend.masked_trainer(weights, noise=0.5, inclusion=inclusion, batch_size=300, l1=0)
        rows = X[:n_rows], X[:n_rows]
    loss = trainer.train(*rows, np.arange(n_rows), 0, 0.1)
    return loss, [after - first for after, first in zip(weights, before, strict=True)]


@pytest.mark.parametrize("n_rows", [1, 43, 300])
@pytest.mark.parametrize("kind", ["masked", "sampled", "gaussian"])
def test_a_step_is_near_the_full_one(kind, n_rows, instruction_set):
    (loss, changes), (full_loss, full_changes) = (one_step(fast, kind, n_rows) for fast in (True, False))
    assert loss == pytest.approx(full_loss, rel=2e-3)
    for change, expected in zip(changes, full_changes, strict=True):
        assert np.linalg.norm(change - expected) < 0.06 * np.linalg.norm(expected)


def test_the_threads_do_not_matter():
    sizes = (270, 300, 40)
    one, three = (fitted("fast", n_threads=n, max_epochs=1, hidden_layer_sizes=sizes) for n in (1, 3))
    assert_array_equal(one.coefs_[-1], three.coefs_[-1])


def test_small_batches_stay_in_floats():
    fast, full = (fitted(precision, batch_size=16, max_epochs=1).coefs_[0] for precision in ("fast", "full"))
    assert_array_equal(fast, full)


def test_divergence_still_shows():
    with pytest.raises(FloatingPointError, match="diverged"):
        fitted("fast", learning_rate=1e6)
