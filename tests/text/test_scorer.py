"""The folded model's scores."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastsda._text import FoldedScorer, ReviewVectorizer

RNG = np.random.default_rng(0)
WORDS = [f"w{number}" for number in range(300)] + ["not", "don't", ",", ":)", "déçu", "好"]
TEXTS = [" ".join(RNG.choice(WORDS, length)) for length in RNG.integers(0, 120, 200)] + ["", "unknown", "w1"]
VECTORIZER = ReviewVectorizer().fit(TEXTS)
ROWS = VECTORIZER.transform(TEXTS)


def model(n_scores=3, rank=8, n_terms=ROWS.shape[1], n_vectors=100):
    rng = np.random.default_rng(1)
    vector_rows = np.full(n_terms, -1, np.int32)
    vector_rows[rng.choice(n_terms, n_vectors, replace=False)] = np.arange(n_vectors)
    shapes = {
        "term_weights": (n_terms,),
        "coef": (n_terms, n_scores),
        "vectors": (n_vectors, rank),
        "code_mean": (rank,),
        "code_coef": (rank, n_scores),
        "intercept": (n_scores,),
        "empty_scores": (n_scores,),
    }
    return {name: rng.standard_normal(shape, np.float32) for name, shape in shapes.items()} | {
        "vector_rows": vector_rows
    }


def unit(vector):
    return vector / (np.linalg.norm(vector) or 1)


def oracle(arrays, columns):
    a = {name: array.astype(float) for name, array in arrays.items()}
    if len(columns) == 0:
        return a["empty_scores"]
    scores = unit(a["term_weights"][columns]) @ a["coef"][columns] + a["intercept"]
    rows = [row for row in arrays["vector_rows"][columns] if row >= 0]
    if rows:
        scores += unit(a["vectors"][rows].sum(axis=0) / len(rows) ** 0.5 - a["code_mean"]) @ a["code_coef"]
    return scores


@pytest.mark.parametrize("rank", [0, 5, 64, 128, 150])
@pytest.mark.parametrize("n_scores", [1, 3, 77])
def test_scores_match_the_formula(n_scores, rank):
    arrays = model(n_scores, rank)
    scorer = FoldedScorer(**arrays)
    scores, has_terms = scorer.score_texts(VECTORIZER, TEXTS)
    documents = np.split(ROWS.indices, ROWS.indptr[1:-1])
    assert_allclose(scores, [oracle(arrays, columns) for columns in documents], atol=1e-5)
    assert_array_equal(has_terms, np.diff(ROWS.indptr) > 0)
    assert_array_equal(scorer.score_rows(ROWS)[0], scores)
    assert_array_equal([scorer.score_texts(VECTORIZER, [text])[0][0] for text in TEXTS], scores)
