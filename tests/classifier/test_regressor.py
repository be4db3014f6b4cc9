import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import spearmanr
from scored_support import GENERAL, OWN, scored_texts
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator
from support import doubted

from fastsda import Predictor, TransferRegressor, TransferWarning, Unlabeled, load, save

X, Y = scored_texts(400, "books", seed=0)
TARGET, _ = scored_texts(600, "pans", seed=1)
TEST, TRUTH = scored_texts(300, "pans", seed=2)


def fitted(y=Y, *, options=None, **data):
    return TransferRegressor(random_state=0, **options or {}).fit(X, y, **data)


def error(model, texts=TEST, truth=TRUTH):
    return np.abs(model.predict(texts) - truth).mean()


@pytest.fixture(scope="module")
def model():
    return fitted(X_target=TARGET)


@pytest.fixture(scope="module")
def unadapted():
    return fitted()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@doubted("few_labelled_rows", "near_chance")
def test_check_estimator():
    reason = "a weight applies to a row's score; the unsupervised steps count each row once"
    expected = {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")}
    check_estimator(TransferRegressor(), expected_failed_checks=expected)


def test_it_learns_the_scores_of_its_own_domain(unadapted):
    texts, truth = scored_texts(300, "books", seed=3)
    assert unadapted.score(texts, truth) > 0.6
    assert unadapted.validation_score_ == pytest.approx(
        np.corrcoef(unadapted.predict(texts), truth)[0, 1], abs=0.05
    )
    assert unadapted.diagnostics_ == []
    assert not unadapted.self_trained_


def test_adapting_learns_the_words_of_the_target(model, unadapted):
    assert model.self_trained_
    assert spearmanr(model.predict(TEST), TRUTH)[0] > spearmanr(unadapted.predict(TEST), TRUTH)[0] + 0.03
    assert error(model) < error(unadapted)


@pytest.mark.parametrize("stars", [(1, 2), (4, 5), (2.5, 3.5)])
def test_adapting_to_a_skewed_target_adds_no_error(unadapted, stars):
    texts, truth = scored_texts(600, "pans", seed=4, stars=stars)
    assert error(fitted(X_target=texts), texts, truth) < error(unadapted, texts, truth) + 0.02


def test_adapting_to_a_target_of_one_score_adds_little_error(unadapted):
    texts, truth = scored_texts(600, "pans", seed=4, stars=(5, 5))
    assert error(fitted(X_target=texts), texts, truth) < 1.05 * error(unadapted, texts, truth)


def test_predictions_stay_on_the_scale_and_do_not_tie(model):
    ladder = [" ".join(GENERAL[1][:n]) for n in range(1, 9)]
    for texts in (ladder, [" ".join(GENERAL[0][:n]) for n in range(1, 9)], TEST):
        scores = model.predict(texts)
        assert Y.min() < scores.min() < scores.max() < Y.max()
        assert len(set(scores)) == len(set(texts))


@pytest.mark.parametrize(("factor", "shift"), [(1e-9, 0), (1e12, 0), (-1, 0), (1, 1e6)])
def test_the_units_of_the_scores_do_not_matter(unadapted, factor, shift):
    found = (fitted(factor * Y + shift).predict(TEST) - shift) / factor
    assert_allclose(found, unadapted.predict(TEST), atol=0.1)


def test_scores_that_lie_at_the_two_ends_are_predicted_near_them():
    texts, truth = scored_texts(300, "books", seed=3)
    ends = np.where(truth > 3, 5, 1)
    model = fitted(np.where(Y > 3, 5, 1))
    scores = model.predict(texts)
    assert np.median(np.abs(scores - ends)) < 0.4
    assert len(set(scores)) == len(texts)


def test_one_far_score_does_not_lift_the_rest():
    y = np.r_[Y[:-1], 60]
    assert abs(fitted(y).predict(X).mean() - y.mean()) < 0.2


def test_a_text_without_a_known_word_gets_the_mean(model, unadapted):
    assert_allclose(unadapted.predict(["", None, "qwzx !"]), Y.mean())
    assert_allclose(model.predict([""]), model.predict(TARGET).mean(), atol=0.05)
    assert model.predict([]).shape == (0,)


def test_a_row_without_weight_teaches_nothing():
    weights = np.arange(len(Y)) % 4 > 0
    spoiled = fitted(np.where(weights, Y, 1000), sample_weight=weights)
    clean = fitted(sample_weight=weights)
    assert_allclose(spoiled.predict(TEST), clean.predict(TEST), atol=0.15)


def test_word_vectors_score_words_that_it_never_saw():
    rng = np.random.default_rng(0)
    vectors = {
        word: np.r_[2 * sign - 1, rng.normal(0, 0.2, 7)]
        for words in (GENERAL, *OWN.values())
        for sign in (0, 1)
        for word in words[sign]
    }
    model = TransferRegressor(vectors=vectors, random_state=0).fit(X[:70], Y[:70])
    bad, good = model.predict([" ".join(words) for words in OWN["pans"]])
    assert good - bad > 1


def test_effects_add_up_to_the_prediction_in_its_units(model):
    scores = model.predict(TEST)
    sums = np.array([sum(effect for _, effect in terms) for terms in model.explain(TEST, top=1000)])
    is_inside = np.abs(scores - 3) < 1.5
    assert np.ptp((scores - sums)[is_inside]) < 1e-4


@pytest.mark.parametrize(
    "container", [list, pd.Series, pl.Series, pa.array, lambda y: pd.Series(y, dtype="Float64")]
)
def test_scores_come_in_any_column(unadapted, container):
    assert_array_equal(fitted(container(Y)).predict(TEST), unadapted.predict(TEST))


def test_decimals_are_numbers(unadapted):
    assert_array_equal(fitted(list(map(Decimal, Y))).predict(TEST), unadapted.predict(TEST))


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, None, pd.NA, "4", "good"])
def test_a_score_that_is_no_finite_number_is_named_by_its_row(bad):
    y = Y.tolist()
    y[17] = bad
    with pytest.raises(ValueError, match=r"score of row 17 .* finite number"):
        fitted(y)


