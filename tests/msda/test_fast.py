"""MSDA(precision="fast"): near the full result, and the same however and wherever it is computed."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.preprocessing import normalize
from support import bag_of_words, peak_bytes, row_blocks

from fastsda import MSDA, load, save
from fastsda._kernels import machine

X = bag_of_words(700, 300)
UNSEEN = bag_of_words(40, 300, density=0.4, counts=True, seed=1)

FORMS = {
    "exact": {},
    "pivots": {"n_pivots": 260, "block_size": 170},
    "low rank": {"rank": 24},
    "low rank with pivots": {"rank": 24, "n_pivots": 260},
    "exact above low rank": {"rank": 280, "n_pivots": 260},
}


@pytest.fixture(autouse=True)
def _on_any_processor(monkeypatch):
    monkeypatch.setattr("fastsda._msda.estimator.has_fast_bytes", lambda backend: backend.xp is np)


@pytest.fixture
def several_blocks(monkeypatch):
    monkeypatch.setattr("fastsda._rows.base.BLOCK_CELLS", 50_000)
    monkeypatch.setattr("fastsda._rows.stream.BLOCK_CELLS", 50_000)


@pytest.fixture(params=FORMS)
def model(request):
    return MSDA(precision="fast", random_state=0, **FORMS[request.param])


def drift(found, expected):
    """As a share of the features' own deviation."""
    return np.sqrt(np.mean((found - expected) ** 2) / expected.var(axis=0).mean())


@pytest.mark.parametrize(
    "rows",
    [X, normalize(X) / 100, X.toarray() - 0.5, sp.hstack([X[:, 2:], np.tile([0, 1], (700, 1))])],
    ids=["binary", "tiny", "signed and dense", "constant columns"],
)
def test_it_is_near_the_full_result(model, rows):
    full = clone(model).set_params(precision="full").fit_transform(rows)
    assert 0 < drift(model.fit_transform(rows), full) < 0.08
    assert model.precisions_ == ["int8" if model.rank else "float32", "int8", "int8"]
    assert {weights.dtype for weights in model.coefs_} == {np.dtype(np.float32)}


@pytest.mark.parametrize("n_distinct", [0, 1, 5])
@pytest.mark.slow
def test_a_few_rows_may_repeat(model, n_distinct):
    rows = X[np.arange(700) % n_distinct] if n_distinct else X * 0
    full = clone(model).set_params(precision="full").fit_transform(rows)
    np.testing.assert_allclose(model.fit_transform(rows), full, atol=0.1)


@pytest.mark.usefixtures("several_blocks")
@pytest.mark.slow
def test_every_route_gives_the_same_bits(model, monkeypatch):
    expected = clone(model).fit_transform(X)
    assert_array_equal(model.fit(X).transform(X), expected)
    width = len(model.intercepts_[0])
    assert_array_equal(clone(model).set_params(output_layers=[-1]).fit_transform(X), expected[:, -width:])
    monkeypatch.setattr("fastsda._backends.cpu.backend.CpuBackend.scratch_bytes", lambda self: 0)
    assert_array_equal(model.fit(X).transform(X), expected)


@pytest.mark.slow
def test_the_threads_do_not_matter(model):
    one, *others = (model.set_params(n_threads=n).fit_transform(X) for n in (1, 2, 3))
    for other in others:
        assert_array_equal(other, one)


@pytest.mark.slow
def test_a_row_gets_the_same_bits_in_any_batch_and_on_any_processor(model, instruction_set, tmp_path):
    save(model.fit(X), tmp_path / "model.fsda")
    rows = sp.vstack([UNSEEN, X], format="csr")
    expected = model.transform(rows)
    machine.use_instruction_set(machine.instruction_sets()[0])
    for copy in (load(tmp_path / "model.fsda"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.transform(rows[:50].toarray()), expected[:50])
        assert_array_equal(copy.transform(rows[[45]]), expected[[45]])


@pytest.mark.parametrize("kind", ["msda-fast", "msda-fast-rank"])
def test_a_model_from_another_machine_gives_the_same_bits(kind, instruction_set):
    path = Path(__file__).parents[1] / "models" / f"format2-{kind}.fsda"
    saved = json.loads(path.with_suffix(".json").read_text())
    assert load(path).transform(saved["X"]).tolist() == saved["outputs"]["transform"]


@pytest.mark.usefixtures("several_blocks")
@pytest.mark.parametrize("source", ["stream", "dask"])
@pytest.mark.slow
def test_rows_may_come_in_blocks_of_unlike_ranges(model, source):
    rows = X[np.argsort(X.sum(axis=1))]
    blocks = row_blocks(rows, 99)
    if source == "dask":
        blocks = pytest.importorskip("dask.array").from_array(rows.toarray(), chunks=(99, -1))
    full = clone(model).set_params(precision="full").fit_transform(rows)
    found = np.asarray(model.fit_transform(blocks))
    assert 0 < drift(found, full) < 0.08
    assert_array_equal(found, model.transform(rows))


@pytest.mark.parametrize(
    ("rows", "options"),
    [(X, {"noise": 0.95}), (X, {"noise": 0.001}), (X, {"n_layers": 1}), (X[:400], {}), (X[:, :200], {})],
    ids=["much noise", "little noise", "one sparse layer", "few rows", "few columns"],
)
def test_floats_are_kept_where_bytes_are_unsafe_or_no_faster(rows, options):
    model = MSDA(precision="fast", **options)
    assert_array_equal(model.fit_transform(rows), MSDA(**options).fit_transform(rows))
    assert set(model.precisions_) == {"float32"}


def test_floats_are_kept_without_the_instructions(monkeypatch, instruction_set):
    monkeypatch.undo()
    expected = "int8" if instruction_set not in ("baseline", "neon") else "float32"
    assert MSDA(precision="fast", n_layers=2).fit(X).precisions_[1] == expected


def test_a_wide_ranging_first_layer_is_in_float64():
    model = MSDA(precision="fast", n_layers=2)
    assert_array_equal(model.fit_transform(X * 1000), model.transform(X * 1000))
    assert model.precisions_ == ["float64", "int8"]


def test_rows_far_beyond_those_of_the_fit_stay_finite(model):
    features = model.fit(X).transform(UNSEEN * 1e9)
    assert 0.9 < np.abs(features).max() <= 1


def test_the_fit_decides_the_arithmetic():
    model = MSDA(precision="fast").fit(X)
    expected = model.transform(UNSEEN)
    assert_array_equal(model.set_params(precision="full").transform(UNSEEN), expected)
    assert_array_equal(model.set_params(device="cuda").transform(UNSEEN), expected)
    assert model.set_params(device="cpu").fit(X).precisions_ == ["float32"] * 3


def test_transform_leaves_the_model_as_it_was_and_sees_new_weights():
    model = MSDA(precision="fast", n_layers=2).fit(X)
    before, features = pickle.dumps(model), model.transform(UNSEEN)
    assert pickle.dumps(model) == before
    model.intercepts_[1] = model.intercepts_[1] + 1
    assert (model.transform(UNSEEN)[:, 300:] > features[:, 300:]).all()


def test_it_holds_less_memory():
    rows = bag_of_words(6000, 300)
    fast, full = (peak_bytes(MSDA(precision=p, n_layers=4).fit, rows) for p in ("fast", "full"))
    assert fast < full


def test_float64_is_refused():
    with pytest.raises(ValueError, match="cannot give dtype=float64"):
        MSDA(precision="fast", dtype=np.float64).fit(X)
