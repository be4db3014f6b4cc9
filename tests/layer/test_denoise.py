"""`denoise`, on both transformers and every kind of input."""

import joblib
import numpy as np
import pytest
from models.make import FOLDER, MATRIX
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.exceptions import NotFittedError
from support import bag_of_words, row_blocks, small_sda

from fastsda import MSDA, SDA, load, save
from fastsda._input.matrix import as_dense

X = bag_of_words()
RELEASED = sorted([*FOLDER.glob("format?-*sda*.fsda"), *FOLDER.glob("pickles/0.1.0-sda*.joblib")])


@pytest.mark.parametrize("form", [{}, {"n_pivots": 20, "block_size": 25}, {"rank": 8}, {"dtype": np.float64}])
@pytest.mark.parametrize("n_rows", [200, 10], ids=["primal", "dual"])
def test_an_msda_gives_its_first_layer_before_tanh(device, form, n_rows):
    model = MSDA(n_layers=2, output_layers=[2], device=device, **form).fit(X[:n_rows])
    rebuilt = model.denoise(X)
    assert rebuilt.dtype == form.get("dtype", np.float32)
    assert_allclose(rebuilt, X @ np.asarray(model.coefs_[0]) + model.intercepts_[0], atol=1e-4)
    assert_allclose(np.tanh(rebuilt), model.set_params(output_layers=[1]).transform(X), atol=1e-5)


@pytest.mark.parametrize(
    ("settings", "share_seen"),
    [({"recipe": "paper"}, 1), ({}, 0.7), ({"n_pivots": 20, "block_size": 30}, 0.35)],
)
def test_an_sda_decodes_its_first_layer_at_the_scale_of_training(device, settings, share_seen):
    model = small_sda(noise=0.3, output_layers=[1], device=device, **settings).fit(X)
    expected = expit(share_seen * model.transform(X) @ model._decoders[0].T + model._output_biases[0])
    model.set_params(noise=0.9, recipe="tuned", output_layers=[2], sparse_output=True)  # none of these counts
    assert model.denoise(X).dtype == np.float32
    assert_allclose(model.denoise(X), expected, rtol=1e-5)


@pytest.mark.parametrize(
    "model", [MSDA(), small_sda(max_epochs=40), small_sda(max_epochs=40, recipe="paper")], ids=repr
)
def test_hidden_terms_come_back(model):
    topics = np.kron(np.eye(3), np.ones(6))
    rng = np.random.default_rng(0)
    rows = topics[rng.integers(3, size=300)] * (rng.random((300, 18)) < 0.7)
    rebuilt = model.fit(rows).denoise(topics * np.tile([1, 1, 1, 0, 0, 0], 3))
    assert rebuilt[topics == 1].min() > rebuilt[topics == 0].max()


def test_every_kind_of_input_gives_the_same(each_form):
    expected = each_form.fit(X).denoise(X)
    assert expected.shape == (200, 60 if each_form.pivots_ is None else 20)
    for rows in (X.toarray(), X.tocsc(), row_blocks(X, 33)):
        assert_allclose(each_form.denoise(rows), expected, atol=1e-5)


@pytest.mark.parametrize("chunks", [X.toarray(), X], ids=["dense", "sparse"])
def test_a_dask_array_gives_a_lazy_result(each_form, chunks):
    da = pytest.importorskip("dask.array")
    lazy = each_form.fit(X).denoise(da.from_array(chunks, chunks=(70, -1), asarray=False))
    assert isinstance(lazy, da.Array)
    assert_allclose(lazy.compute(), each_form.denoise(X), atol=1e-5)


def test_a_saved_model_gives_the_same(each_form, tmp_path):
    save(each_form.fit(X).set_params(noise=0.1), tmp_path / "model.fsda")
    assert_array_equal(load(tmp_path / "model.fsda").denoise(X), each_form.denoise(X))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("file", RELEASED, ids=lambda file: file.name)
def test_a_released_model_can_denoise(file):
    model = load(file) if file.suffix == ".fsda" else joblib.load(file)
    rows = MATRIX[:4]
    code = as_dense(model.set_params(output_layers=[1]).transform(rows))
    if type(model) is SDA:
        assert model.recipe == "tuned"
        seen = code * (1 - model.noise) / len(model.blocks_ or [None])
        assert_allclose(
            model.denoise(rows), expit(seen @ model._decoders[0].T + model._output_biases[0]), 1e-5
        )
    else:
        is_rounded = model.precisions_[0] == "int8"  # which `denoise` is not
        assert_allclose(np.tanh(model.denoise(rows)), code, atol=1e-2 if is_rounded else 1e-5)


def test_bad_input_is_refused(each_form):
    with pytest.raises(NotFittedError):
        each_form.denoise(X)
    with pytest.raises(ValueError, match="expecting 60 features"):
        each_form.fit(X).denoise(X[:, :59])
    with pytest.raises(ValueError, match="NaN"):
        each_form.denoise(np.full((1, 60), np.nan))


def test_an_sda_refuses_counts():
    with pytest.raises(ValueError, match="Binarise it"):
        small_sda().fit(X).denoise(2 * X)
