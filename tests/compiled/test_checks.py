"""The kernels read memory unchecked, so their doors must refuse whatever does not fit."""

import pickle
from dataclasses import is_dataclass

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from sklearn.base import clone
from support import FORMS, bag_of_words, untouched_zeros

from fastsda import MSDA
from fastsda._backends import Weights, get_backend
from fastsda._kernels import dense


def ones(*shape, dtype=np.float32):
    return np.ones(shape, dtype)


def rows(*shape):
    return sp.csr_array(ones(*shape))


def train_masked(backend, inputs, targets, row_ids, inclusion, **weights):
    inclusion, row_ids = backend.get(inclusion), backend.get(row_ids)
    trainer = backend.masked_trainer(Weights(**weights), noise=0.5, inclusion=inclusion, batch_size=2, l1=0)
    trainer.train(inputs, targets, row_ids, 0, 0.01)


def train_gaussian(backend, below, row_ids, **weights):
    trainer = backend.gaussian_trainer(Weights(**weights), std=0.1, batch_size=2, l1=0)
    trainer.train(below, None, backend.get(row_ids), 0, 0.01)


def autoencoder(n_inputs, n_outputs):
    weights = Weights(ones(n_inputs, 10), ones(10), ones(n_outputs, 10), ones(n_outputs))
    return {**weights._asdict(), "row_ids": np.arange(4)}


def method(name):
    return lambda backend, **arguments: getattr(backend, name)(**arguments)


def operations():
    """Each operation, with arguments that fit."""
    b_and_out, vectors = (
        {"b": ones(6, 8), "out": ones(4, 8)},
        dict.fromkeys(["scale", "gain", "bias"], ones(8)),
    )
    pair = {"left": ones(2, 4, dtype=float), "right": ones(2, 8, dtype=float)}
    return {
        "dense product": (method("product"), {"a": ones(4, 6), **b_and_out, "x": ones(4, 8), **vectors}),
        "sparse product": (method("product"), {"a": rows(4, 6), **b_and_out, "bias": ones(8)}),
        "dense sum": (method("add_product"), {"a": ones(4, 6), **b_and_out}),
        "sparse sum": (method("add_product"), {"a": rows(4, 6), **b_and_out}),
        "scatter": (method("add_scatter"), {"out": ones(4, 8), "a": rows(6, 4), "b": rows(6, 8), **pair}),
        "column sums": (
            method("add_column_sums"),
            {"sums": np.ones(6), "squares": np.ones(6), "a": ones(1, 6)},
        ),
        "gram": (method("add_gram"), {"out": ones(6, 6), "a": ones(1, 6)}),
        "masked": (
            train_masked,
            {"inputs": rows(4, 6), "targets": rows(4, 8), "inclusion": ones(8), **autoencoder(6, 8)},
        ),
        "gaussian": (train_gaussian, {"below": ones(4, 6), **autoencoder(6, 6)}),
    }


def run(device, function, arguments):
    backend = get_backend(device, 1)
    with backend.active():
        function(backend, **{name: backend.put(a, a.dtype) for name, a in arguments.items()})


