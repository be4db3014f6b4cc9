"""The folded mSDA against its formula in float64."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import bag_of_words, row_blocks

from fastsda._classifier.representation import FoldedMSDA

X = bag_of_words(300, 40, density=0.15)


def rebuilt_rows(noise, n_layers):
    rows = (X.toarray() > 0).astype(np.float64)
    rates = rows.mean(axis=0)
    rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1)
    root = np.sqrt((rows**2).sum(axis=0) + 1e-5)
    scaled = (rows - rows.mean(axis=0)) / root
    values, vectors = np.linalg.eigh(scaled.T @ scaled)
    gains = (values / ((1 - noise) * values + noise)) ** n_layers
    return (scaled @ (vectors * gains) @ vectors.T) * root / (1 + rates / 0.05)


@pytest.mark.parametrize(("noise", "n_layers"), [(0.6, 1), (0.9, 3)])
def test_the_code_is_the_leading_components_of_the_rebuilt_rows(noise, n_layers, device):
    model = FoldedMSDA(noise=noise, n_layers=n_layers, rank=14, device=device, random_state=0)
    left, spreads, _ = np.linalg.svd(rebuilt_rows(noise, n_layers), full_matrices=False)
    has_terms = np.diff(X.indptr) > 0
    code, expected = model.fit_transform(X)[has_terms], (left * spreads)[has_terms, :14]
    # Neither the scale nor the signs of the directions are of any account.
    found, expected = (rows @ rows.T / (rows**2).mean() / 14 for rows in (code, expected))
    assert_allclose(found, expected, atol=2e-3)


def test_a_stream_gives_what_its_matrix_gives():
    whole, streamed = (FoldedMSDA(rank=8, random_state=0).fit(rows) for rows in (X, row_blocks(X, 70)))
    assert_allclose(streamed.transform(X), whole.transform(X), atol=1e-3)


def test_a_row_without_a_common_term_has_no_code():
    assert not FoldedMSDA(rank=8).fit(X).transform(np.zeros((1, 40))).any()
