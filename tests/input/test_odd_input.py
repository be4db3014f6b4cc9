"""Every spelling of a matrix gives one result, and an unusable matrix or setting gets a clear error."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from support import FORMS, bag_of_words, peak_bytes, small_sda

from fastsda import MSDA, SDA


def with_int64_indices(X):
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


def unsorted(X):
    order = np.lexsort((-X.indices, np.repeat(np.arange(X.shape[0]), np.diff(X.indptr))))
    return sp.csr_array((X.data[order], X.indices[order], X.indptr), X.shape)


def in_halves(X):
    return sp.csr_array((np.repeat(X.data / 2, 2), np.repeat(X.indices, 2), 2 * X.indptr), X.shape)


def with_stored_zeros(X):
    full = sp.csr_array(np.ones(X.shape))
    full.data[:] = X.toarray().ravel()
    return full


def with_strided_buffers(X):
    X.data, X.indices = np.repeat(X.data, 2)[::2], np.repeat(X.indices, 2)[::2]
    return X


def read_only(X):
    for array in [X.data, X.indices, X.indptr] if sp.issparse(X) else [X]:
        array.flags.writeable = False
    return X


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


SPELLINGS = {
    **{name: getattr(sp, name) for name in ("csr_matrix", "csc_matrix", "coo_matrix", "csc_array")},
    **{name: getattr(sp, name) for name in ("coo_array", "lil_array", "dok_array")},
    "bsr_array": lambda X: X.tobsr((2, 3)),
    "int64 indices": with_int64_indices,
    "unsorted": unsorted,
    "duplicates": in_halves,
    "duplicates by column": lambda X: in_halves(X).tocsc(),
    "duplicates in coo": lambda X: in_halves(X).tocoo(),
    "duplicate booleans": lambda X: sp.csr_array(
        (np.ones(2 * X.nnz, bool), X.indices.repeat(2), 2 * X.indptr), X.shape
    ),
    "stored zeros": with_stored_zeros,
    "strided buffers": with_strided_buffers,
    "read-only": read_only,
    "read-only and unsorted": lambda X: read_only(unsorted(X)),
    **{
        f"sparse {kind}": lambda X, kind=kind: X.astype(kind)
        for kind in ("bool", "uint8", "int64", "float64")
    },
    **{
        f"dense {kind}": lambda X, kind=kind: X.toarray().astype(kind)
        for kind in ("bool", "uint8", "int64", "float16", "float32", "float64", ">f4", "object")
    },
    "dense and read-only": lambda X: read_only(X.toarray()),
    "Fortran order": lambda X: X.toarray(order="F"),
    "reversed strides": lambda X: X.toarray()[::-1, ::-1].copy()[::-1, ::-1],
    "unaligned": lambda X: unaligned(X.toarray()),
    "numpy.matrix": lambda X: X.toarray().view(np.matrix),
    "masked array": lambda X: np.ma.masked_invalid(X.toarray()),
    "lists": lambda X: X.toarray().tolist(),
    "list of rows": lambda X: list(X.toarray()),
    "pandas": lambda X: pd.DataFrame(X.toarray()),
    "sparse pandas": lambda X: pd.DataFrame(X.toarray()).astype(pd.SparseDtype("float32", 0)),
    "polars": lambda X: pl.DataFrame(X.toarray(), orient="row"),
}


def contents(X):
    if sp.issparse(X) and X.format != "dok":
        return pickle.dumps(
            [getattr(X, name, None) for name in ("data", "indices", "indptr", "coords", "rows")]
        )
    return pickle.dumps(X.toarray() if sp.issparse(X) else np.asarray(X))


@pytest.mark.parametrize("density", [0.06, 0.5])
@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.slow
def test_every_spelling_gives_the_same_result_and_is_left_alone(spelling, density):
    X = bag_of_words(60, 30, density=density)
    given = SPELLINGS[spelling](X.copy())
    before = contents(given)
    for form in FORMS.values():
        model = clone(form).set_params(output_layers=[0, 1, 2])
        expected = model.fit_transform(X)
        assert_allclose(model.fit_transform(given), expected, atol=1e-4)
        assert_allclose(model.transform(given), expected, atol=1e-4)
    assert contents(given) == before


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_small_integers_do_not_overflow(layout):
    X = bag_of_words() * 200
    twice = sp.csr_array((X.data.repeat(2).astype(np.uint8), X.indices.repeat(2), 2 * X.indptr), X.shape)
    assert_array_equal(MSDA().fit_transform(twice.asformat(layout)), MSDA().fit_transform(2 * X))


@pytest.mark.parametrize("n_rows", [1, 5, 30, 200])
@pytest.mark.parametrize("density", [0.04, 0.5])
def test_degenerate_rows_and_columns_in_every_form(each_form, n_rows, density):
    X = bag_of_words(n_rows, density=density).toarray()
    X[:, 1], X[:, 2], X[:, 3] = 0, 1, X[:, 4]
    X[1::7] = 0
    features = each_form.fit_transform(X)
    assert np.isfinite(features).all()
    assert_allclose(each_form.transform(sp.csr_array(X)), features, atol=1e-5)
    assert_allclose(each_form.transform(X[-1:]), features[-1:], atol=1e-5)


def spoiled(value, kind=np.asarray):
    X = bag_of_words().toarray().astype(np.float64)
    X[-1, -1] = value
    return kind(X)


def tampered(layout, name, position, value):
    X = bag_of_words().asformat(layout)
    getattr(X, name)[position] = value
    return X


BAD_INPUT = {
    "NaN": (lambda: spoiled(np.nan), "contains NaN"),
    "sparse NaN": (lambda: spoiled(np.nan, sp.csr_array), "contains NaN"),
    "None": (lambda: [[None] * 60], "contains NaN"),
    "missing in pandas": (lambda: pd.DataFrame(spoiled(np.nan)).astype("Float64"), "contains NaN"),
    "infinity": (lambda: spoiled(-np.inf), "contains infinity"),
    "sparse infinity": (lambda: spoiled(np.inf, sp.coo_array), "contains infinity"),
    "huge": (lambda: spoiled(1e20), "Scale or binarise"),
    "masked": (lambda: spoiled(np.nan, np.ma.masked_invalid), "masked entries"),
    "complex": (lambda: bag_of_words().toarray() * 1j, "Complex"),
    "sparse complex": (lambda: bag_of_words() * 1j, "real numbers"),
    "dates": (lambda: np.zeros((3, 60), "datetime64[s]"), "must hold numbers"),
    "texts": (lambda: ["good", "bad"], "Vectorise it first"),
    "texts in a series": (lambda: pd.Series(["good", "bad"]), "Vectorise it first"),
    "one dimension": (lambda: np.ones(60), "Reshape"),
    "one sparse dimension": (lambda: sp.coo_array(np.ones(60)), "two dimensions"),
    "three dimensions": (lambda: np.ones((2, 60, 2)), "dim 3"),
    "no rows": (lambda: np.ones((0, 60)), "0 sample"),
    "no sparse rows": (lambda: sp.csr_array((0, 60)), "0 sample"),
    "no columns": (lambda: sp.csr_array((5, 0)), "0 feature"),
    "too many columns": (lambda: sp.csr_array((5, 2**31)), "Drop the unused"),
    "index too high": (lambda: tampered("csr", "indices", -1, 60), "out of range"),
    "negative index": (lambda: tampered("csr", "indices", 0, -1), "out of range"),
    "csc index": (lambda: tampered("csc", "indices", 5, 10**9), "out of range"),
    "bsr index": (lambda: tampered("bsr", "indices", 5, 10**9), "out of range"),
    "coo index": (lambda: tampered("coo", "row", 5, 200), "out of range"),
    "lil index": (lambda: tampered("lil", "rows", 0, [99] * bag_of_words()[[0]].nnz), "out of range"),
    "falling starts": (lambda: tampered("csr", "indptr", 5, 10**6), "malformed"),
    "starts past the end": (lambda: tampered("csr", "indptr", -1, 10**6), "malformed"),
}


@pytest.mark.parametrize("case", BAD_INPUT)
def test_bad_input_is_named(transformer, case):
    make, message = BAD_INPUT[case]
    with pytest.raises(ValueError, match=message):
        transformer.fit(make())
    with pytest.raises(ValueError, match=message):
        transformer.fit(bag_of_words()).transform(make())


@pytest.mark.parametrize("width", [59, 61])
def test_a_wrong_width_is_refused(transformer, width):
    with pytest.raises(ValueError, match=f"X has {width} features, but M?SDA is expecting 60"):
        transformer.fit(bag_of_words()).transform(bag_of_words(5, width))


IMPOSSIBLE = {
    "noise": [-0.1, 1, np.nan, "0.5", None, True],
    "alpha": [-1, np.inf],
    "n_layers": [0, 2.0, None],
    "n_pivots": [0, 0.5],
    "block_size": [0, None],
    "combine": ["max", None, ["mean"]],
    "rank": [0, 1.5, "auto"],
    "dtype": [np.float16, int, None, "nonsense", ">f4"],
    "output_layers": [[], [9], [-9], [1, 1], [1.0], 1, "1"],
    "device": ["gpu", 0, "cuda:x"],
    "n_threads": [0, -2, 1.5],
    "random_state": [-1, "seed", 0.5],
    "hidden_layer_sizes": [(), 5, (0,), (4.5,), None],
    "gaussian_std": [-1, np.nan, [0.1] * 3],
    "activation_l1": [-1, np.inf],
    "weight_decay": [-1, np.nan, "none"],
    "learning_rate": [0, "fast", np.nan, [0.1] * 3],
    "batch_size": [0, "auto"],
    "max_epochs": [0, 1.5],
    "n_sampled": [0, 0.1],
    "sparse_output": ["yes", None],
    "precision": ["half", 8, None],
    "recipe": ["glorot", None],
}


def test_impossible_parameters_are_named(transformer):
    X = bag_of_words()
    for name in transformer.get_params().keys() - {"verbose"}:
        for value in IMPOSSIBLE[name]:
            with pytest.raises(ValueError, match=f"{name}.* must .*; got"):
                clone(transformer).set_params(**{name: value}).fit(X)


def test_numpy_scalars_are_as_good_as_python_ones(each_form):
    X, parameters = bag_of_words(300, 300), each_form.get_params()
    narrow = {
        name: np.int8(value) for name, value in parameters.items() if type(value) is int and value < 128
    }
    narrow |= {"noise": np.float32(0.5), "n_threads": np.int8(2), "output_layers": np.int8([1, 2])}
    expected = clone(each_form).set_params(noise=0.5, output_layers=[1, 2]).fit_transform(X)
    assert_allclose(each_form.set_params(**narrow).fit_transform(X), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("model", "shape", "cure"),
    [
        (MSDA(n_pivots=None), (300_000, 10**6), "the weights.*lower n_pivots"),
        (MSDA(block_size=10**6, n_pivots=10), (1000, 10**6), "one block's equations.*lower block_size"),
        (MSDA(rank=10**6, block_size=10**6, n_pivots=10), (1000, 10**6), "equations.*lower block_size"),
        (MSDA(rank=10**5), (10**6, 10**6), "the weights.*lower rank"),
        (MSDA(n_pivots=None, rank=2), (10**6, 10**5), "the output.*fewer output_layers"),
        (SDA(hidden_layer_sizes=(10**6,)), (10, 10**5), "the weights.*lower hidden_layer_sizes"),
        (SDA(batch_size=10**6, output_layers=[0]), (10**6, 9), "a batch.*lower batch_size"),
    ],
)
def test_a_fit_too_large_for_memory_is_refused_before_it_starts(monkeypatch, model, shape, cure):
    monkeypatch.setattr("fastsda._utils.memory.available_memory", lambda: 16 * 10**9)

    def refused():
        with pytest.raises(MemoryError, match=f"needs about [0-9,.]+ GB.*{cure}"):
            model.fit_transform(sp.eye_array(*shape, format="csr"))

    assert peak_bytes(refused) < 200e6


def test_an_output_too_large_for_memory_is_refused():
    model = small_sda(hidden_layer_sizes=(10**6,), max_epochs=1, batch_size=1).fit([[1.0]])
    with pytest.raises(MemoryError, match="transform fewer rows at a time"):
        model.transform(sp.csr_array((10**7, 1)))
