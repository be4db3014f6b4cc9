"""Our linear solver against scikit-learn's."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.svm import LinearSVC
from support import doubted

from fastsda import TransferClassifier
from fastsda._linear import LinearClassifier, assign_folds, duplicate_groups


def problem(n_rows, n_features, n_classes=2, **options):
    return make_classification(
        n_rows, n_features, n_informative=8, n_classes=n_classes, random_state=0, **options
    )


def fitted(X, y, **options):
    parts = X if isinstance(X, list) else [X]
    weights = (len(y) / (y.max() + 1) / np.bincount(y))[y]
    return LinearClassifier(**options).fit(parts, y, weights, assign_folds(y, np.arange(len(y)), 0))


@pytest.mark.parametrize("shape", [(80, 300), (400, 20)], ids=["wide", "tall"])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array], ids=["dense", "sparse"])
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("C", [0.01, 1])
@doubted("near_chance")
def test_svm_reaches_the_objective_of_linear_svc(shape, form, n_classes, C):
    X, y = problem(*shape, n_classes)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    ours = TransferClassifier(representation=None, classifier="svm", C=C, class_weight=None)
    ours.fit(form(X), y, sample_weight=weights)
    theirs = LinearSVC(C=C, dual=False, tol=1e-10, max_iter=10_000).fit(X, y, sample_weight=weights)

    def objective(model):
        signs = 2 * (y[:, None] == np.arange(n_classes)[-len(model.coef_) :]) - 1
        shortfall = np.maximum(1 - signs * (X @ model.coef_.T + model.intercept_), 0)
        return ((model.coef_**2).sum() + (model.intercept_**2).sum()) / 2 + C * (weights @ shortfall**2).sum()

    assert objective(ours.classifier_) == pytest.approx(objective(theirs), rel=1e-4)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=0.02)


def test_logistic_loss_matches_liblinear():
    X, y = problem(200, 30)
    theirs = LogisticRegression(solver="liblinear", class_weight="balanced", tol=1e-10).fit(X, y)
    assert_allclose(fitted(X, y, loss="logistic", C=1)[0].coef_, theirs.coef_, atol=2e-3)


def test_parts_act_as_one_matrix():
    X, y = problem(120, 40)
    split = fitted([sp.csr_array(X[:, :15]), X[:, 15:].copy()], y, C=0.1)[0]
    assert_allclose(split.coef_, fitted(X, y, C=0.1)[0].coef_, atol=1e-3)


def test_held_out_scores_come_from_models_that_did_not_see_the_row():
    X, y = problem(100, 200)
    folds = assign_folds(y, np.arange(len(y)), 0)
    _, held_out = LinearClassifier(C=0.1).fit([X], y, np.ones(len(y)), folds)
    without = LinearSVC(C=0.1, dual=False, tol=1e-8).fit(X[folds != 2], y[folds != 2])
    assert_allclose(held_out.scores[folds == 2, 0], without.decision_function(X[folds == 2]), atol=0.02)


def test_a_list_of_values_gives_the_one_that_validates_best():
    X, y = problem(300, 20)
    X += 5  # the intercept is penalised, so a tiny C cannot reach this
    model, held_out = fitted(X, y, C=[1e-8, 1])
    assert model.C_ == 1
    assert held_out.accuracy > fitted(X, y, C=1e-8)[1].accuracy


def test_searching_on_a_sample_still_fits_every_row(monkeypatch):
    X, y = problem(400, 20)
    whole = fitted(X, y, C=0.1)[0]
    monkeypatch.setattr("fastsda._linear.validation.MAX_VALIDATION_ROWS", 100)
    assert_allclose(fitted(X, y, C=0.1)[0].coef_, whole.coef_, atol=2e-3)


def test_caution_undoes_the_bias_against_a_rare_class():
    rng = np.random.default_rng(0)
    y = (np.arange(2300) % 10 == 0).astype(int)
    X = (rng.normal(size=(len(y), 1000)) + 0.12 * y[:, None]) / np.sqrt(1000)

    def score(cautious):
        model = fitted(X[:300], y[:300], C=1, cautious=cautious)[0]
        return balanced_accuracy_score(y[300:], model.scores([X[300:]])[:, 0] > 0)

    assert score(True) > score(False) + 0.1


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array, lambda X: [str(row) for row in X]])
def test_folds_are_stratified_and_keep_repeats_together(form):
    rows = np.tile(np.arange(40), 3)
    labels = (rows < 10).astype(int)
    folds = assign_folds(labels, duplicate_groups(form(np.eye(40)[rows])), 0)
    assert_array_equal(folds, np.tile(folds[:40], 3))
    assert_array_equal(np.bincount(folds[labels == 1]), [6] * 5)