@doubted("few_labelled_rows", "near_chance")
@pytest.mark.parametrize(
    ("texts", "y"),
    [
        (["good pan", "bad pan"], [5, 1]),
        (["the same pan"] * 30, np.arange(30)),
        (X[:30], [0] * 29 + [1]),
        (X[:30], [-1e299, 1e299] * 15),
        (X[:30], [0, 1e-300] * 15),
    ],
)
def test_an_odd_source_gives_numbers_on_its_scale(texts, y, tmp_path):
    save(TransferRegressor(random_state=0).fit(texts, y), tmp_path / "model.fsda")
    scores = Predictor(tmp_path / "model.fsda").predict([*TEST, *texts, ""])
    assert min(y) <= scores.min() <= scores.max() <= max(y)


def test_equal_scores_are_refused():
    with pytest.raises(ValueError, match="only one value, 3"):
        fitted(np.full(len(X), 3))


def test_scores_of_other_texts_are_doubted():
    with pytest.warns(TransferWarning, match="correlation of only"):
        model = fitted(np.random.default_rng(0).permutation(Y), X_target=TARGET)
    assert not model.self_trained_
    assert model.predict(TEST).std() < 0.25 * Y.std()


def test_the_target_may_be_marked_by_domain(model):
    marked = TransferRegressor(random_state=0).fit(
        X + TARGET, np.r_[Y, np.full(len(TARGET), np.nan)], sample_domain=[1] * len(X) + [-1] * len(TARGET)
    )
    assert_array_equal(marked.predict(TEST), model.predict(TEST))


def test_it_is_tuned_by_a_search():
    search = GridSearchCV(TransferRegressor(random_state=0), {"representation__rank": [8, 16]}, cv=2)
    assert search.fit(X, Y, X_target=Unlabeled(TARGET)).best_score_ > 0.3


def test_a_source_that_is_streamed_gives_about_the_same_scores(unadapted, monkeypatch):
    monkeypatch.setattr("fastsda._classifier.fit.large.MAX_ROWS_IN_MEMORY", 100)
    monkeypatch.setattr("fastsda._classifier.fit.large._SAMPLE_ROWS", 200)
    texts, _ = scored_texts(300, "books", seed=3)
    streamed, held = fitted().predict(texts), unadapted.predict(texts)
    assert np.corrcoef(streamed, held)[0, 1] > 0.98
    assert np.abs(streamed - held).mean() < 0.2 * Y.std()


def test_it_must_be_fitted():
    with pytest.raises(NotFittedError, match="TransferRegressor is not fitted"):
        TransferRegressor().predict(TEST)


@pytest.mark.parametrize("options", [{}, {"vectorizer": TfidfVectorizer()}, {"representation": None}])
def test_files_and_pickles_keep_every_answer(tmp_path, options):
    model = fitted(options=options, X_target=TARGET)
    save(model, tmp_path / "model.fsda")
    for copy in (load(tmp_path / "model.fsda"), pickle.loads(pickle.dumps(model))):
        assert type(copy) is TransferRegressor
        assert vars(copy).keys() == vars(model).keys()
        assert_array_equal(copy.predict(TEST), model.predict(TEST))
        assert copy.explain(TEST[:3]) == model.explain(TEST[:3])
        assert_array_equal(clone(copy).fit(X, Y, X_target=TARGET).predict(TEST), model.predict(TEST))


def test_a_predictor_serves_it(tmp_path, model):
    save(model, tmp_path / "model.fsda")
    predictor = pickle.loads(pickle.dumps(Predictor(tmp_path / "model.fsda")))
    assert_array_equal(predictor.predict(pa.array(TEST)), model.predict(TEST))
    assert predictor.explain(TEST[:3]) == model.explain(TEST[:3])
    assert predictor.classes_ is None
    for method in (predictor.predict_proba, predictor.decision_function):
        with pytest.raises(ValueError, match="holds a regressor"):
            method(TEST)
