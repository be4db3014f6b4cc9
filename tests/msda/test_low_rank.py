"""Layers kept as factors: the approximate low-rank form and the exact dual form."""

import numpy as np
import pytest
import scipy.sparse as sp
from baselines import msda_numpy as oracle
from numpy.testing import assert_allclose, assert_array_equal
from support import ORACLE_TOLERANCE, bag_of_words, peak_bytes

from fastsda import MSDA


@pytest.mark.parametrize("n_pivots", [None, 40])
@pytest.mark.parametrize("density", [0.06, 0.5])
@pytest.mark.slow
def test_the_error_falls_to_nothing_as_the_rank_grows(device, density, n_pivots):
    X, settings = bag_of_words(400, 80, density=density), {"n_layers": 2, "n_pivots": n_pivots}
    exact = MSDA(**settings).fit_transform(X)
    errors = [
        np.linalg.norm(MSDA(rank=rank, random_state=0, device=device, **settings).fit_transform(X) - exact)
        / np.linalg.norm(exact)
        for rank in (2, 10, 40, 79, 80)
    ]
    assert errors == sorted(errors, reverse=True)
    assert errors[3] < 0.02
    assert errors[4] < 1e-5


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, ORACLE_TOLERANCE), (np.float64, 1e-8)])
@pytest.mark.parametrize("noise", [0.005, 0.1, 0.7, 0.99])
@pytest.mark.parametrize("n_distinct", [1, 2, 10])
@pytest.mark.slow
def test_a_rank_above_that_of_the_data_is_exact(device, n_distinct, noise, dtype, tolerance):
    X = bag_of_words(n_distinct, density=0.3)[np.arange(200) % n_distinct]
    model = MSDA(noise=noise, rank=20, dtype=dtype, random_state=0, device=device)
    assert_allclose(model.fit_transform(X), np.hstack(oracle.fit_transform(X, noise, 3)), atol=tolerance)


@pytest.mark.parametrize(("scale", "offset"), [(0, 0), (1e-3, 0), (1e4, 0), (1, 30), (1, 1e4)])
def test_scale_and_offset_do_not_upset_float32(scale, offset):
    X = bag_of_words(counts=True).toarray() * scale + offset
    single, double = (
        MSDA(rank=10, dtype=dtype, random_state=0).fit_transform(X) for dtype in (np.float32, np.float64)
    )
    assert_allclose(single, double, atol=2e-4)


def test_columns_of_very_different_scales_do_not_upset_float32():
    X = bag_of_words(density=0.3).toarray() * np.logspace(-2, 2, 60)
    single, double = (
        MSDA(rank=10, dtype=dtype, random_state=0).fit_transform(X) for dtype in (np.float32, np.float64)
    )
    assert_allclose(single, double, atol=2e-4)


@pytest.mark.parametrize(
    ("n_rows", "settings", "rank"),
    [(200, {"rank": 7}, 7), (200, {"rank": 7, "n_pivots": 30}, 7), (12, {}, 12), (12, {"rank": 20}, 12)],
)
def test_the_factors_multiply_out_to_the_weights_that_are_applied(n_rows, settings, rank):
    X = bag_of_words(n_rows)
    model = MSDA(n_layers=2, output_layers=[2], **settings).fit(X)
    hidden = X.toarray()
    for weights, bias in zip(model.coefs_, model.intercepts_, strict=True):
        assert weights.left.shape[1] == rank
        assert weights.nbytes < np.asarray(weights).nbytes
        assert weights.shape == np.asarray(weights).shape
        hidden = np.tanh(hidden @ weights + bias)
    assert_allclose(model.transform(X), hidden, atol=1e-5)


def test_a_seed_repeats_its_result():
    first, again, other = (
        MSDA(rank=5, random_state=seed).fit_transform(bag_of_words()) for seed in (0, 0, 1)
    )
    assert_array_equal(first, again)
    assert not np.allclose(first, other)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, ORACLE_TOLERANCE), (np.float64, 1e-8)])
@pytest.mark.parametrize("noise", [0.01, 0.7, 0.99])
@pytest.mark.slow
def test_the_dual_form_is_exact_on_new_rows_too(device, small_blocks, noise, dtype, tolerance):
    X = bag_of_words(60, 160, counts=True).astype(np.float64)
    model = MSDA(noise=noise, dtype=dtype, output_layers=[3], device=device).fit(X[:40])
    assert [weights.left.shape for weights in model.coefs_] == [(160, 40)] * 3
    hidden = X
    for _ in range(3):
        weights, bias = oracle.fit_layer(hidden[:40], noise)
        hidden = np.tanh(hidden @ weights + bias)
    assert_allclose(model.transform(X), hidden, atol=tolerance)


@pytest.mark.parametrize(("n_rows", "rank", "n_pivots"), [(100, 8, None), (1500, 8, 500), (10, None, None)])
def test_a_large_vocabulary_never_forms_a_square_matrix(n_rows, rank, n_pivots):
    rng, width = np.random.default_rng(0), 100_000
    cells = np.arange(n_rows).repeat(50), (width * rng.random(50 * n_rows) ** 3).astype(int)
    X = sp.csr_array((np.ones(50 * n_rows), cells), (n_rows, width))
    model = MSDA(n_layers=2, rank=rank, n_pivots=n_pivots, random_state=0)
    assert peak_bytes(model.fit, X) < 150e6  # a square one would take 40 GB, and one by the pivots 200 MB
    features = model.transform(X[:5])
    assert features.shape == (5, 2 * (n_pivots or width))
    assert np.isfinite(features).all()
    assert features.std(axis=0).max() > 0.01
