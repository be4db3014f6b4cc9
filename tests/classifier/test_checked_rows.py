"""Checked rows improve the weights."""

import copy
import warnings

import numpy as np
import pytest
from label_kinds import KINDS
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score
from support import doubted

from fastsda import TransferClassifier, load, save
from fastsda._classifier.calibration import _ridge
from fastsda.datasets import make_reviews

pytestmark = doubted("weak_transfer")

BOOKS = make_reviews(300, domains=["books"], random_state=0)["books"]
KITCHEN = make_reviews(1200, domains=["kitchen"], positive_share=0.8, random_state=0)["kitchen"]
X, Y = KITCHEN.X_train, KITCHEN.y_train


@pytest.fixture(scope="module", params=KINDS, ids=repr)
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def fitted(kind):
    """Self-training would leave nothing to learn of these generated reviews."""
    model = TransferClassifier(self_training=False, random_state=0)
    return model.fit(BOOKS.X_train, kind.given(BOOKS.y_train), X_target=X)


@pytest.fixture
def refined(fitted, kind):
    return copy.deepcopy(fitted).calibrate(X[:400], kind.given(Y[:400]))


def margins(model, rows):
    """Toward the class 1."""
    found = model.decision_function(rows)
    return found if found.ndim == 1 else found[:, 1]


def ranking(model, rows=X[400:]):
    return roc_auc_score(Y[400:], margins(model, rows))


def test_unseen_rows_are_ranked_better_and_their_share_is_covered(fitted, refined):
    assert ranking(refined) > ranking(fitted) + 0.03
    with warnings.catch_warnings(action="error"):
        rest, share = refined.shares(X[400:])[1], refined.shares(X)[1]
    assert rest.low < Y[400:].mean() < rest.high
    assert share.low < Y.mean() < share.high < share.low + 0.1


def test_a_matrix_gains_too():
    words = CountVectorizer(binary=True).fit(BOOKS.X_train + X)
    source, target = words.transform(BOOKS.X_train), words.transform(X)
    model = TransferClassifier(self_training=False, random_state=0).fit(
        source, BOOKS.y_train, X_target=target
    )
    before = ranking(model, target[400:])
    assert ranking(model.calibrate(target[:400], Y[:400]), target[400:]) > before + 0.005


def test_a_model_that_has_nothing_to_learn_is_not_spoiled():
    model = TransferClassifier(random_state=0).fit(BOOKS.X_train, BOOKS.y_train, X_target=X)
    assert ranking(model) - 0.01 < ranking(model.calibrate(X[:400], Y[:400]))


def test_a_checked_rows_score_is_that_of_a_step_without_it(fitted):
    steps, targets = fitted._steps, np.random.default_rng(0).normal(size=(40, 1))
    change, unseen = _ridge(steps, X[:40], None)(targets, 2.0)

    terms = steps.parts(fitted.vectorizer_.transform(X[:40]))[0]
    features = np.hstack([terms.toarray(), steps.features.projection.code(terms)])
    ridge = Ridge(1 / 2, fit_intercept=False)
    by_all = ridge.fit(features, targets / 2).predict(features)
    assert_allclose(terms @ change[0, :-1] + change[0, -1], by_all.ravel(), atol=1e-4)
    assert_allclose(unseen[0], ridge.fit(features[1:], targets[1:] / 2).predict(features[:1])[0], atol=1e-4)


def test_the_first_checked_row_teaches_its_words(fitted, kind):
    def gap(model):
        return np.diff(margins(model, ["the toaster", "the blender"]))[0]

    liked, disliked = (
        copy.deepcopy(fitted).calibrate(["the blender"], kind.given([label])) for label in (1, 0)
    )
    assert gap(liked) > gap(disliked) + 0.1


def test_random_labels_do_not_make_the_model_sure(fitted, kind):
    labels = np.random.default_rng(0).integers(2, size=len(X))
    model = copy.deepcopy(fitted).calibrate(X[:400], kind.given(labels[:400]))
    assert model.predict_proba(X[400:]).max(axis=1).mean() < 0.6
    share = model.shares(X[400:])[1]
    assert share.low < labels[400:].mean() < share.high


def test_the_next_calibration_starts_from_the_fit_even_after_saving(fitted, refined, kind, tmp_path):
    save(refined, tmp_path / "model.fsda")
    loaded = load(tmp_path / "model.fsda")
    assert_array_equal(loaded.predict_proba(X), refined.predict_proba(X))
    again, once = (model.calibrate(X[:50], kind.given(Y[:50])) for model in (loaded, copy.deepcopy(fitted)))
    assert_array_equal(again.predict_proba(X), once.predict_proba(X))


def test_a_failed_calibration_keeps_the_improved_weights(refined, kind):
    before = refined.predict_proba(X)
    with pytest.raises(ValueError, match=r"very like|all texts or all whole numbers"):
        refined.calibrate(X[:2], kind.given([0, "1 "]))
    assert_array_equal(refined.predict_proba(X), before)
