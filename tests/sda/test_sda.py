"""SDA's behaviour, on every backend."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from support import bag_of_words, row_blocks

from fastsda import SDA


@pytest.fixture
def X():
    return bag_of_words(300, 50, density=0.15)


def small(**parameters):
    defaults = {
        "hidden_layer_sizes": (24, 16),
        "max_epochs": 4,
        "batch_size": 32,
        "noise": 0.3,
        "random_state": 0,
    }
    return SDA(**defaults | parameters)


@pytest.mark.parametrize(
    "form", [{}, {"n_sampled": 25}, {"n_pivots": 20, "block_size": 25}, {"n_pivots": 20, "n_sampled": 12}]
)
def test_every_layer_learns(device, X, form):
    model = small(hidden_layer_sizes=(24, 16, 8), max_epochs=12, device=device, **form).fit(X)
    assert model.n_iter_ == 12
    assert [coef.shape for coef in model.coefs_] == [(50, 24), (24, 16), (16, 8)]
    assert all(type(array) is np.ndarray for array in model.coefs_ + model.intercepts_)
    for curve in model.loss_curves_:
        assert len(curve) == 12
        assert np.mean(curve[-3:]) < np.mean(curve[:3])


def test_output_is_the_rectified_layers_at_any_depth(device, X):
    model = small(device=device)
    features = model.fit_transform(X)
    first = np.maximum(X @ model.coefs_[0] + model.intercepts_[0], 0)
    second = np.maximum(first @ model.coefs_[1] + model.intercepts_[1], 0)
    assert_allclose(features, np.hstack([first, second]), atol=1e-5)

    model.set_params(output_layers=[-1, 0], sparse_output=True)
    assert isinstance(model.transform(X), sp.csr_array)
    assert_allclose(model.transform(X).toarray(), np.hstack([second, X.toarray()]), atol=1e-5)
    assert list(model.get_feature_names_out()[[0, 16]]) == ["sda2_0", "x0"]


def test_a_seed_repeats_its_result_whatever_the_thread_count():
    X, settings = (
        bag_of_words(200, 300),
        {"hidden_layer_sizes": (600, 300), "max_epochs": 2, "n_sampled": 100},
    )
    one, three = small(n_threads=1, **settings).fit(X), small(n_threads=3, **settings).fit(X)
    assert_array_equal(one.coefs_[0], three.coefs_[0])
    assert_array_equal(one.coefs_[1], three.coefs_[1])
    assert one.loss_curves_ == three.loss_curves_
    assert not np.allclose(one.coefs_[0], small(random_state=1, **settings).fit(X).coefs_[0])


@pytest.mark.parametrize("form", [{}, {"n_sampled": 25}, {"n_pivots": 20, "block_size": 25}])
def test_cuda_draws_the_same_noise_as_the_cpu(cuda, X, form):
    ours, expected = (small(max_epochs=1, device=device, **form).fit(X) for device in (cuda, "cpu"))
    assert_allclose(ours.loss_curves_, expected.loss_curves_, rtol=1e-5)
    for name in ("coefs_", "intercepts_", "_decoders", "_output_biases"):
        for array, reference in zip(getattr(ours, name), getattr(expected, name), strict=True):
            assert_allclose(array, reference, rtol=0, atol=1e-5)


def test_partial_fit_carries_on_where_fit_stopped(device, X):
    whole = small(hidden_layer_sizes=(24,), device=device).fit(X)
    resumed = (
        small(hidden_layer_sizes=(24,), max_epochs=2, device=device).fit(X).partial_fit(X).partial_fit(X)
    )
    assert_allclose(resumed.coefs_[0], whole.coefs_[0], atol=1e-5)
    assert resumed.n_iter_ == 4
    assert_allclose(resumed.loss_curves_, whole.loss_curves_, rtol=1e-5)


def test_partial_fit_learns_from_pieces(device, X):
    model = small(device=device)
    for piece in row_blocks(X, 100) * 8:
        model.partial_fit(piece)
    assert np.mean(model.loss_curves_[0][-3:]) < np.mean(model.loss_curves_[0][:3])
    with pytest.raises(ValueError, match="hidden_layer_sizes has changed"):
        model.set_params(hidden_layer_sizes=(3,)).partial_fit(X)


def test_settings_for_each_layer(X):
    model = small(learning_rate=["auto", 0.003], gaussian_std=[0.1]).fit(X)
    assert model.learning_rates_ == [small().fit(X).learning_rates_[0], 0.003]
    same = small(learning_rate=["auto", 0.003], gaussian_std=[9, 0.1]).fit(X)
    assert_array_equal(model.coefs_[1], same.coefs_[1])


def test_weights_without_a_gradient_only_decay(device, X):
    X = sp.hstack([X, np.zeros((300, 1))], format="csr")
    settings = {"hidden_layer_sizes": (24,), "learning_rate": 0.1, "batch_size": 30, "device": device}
    free, decayed = (small(weight_decay=decay, **settings).fit(X).coefs_[0][-1] for decay in (0, 0.2))
    assert_allclose(decayed, free * np.exp(-0.1 * 0.2 * 40), rtol=1e-5)


def test_the_automatic_decay_follows_the_variance(X):
    X = X * 0.25
    decay = 1.5 * 0.7 * X.toarray().var(axis=0).mean()
    assert_allclose(small().fit_transform(X), small(weight_decay=decay).fit_transform(X), atol=1e-4)


def test_a_rare_term_gets_a_longer_step(device):
    X = (np.random.default_rng(0).random((200, 30)) < np.geomspace(0.02, 0.9, 30)).astype(np.float32)
    model = small(hidden_layer_sizes=(8,), noise=0, activation_l1=0, weight_decay=0, device=device)
    model.set_params(learning_rate=0.05, batch_size=200).fit(X)
    encoder, decoder, code = model.coefs_[0], model._decoders[0], model.transform(X)
    gradient = X.T @ ((expit(code @ decoder.T + model._output_biases[0]) - X) @ decoder * (code > 0)) / 200
    speedups = np.clip(3 * X.mean() / X.mean(axis=0), 1, 100)
    assert speedups.min() == 1 < 10 < speedups.max()
    assert_allclose(model.partial_fit(X).coefs_[0], encoder - 0.05 * speedups[:, None] * gradient, atol=1e-5)


@pytest.mark.parametrize(("form", "share_seen"), [({}, 0.7), ({"n_pivots": 20, "block_size": 25}, 0.35)])
def test_the_fitted_bias_makes_up_for_what_training_hides(X, form, share_seen):
    model = small(hidden_layer_sizes=(24,), activation_l1=0, weight_decay=0, **form).fit(X)
    empty = np.zeros((1, 50))
    outputs = share_seen * model.transform(empty) @ model._decoders[0].T + model._output_biases[0]
    loss = model.set_params(learning_rate=1e-12).partial_fit(empty).loss_curves_[0][-1]
    assert loss == pytest.approx(np.logaddexp(0, outputs).sum(), rel=1e-5)


def test_the_penalty_makes_the_code_sparser(X):
    free, penalised = (small(activation_l1=l1, output_layers=[1]).fit_transform(X) for l1 in (0, 0.3))
    assert np.count_nonzero(penalised) < 0.7 * np.count_nonzero(free)


@pytest.mark.parametrize(("rates", "layer"), [(300.0, 1), (1e30, 1), (["auto", 300.0], 2)])
def test_divergence_is_reported_and_loses_nothing(device, X, rates, layer):
    model = small(device=device).fit(X)
    before = model.transform(X)
    with pytest.raises(FloatingPointError, match=f"diverged in layer {layer}.*Set learning_rate lower"):
        model.set_params(learning_rate=rates).partial_fit(X)
    assert_array_equal(model.transform(X), before)
    assert model.n_iter_ == len(model.loss_curves_[0]) == 4


@pytest.mark.parametrize("scale", [2, -1])
@pytest.mark.parametrize("method", ["fit", "transform"])
def test_values_outside_the_unit_interval_say_how_to_binarise(X, scale, method):
    with pytest.raises(ValueError, match=r"Binarise it with `X > 0`"):
        getattr(small().fit(X), method)(X * scale)


@pytest.mark.parametrize("form", [{}, {"n_sampled": 2}, {"n_pivots": 2, "block_size": 2}])
@pytest.mark.parametrize("rows", [np.zeros((5, 4)), np.ones((5, 4)), np.ones((1, 1)), np.eye(3, 40)])
def test_degenerate_input_gives_finite_features(device, rows, form):
    features = small(device=device, **form).fit_transform(rows)
    assert features.shape == (len(rows), 40)
    assert np.isfinite(features).all()
