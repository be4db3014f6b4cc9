"""SDA's behaviour, on every backend."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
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
def test_every_backend_draws_the_same_noise(device, X, form):
    expected = small(max_epochs=1, **form).fit_transform(X)
    assert_allclose(small(max_epochs=1, device=device, **form).fit_transform(X), expected, atol=1e-3)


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
