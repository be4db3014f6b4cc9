"""Hundreds of checked rows improve the weights."""

import copy
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

from fastsda import TransferClassifier, load, save
from fastsda._classifier.posterior import Posterior
from fastsda._classifier.refinement import refine
from fastsda._input.matrix import as_dense
from fastsda.datasets import make_reviews

BOOKS = make_reviews(300, domains=["books"], random_state=0)["books"]
KITCHEN = make_reviews(1200, domains=["kitchen"], positive_share=0.8, random_state=0)["kitchen"]
X, Y = KITCHEN.X_train, KITCHEN.y_train


@pytest.fixture(scope="module")
def fitted():
    return TransferClassifier(random_state=0).fit(BOOKS.X_train, BOOKS.y_train, X_target=X)


@pytest.fixture
def refined(fitted):
    return copy.deepcopy(fitted).calibrate(X[:400], Y[:400])


def ranking(model, rows=X[400:]):
    return roc_auc_score(Y[400:], model.decision_function(rows))


def test_unseen_rows_are_ranked_better_and_their_share_is_covered(fitted, refined):
    assert ranking(refined) > ranking(fitted) + 0.03
    with warnings.catch_warnings(action="error"):
        share, _ = refined.shares(X[400:])[1], refined.shares(X)
    assert share.low < Y[400:].mean() < share.high < share.low + 0.1


def test_a_matrix_gains_too():
    words = CountVectorizer(binary=True).fit(BOOKS.X_train + X)
    source, target = words.transform(BOOKS.X_train), words.transform(X)
    model = TransferClassifier(random_state=0).fit(source, BOOKS.y_train, X_target=target)
    before = ranking(model, target[400:])
    assert ranking(model.calibrate(target[:400], Y[:400]), target[400:]) > before + 0.005


def test_a_checked_rows_score_is_that_of_a_step_without_it(fitted):
    steps, scored, labels = fitted._steps(), fitted._score(X[:200]), Y[:200]
    posterior = Posterior.fit(steps.calibration.logits(scored.scores), labels)
    found = refine(steps, X[:200], scored, labels, posterior).scores - scored.scores

    chance = expit(np.diff(posterior.logits(steps.calibration.logits(scored.scores)))[:, 0])
    curvature = np.maximum(chance * (1 - chance), 0.05)
    features = np.hstack([*map(as_dense, steps.parts(X[:200])), np.ones((200, 1))])
    others = Ridge(0.1, fit_intercept=False).fit(
        features[1:], ((labels - chance) / curvature)[1:], curvature[1:]
    )
    in_logits = found[0] * posterior.curve[0] * steps.calibration.sharpness
    assert_allclose(in_logits, others.predict(features[:1]), atol=1e-3)


def test_few_rows_or_random_labels_leave_the_weights_alone(fitted):
    for rows, labels in [(X[:199], Y[:199]), (X[:400], np.random.default_rng(0).permutation(Y[:400]))]:
        assert_array_equal(
            copy.deepcopy(fitted).calibrate(rows, labels).classifier_.coef_, fitted.classifier_.coef_
        )


def test_the_next_calibration_starts_from_the_fit_even_after_saving(fitted, refined, tmp_path):
    save(refined, tmp_path / "model.fsda")
    loaded = load(tmp_path / "model.fsda")
    assert_array_equal(loaded.predict_proba(X), refined.predict_proba(X))
    again, once = (model.calibrate(X[:50], Y[:50]) for model in (loaded, copy.deepcopy(fitted)))
    assert_array_equal(again.predict_proba(X), once.predict_proba(X))


def test_a_failed_calibration_keeps_the_improved_weights(refined):
    before = refined.predict_proba(X)
    with pytest.raises(ValueError, match="7"):
        refined.calibrate(X[:2], [0, 7])
    assert_array_equal(refined.predict_proba(X), before)
