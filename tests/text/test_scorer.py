"""The folded model's scores."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from fastsda._kernels import machine
from fastsda._kernels.scoring import Scorer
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


@pytest.mark.parametrize(("n_scores", "rank"), [(1, 64), (3, 20), (77, 128)])
def test_scores_are_the_same_on_any_processor_and_threads(n_scores, rank):
    scorer, fastest = FoldedScorer(**model(n_scores, rank)), machine.instruction_set()
    expected = np.tile(scorer.score_texts(VECTORIZER, TEXTS)[0], (8, 1))
    try:
        for name in machine.instruction_sets():
            machine.use_instruction_set(name)
            assert_array_equal(scorer.score_texts(VECTORIZER, TEXTS * 8, n_threads=3)[0], expected)
            assert_array_equal(scorer.score_rows(sp.vstack([ROWS] * 8), n_threads=2)[0], expected)
    finally:
        machine.use_instruction_set(fastest)


def test_threads_share_a_scorer():
    scorer = FoldedScorer(**model())
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda texts: scorer.score_texts(VECTORIZER, texts)[0], [TEXTS] * 16))
    assert_array_equal(results, [scorer.score_rows(ROWS)[0]] * 16)


def test_a_part_of_length_zero_adds_nothing():
    arrays = model()
    for name in ("term_weights", "vectors", "code_mean"):
        arrays[name][...] = 0
    assert_array_equal(FoldedScorer(**arrays).score_rows(ROWS[[-1]])[0], [arrays["intercept"]])


def test_a_model_may_have_no_vectors_and_a_batch_no_texts():
    arrays = model(n_vectors=0)
    scorer = FoldedScorer(**arrays)
    assert_allclose(scorer.score_rows(ROWS[[0]])[0], [oracle(arrays, ROWS[[0]].indices)], atol=1e-5)
    assert scorer.score_texts(VECTORIZER, [])[0].shape == scorer.score_rows(ROWS[:0])[0].shape == (0, 3)


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_a_row_is_a_set_of_columns(dtype):
    scorer = FoldedScorer(**model())
    rows = sp.csr_array(([2, 0, 1, 1, 1, 1], [9, 5, 3, 9, 3, 9], [0, 4, 6]), (2, ROWS.shape[1]))
    rows.indices, rows.indptr = rows.indices.astype(dtype), rows.indptr.astype(dtype)
    assert_array_equal(*scorer.score_rows(rows)[0])


@pytest.mark.parametrize("n_columns", [0, 1, 2, 40])
def test_effects_are_what_leaving_a_term_out_changes(n_columns):
    arrays, columns = model(), np.arange(n_columns) * 7
    changes = [oracle(arrays, columns) - oracle(arrays, np.delete(columns, at)) for at in range(n_columns)]
    assert_allclose(FoldedScorer(**arrays).effects(columns), np.reshape(changes, (-1, 3)), atol=1e-9)


def test_a_scorer_survives_pickling():
    scorer = FoldedScorer(**model())
    assert_array_equal(pickle.loads(pickle.dumps(scorer)).score_rows(ROWS)[0], scorer.score_rows(ROWS)[0])


@pytest.mark.parametrize("name", model())
def test_a_damaged_array_is_refused(name):
    arrays = model()
    array = arrays[name]
    values = [10**6] if name == "vector_rows" else [np.nan, -np.inf, 1e30]
    for damaged in [array[:2], array[None], array.astype(float), *(np.full_like(array, v) for v in values)]:
        with pytest.raises(ValueError, match="damaged"):
            FoldedScorer(**arrays | {name: damaged})
    with pytest.raises(ValueError, match=r"fit together|not there"):
        Scorer(**arrays | {name: array[:2]})


@pytest.mark.parametrize(
    ("part", "value"), [("indices", -1), ("indices", ROWS.shape[1]), ("indptr", -1), ("indptr", 10**8)]
)
def test_a_damaged_matrix_is_refused(part, value):
    rows = sp.vstack([ROWS] * 8)
    getattr(rows, part)[500] = value
    with pytest.raises(ValueError, match="damaged"):
        FoldedScorer(**model()).score_rows(rows, n_threads=2)


def test_another_vocabulary_is_refused():
    scorer = FoldedScorer(**model(n_terms=200))
    with pytest.raises(ValueError, match="and the model 200"):
        scorer.score_texts(VECTORIZER, TEXTS)
    with pytest.raises(ValueError, match="200 columns"):
        scorer.score_rows(ROWS)