def halves(array):
    for axis, length in enumerate(array.shape):
        if length > 1:
            yield array[(*[slice(None)] * axis, slice(length // 2))].copy()


@pytest.mark.parametrize("operation", operations())
def test_any_argument_cut_in_half_is_refused(device, operation):
    function, arguments = operations()[operation]
    run(device, function, arguments)
    for name, argument in arguments.items():
        for half in halves(argument):
            with pytest.raises(ValueError, match=r"The shape of .* is \(.*fit it again"):
                run(device, function, arguments | {name: half})


@pytest.mark.parametrize(
    ("part", "position", "value"),
    [("indices", -1, 8), ("indices", 0, -1), ("indptr", 0, -1), ("indptr", 1, 1000), ("indptr", -1, 1000)],
)
@pytest.mark.parametrize(
    ("operation", "name"),
    [("sparse product", "a"), ("scatter", "b"), ("masked", "inputs"), ("masked", "targets")],
)
def test_an_index_out_of_range_is_refused(device, operation, name, part, position, value):
    function, arguments = operations()[operation]
    getattr(arguments[name], part)[position] = value
    with pytest.raises(ValueError, match="indices that point outside it"):
        run(device, function, arguments)


@pytest.mark.parametrize("a", [ones(4, 6), rows(4, 6)], ids=["dense", "sparse"])
def test_an_output_with_scattered_rows_is_refused(device, a):
    backend = get_backend(device, 1)
    with backend.active():
        a, b, out = (backend.put(array, np.float32) for array in (a, ones(6, 8), ones(8, 4)))
        with pytest.raises(ValueError, match="rows of the output must be contiguous"):
            backend.product(a, b, out.T)


def test_x_needs_its_gain(device):
    with pytest.raises(ValueError, match="together"):
        run(device, method("product"), {"a": ones(4, 6), "b": ones(6, 8), "x": ones(4, 8)})


@pytest.mark.parametrize("n_rows", [1, 4])
def test_a_product_over_no_columns_is_its_bias(device, n_rows):
    backend, bias = get_backend(device, 1), np.arange(8, dtype=np.float32)
    with backend.active():
        a, b, out = (backend.put(x, np.float32) for x in (ones(n_rows, 0), ones(0, 8), ones(n_rows, 8)))
        backend.product(a, b, out, bias=backend.put(bias, np.float32))
        assert_array_equal(backend.get(out), [bias] * n_rows)


def test_only_a_square_is_mirrored():
    with pytest.raises(ValueError, match=r"\(4, 2\), where \(4, 4\) is needed"):
        dense.mirror(ones(4, 2), 1, n_threads=1)


def test_a_side_too_long_for_blas_is_refused():
    a = untouched_zeros(1, 2**31)
    with pytest.raises(ValueError, match=r"2\*\*31 or more"):
        dense.product(a, a.T, ones(1, 1), n_threads=1)


def test_weights_in_half_precision_are_refused(device):
    model = MSDA(device=device).fit(bag_of_words())
    model.coefs_[0] = model.coefs_[0].astype(np.float16)
    with pytest.raises((TypeError, ValueError), match=r"float16|No matching signature|dtype"):
        model.transform(bag_of_words())


def arrays_in(holder):
    """Each array in an estimator, as the dict or list that holds it and its key there."""
    for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        if isinstance(value, np.ndarray):
            yield holder, key
        elif isinstance(value, list) or is_dataclass(value):
            yield from arrays_in(value if isinstance(value, list) else vars(value))


def damaged_pickles(model):
    for holder, key in arrays_in(vars(model)):
        whole = holder[key]
        for holder[key] in halves(whole):
            yield pickle.dumps(model)
        holder[key] = whole


@pytest.mark.parametrize("density", [0.06, 0.5], ids=["sparse", "dense"])
@pytest.mark.parametrize("form", [*FORMS, "dual"])
def test_a_pickle_with_an_array_cut_in_half_fails_or_does_not_need_it(device, form, density):
    X = bag_of_words(12 if form == "dual" else 40, density=density)
    model = clone(FORMS.get(form, MSDA())).set_params(device=device).fit(X)
    for weights in filter(is_dataclass, model.coefs_):
        # A lone factor with half of its columns is a sound matrix of lower rank. With two, the cut shows.
        vars(weights)["right"] = weights.output_factor
    expected, n_refused = model.transform(X), 0
    for damaged in damaged_pickles(model):
        try:
            features = pickle.loads(damaged).transform(X)
        except ValueError:
            n_refused += 1
        else:
            assert_array_equal(features, expected)
    assert n_refused >= 3 * len(model.coefs_)


@pytest.mark.parametrize("form", ["sda", "sda with pivots"])
def test_training_does_not_go_on_with_weights_cut_in_half(device, form):
    X = bag_of_words(40)
    model = clone(FORMS[form]).set_params(device=device).fit(X)
    model.blocks_ = model.blocks_ and tuple(model.blocks_)  # left whole: no kernel reads them
    pickles = list(damaged_pickles(model))
    assert len(pickles) >= 14
    for damaged in pickles:
        with pytest.raises(ValueError, match=r"shape|hidden_layer_sizes has changed"):
            pickle.loads(damaged).partial_fit(X)
