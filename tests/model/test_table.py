"""The table's scores, against their formula."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import run_python

from fastsda._kernels import machine
from fastsda._model import TermTable
from fastsda._text import ReviewVectorizer

RNG = np.random.default_rng(0)
WORDS = [f"w{number}" for number in range(300)] + ["not", "don't", ",", ":)", "déçu", "好"]
TEXTS = [" ".join(RNG.choice(WORDS, length)) for length in RNG.integers(0, 120, 200)]
TEXTS += ["", "unknown", ", мир", "w1"]
VECTORIZER = ReviewVectorizer().fit(TEXTS)
TERMS = VECTORIZER.compiled()
ROWS = VECTORIZER.transform(TEXTS)
DOCUMENTS = np.split(ROWS.indices, ROWS.indptr[1:-1])


def arrays(n_scores=3, n_terms=ROWS.shape[1]):
    rng = np.random.default_rng(1)
    return {
        "weights": rng.standard_normal((n_terms, n_scores), np.float32),
        "sizes": rng.random(n_terms, np.float32),
        "is_word": TERMS.is_word()[:n_terms],
        "intercept": rng.standard_normal(n_scores),
        "empty_scores": rng.standard_normal(n_scores),
    }


def table(n_scores=3, **changes):
    return TermTable(TERMS, **arrays(n_scores) | {"padding": 2.0} | changes)


def oracle(table, columns):
    if not table.is_word[columns].any():
        return table.empty_scores
    length = np.sqrt(table.padding + np.sum(table.sizes[columns].astype(float) ** 2))
    return table.weights[columns].astype(float).sum(axis=0) / length + table.intercept


def scores(table, texts=TEXTS, n_threads=None):
    return table.score(texts, n_threads).scores


@pytest.mark.parametrize("n_scores", [1, 3, 16, 77, 200])
def test_scores_match_the_formula_in_any_batch(n_scores):
    made = table(n_scores)
    assert_allclose(scores(made), [oracle(made, columns) for columns in DOCUMENTS], atol=1e-5)
    assert_array_equal([scores(made, [text])[0] for text in TEXTS], scores(made))
    assert made.score(TEXTS[-4:], None).known.tolist() == [False, False, False, True]
    assert scores(made, []).shape == (0, n_scores)


@pytest.mark.parametrize("n_scores", [1, 3, 77])
def test_scores_are_the_same_on_any_processor_and_threads(n_scores):
    made, fastest = table(n_scores), machine.instruction_set()
    expected = np.tile(scores(made), (8, 1))
    try:
        for name in machine.instruction_sets():
            machine.use_instruction_set(name)
            assert_array_equal(scores(made, TEXTS * 8, n_threads=3), expected)
    finally:
        machine.use_instruction_set(fastest)


def test_threads_share_a_table():
    made = table()
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(scores, [made] * 16)), [scores(made)] * 16)


def test_effects_add_up_to_the_scores():
    made = table()
    [effects] = made.effects(TEXTS, lambda changes: changes)
    totals = np.array([effects.values[effects.rows == row].sum(axis=0) for row in range(len(TEXTS))])
    found, known, *_ = made.score(TEXTS, None)
    assert_allclose(totals[known] + made.intercept, found[known], atol=1e-5)
    assert not totals[~known].any()


def test_a_table_never_changes():
    made = table()
    with pytest.raises(ValueError, match="read-only"):
        made.weights[0] = 1
    with pytest.raises(AttributeError):
        made.padding = 1


@pytest.mark.parametrize("name", arrays())
def test_a_damaged_array_is_refused(name):
    array = arrays()[name]
    values = [] if name == "is_word" else [np.nan, -np.inf, 1e30]
    for damaged in [array[:2], *(np.full_like(array, value) for value in values)]:
        with pytest.raises(ValueError, match="damaged"):
            table(**{name: damaged})


@pytest.mark.parametrize("padding", [0, -1, np.nan, np.inf])
def test_a_padding_that_could_divide_by_zero_is_refused(padding):
    with pytest.raises(ValueError, match="damaged"):
        table(padding=padding)


def test_another_vocabulary_is_refused():
    with pytest.raises(ValueError, match="and the model 200"):
        scores(table(**arrays(n_terms=200)))


def test_the_room_imports_nothing_heavier_than_numpy():
    result = run_python("import sys, fastsda._model; print({'sklearn', 'scipy'} & set(sys.modules))")
    assert result.stdout.strip() == "set()", result.stderr
