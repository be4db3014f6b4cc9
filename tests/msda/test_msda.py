"""MSDA against the float64 oracle, on every backend."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from baselines import msda_numpy as oracle
from numpy.testing import assert_allclose, assert_array_equal
from support import ORACLE_TOLERANCE, bag_of_words

from fastsda import MSDA
from fastsda._layer import Layer

TOLERANCES = [(np.float32, ORACLE_TOLERANCE), (np.float64, 1e-8)]


def assert_matches_oracle(X, tolerance=ORACLE_TOLERANCE, **parameters):
    model = MSDA(**parameters)
    expected = np.hstack(oracle.fit_transform(X, model.noise, model.n_layers, model.alpha))
    for features in (model.fit_transform(X), model.transform(X), model.fit(X).transform(X)):
        assert features.flags.c_contiguous
        assert features.dtype == model.dtype
        assert_allclose(features, expected, rtol=0, atol=tolerance)
    return model


@pytest.mark.parametrize(("dtype", "tolerance"), TOLERANCES)
@pytest.mark.parametrize("noise", [0.01, 0.5, 0.9, 0.99])
@pytest.mark.parametrize("density", [0.06, 0.5])
def test_layers_match_the_oracle(device, small_blocks, density, noise, dtype, tolerance):
    X = bag_of_words(density=density, counts=True)
    assert_matches_oracle(X, tolerance, noise=noise, dtype=dtype, device=device)


def test_each_instruction_set_matches_the_oracle(instruction_set):
    assert_matches_oracle(bag_of_words(500, 211))


def test_weights_match_the_oracle_with_a_large_alpha(device):
    X = bag_of_words()
    model = MSDA(noise=0.6, n_layers=1, alpha=3.0, device=device).fit(X)
    weights, bias = oracle.fit_layer(X.astype(np.float64), 0.6, 3.0)
    assert type(model.coefs_[0]) is type(model.intercepts_[0]) is np.ndarray
    assert_allclose(model.coefs_[0], weights, atol=1e-5)
    assert_allclose(model.intercepts_[0], bias, atol=1e-5)
    assert model.pivots_ is model.blocks_ is None


@pytest.mark.parametrize(("dtype", "tolerance"), TOLERANCES)
@pytest.mark.parametrize(
    ("shape", "density", "n_pivots", "block_size"),
    [
        pytest.param((200, 90), 0.06, 20, 40, id="scatter kernel"),
        pytest.param((120, 600), 0.01, 200, 250, id="two sparse products"),
        pytest.param((200, 90), 0.6, 20, 40, id="dense"),
        pytest.param((20, 300), 0.06, 100, 70, id="dual"),
        pytest.param((200, 90), 0.06, 1, 500, id="one block and one pivot"),
    ],
)
def test_pivot_form_matches_the_oracle(
    device, small_blocks, shape, density, n_pivots, block_size, dtype, tolerance
):
    X = bag_of_words(*shape, density=density)
    model = MSDA(n_layers=2, n_pivots=n_pivots, block_size=block_size, dtype=dtype, device=device)
    features = model.fit_transform(X)
    first = oracle.fit_transform_blocked(X, model.noise, model.pivots_, model.blocks_)
    assert_allclose(
        features, np.hstack([first, *oracle.fit_transform(first, model.noise, 1)]), atol=tolerance
    )

    counts = X.sum(axis=0)
    assert counts[model.pivots_].min() >= np.delete(counts, model.pivots_).max()
    assert_array_equal(np.sort(np.concatenate(model.blocks_)), np.arange(shape[1]))
    assert max(map(len, model.blocks_)) <= block_size
    assert model.coefs_[0].shape == (shape[1], n_pivots)


@pytest.mark.parametrize("n_rows", [10, 200])
def test_sum_is_the_mean_times_the_number_of_blocks(device, n_rows):
    X, settings = (
        bag_of_words(n_rows, 120),
        {"n_layers": 1, "n_pivots": 50, "block_size": 40, "device": device},
    )
    mean, total = MSDA(**settings).fit(X), MSDA(combine="sum", **settings).fit(X)
    assert_allclose(np.asarray(total.coefs_[0]), 3 * np.asarray(mean.coefs_[0]), atol=1e-5)
    assert_allclose(total.intercepts_[0], 3 * mean.intercepts_[0], atol=1e-5)


@pytest.mark.parametrize("density", [0.06, 0.5])
@pytest.mark.slow
def test_degenerate_rows_and_columns(device, density):
    X = bag_of_words(density=density).toarray()
    X[:, 1], X[:, 2], X[:, 3] = 0, 1, X[:, 4]
    X[[0, 50, -1]] *= np.arange(60) == 2
    assert_matches_oracle(X, device=device)
    X[[0, 50, -1]] = 0
    assert_matches_oracle(X, device=device)


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (2, 3), (40, 60), (10, 200)])
def test_small_and_wide_shapes(device, shape):
    assert_matches_oracle(bag_of_words(*shape, density=0.4), device=device)


def test_all_zero_input(device):
    assert_matches_oracle(sp.csr_array((30, 8)), device=device)


@pytest.mark.parametrize("scale", [1e-3, 30, 1e4, -1e4])
def test_values_far_from_one(device, scale):
    assert_matches_oracle(bag_of_words(counts=True) * scale, device=device)


def test_no_noise_rebuilds_the_input(device):
    X = bag_of_words(density=0.3)
    assert_allclose(
        MSDA(noise=0, n_layers=1, device=device).fit_transform(X), np.tanh(X.toarray()), atol=ORACLE_TOLERANCE
    )


@pytest.mark.parametrize("settings", [{"alpha": 0}, {"alpha": 0, "noise": 0}, {"alpha": 0, "rank": 3}])
def test_singular_equations_name_the_cure(device, settings):
    X = np.hstack([bag_of_words().toarray(), np.zeros((200, 1))])
    with pytest.raises(np.linalg.LinAlgError, match="Raise noise or alpha"):
        MSDA(device=device, **settings).fit(X)


@pytest.mark.parametrize("chosen", [[0], [-1], [2], [0, 1, 2, 3], [3, 0, 1], (-2, -4)])
def test_output_layers_before_or_after_the_fit(device, small_blocks, chosen):
    X = bag_of_words()
    layers = [X.toarray(), *oracle.fit_transform(X, 0.7, 3)]
    expected = np.hstack([layers[depth] for depth in chosen])
    settings = {"noise": 0.7, "n_layers": 3, "device": device}
    assert_allclose(MSDA(output_layers=chosen, **settings).fit_transform(X), expected, atol=ORACLE_TOLERANCE)
    model = MSDA(**settings).fit(X).set_params(output_layers=chosen)
    assert_allclose(model.transform(X), expected, atol=ORACLE_TOLERANCE)
    assert len(model.get_feature_names_out()) == expected.shape[1]


@pytest.mark.parametrize(
    ("method", "chosen", "n_outputs"),
    [("fit", None, 3), ("fit_transform", None, 4), ("fit_transform", [-1], 4)],
)
def test_no_output_is_computed_twice_or_needlessly(monkeypatch, method, chosen, n_outputs):
    heights, apply = [], Layer.apply

    def counting(self, backend, block, out=None):
        heights.append(block.shape[0])
        return apply(self, backend, block, out)

    monkeypatch.setattr(Layer, "apply", counting)
    getattr(MSDA(n_layers=4, output_layers=chosen), method)(bag_of_words(200))
    assert heights.count(200) == n_outputs


def test_a_fitted_model_pickles_and_moves_to_the_cpu(device):
    X = bag_of_words()
    model = MSDA(device=device).fit(X)
    moved = pickle.loads(pickle.dumps(model)).set_params(device="cpu")
    assert_allclose(moved.transform(X), model.transform(X), atol=1e-5)


def test_thread_count_does_not_change_the_result():
    X = bag_of_words(900, 400)
    assert_allclose(MSDA(n_threads=1).fit_transform(X), MSDA(n_threads=3).fit_transform(X), atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("noise", [0.01, 0.7, 0.9, 0.99])
@pytest.mark.parametrize("binary", [True, False])
def test_real_reviews_match_the_oracle(real_data, noise, binary):
    X = real_data("amazon4", domains=["books"], binary=binary)["books"].X_test[:, :600]
    features = MSDA(noise=noise, n_layers=5).fit_transform(X)
    assert_allclose(features, np.hstack(oracle.fit_transform(X, noise, 5)), rtol=0, atol=ORACLE_TOLERANCE)
