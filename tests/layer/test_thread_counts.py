"""A seed gives the same bits on any number of threads."""

import pytest
from numpy.testing import assert_array_equal
from support import bag_of_words

from fastsda import MSDA, SDA
from fastsda._backends import get_backend
from fastsda._kernels import machine
from fastsda._msda.folded import LinearizedMSDA
from fastsda._rows import open_rows

#: Large enough for each product to be cut into tiles.
X = bag_of_words(600, 500)


def assert_same_on_any_threads(results):
    expected = results(1)
    for n_threads in (2, 3):
        for ours, theirs in zip(results(n_threads), expected, strict=True):
            assert_array_equal(ours, theirs)


def outputs(model, rows):
    return [model.fit_transform(rows), model.transform(rows), model.denoise(rows.toarray().clip(0.25, 1))]


@pytest.mark.parametrize("precision", ["full", "fast"])
@pytest.mark.parametrize("form", [{}, {"n_sampled": 100}, {"n_pivots": 270, "block_size": 300}])
@pytest.mark.slow
def test_sda(precision, form):
    settings = {"hidden_layer_sizes": (330, 270, 150), "max_epochs": 1, "precision": precision} | form

    def results(n_threads):
        model = SDA(n_threads=n_threads, random_state=0, **settings)
        return [*outputs(model, X), model.partial_fit(X).transform(X), model.loss_curves_]

    assert_same_on_any_threads(results)


@pytest.mark.parametrize("n_rows", [200, 600])  # with few rows, "fast" keeps to floats
@pytest.mark.parametrize("precision", ["full", "fast"])
@pytest.mark.parametrize("n_pivots", [None, 270])
@pytest.mark.slow
def test_low_rank_msda(n_pivots, precision, n_rows):
    settings = {"rank": 150, "n_pivots": n_pivots, "precision": precision, "random_state": 0}
    assert_same_on_any_threads(lambda n: outputs(MSDA(n_threads=n, **settings), X[:n_rows]))


@pytest.mark.skipif(not machine.has_fast_bytes(), reason="floats are kept on this processor")
@pytest.mark.parametrize("form", [{}, {"n_pivots": 270, "block_size": 300}])
@pytest.mark.parametrize("rows", [X, X.toarray() + 0.25], ids=["sparse", "dense"])
@pytest.mark.slow
def test_exact_msda_in_bytes(rows, form):
    assert_same_on_any_threads(lambda n: [MSDA(n_threads=n, precision="fast", **form).fit_transform(rows)])


def test_folded_msda():
    def results(n_threads):
        backend = get_backend("cpu", n_threads)
        with backend.active():
            return LinearizedMSDA(backend, noise=0.7, n_layers=3, rank=100, alpha=1e-5).fit(
                open_rows(X), 0, lambda: None
            )

    assert_same_on_any_threads(results)
