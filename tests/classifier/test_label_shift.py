"""Adapting helps on a target whose classes are not equally common, whichever parts the model has."""

import zlib

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_blobs
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, recall_score
from support import doubted
from teachers import Knowing

from fastsda import Predictor, TransferClassifier, load, save
from fastsda.datasets import make_reviews

pytestmark = doubted("weak_transfer")


def reviews(name, positive_share=0.5, seed=0):
    return make_reviews(600, domains=[name], positive_share=positive_share, random_state=seed)[name]


BOOKS, KITCHEN = reviews("books"), reviews("kitchen")


def fit(target=None, **options):
    return TransferClassifier(random_state=0, **options).fit(BOOKS.X_train, BOOKS.y_train, X_target=target)


@pytest.fixture(scope="module")
def unadapted():
    return fit()


@pytest.mark.parametrize("share", [0, 0.01, 0.15, 0.5, 0.85, 0.99, 1])
def test_adapting_to_a_skewed_target_beats_not_adapting(unadapted, share):
    target = reviews("kitchen", share)
    model = fit(target.X_train)
    assert model.score(target.X_test, target.y_test) > unadapted.score(target.X_test, target.y_test) + 0.04


@pytest.mark.parametrize("share", [0, 0.01, 0.15, 0.85, 0.99, 1])
def test_the_balanced_decision_still_finds_both_classes(unadapted, share):
    model = fit(reviews("kitchen", share).X_train, decision="balanced")
    ours, theirs = (
        balanced_accuracy_score(KITCHEN.y_test, each.predict(KITCHEN.X_test)) for each in (model, unadapted)
    )
    assert ours > theirs - 0.02


@pytest.mark.parametrize("share", [0.1, 0.9])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"self_training": False},
        {"vectorizer": TfidfVectorizer()},
        {"classifier": "svm", "representation": None},
        {"classifier": LogisticRegression(), "representation": None, "vectorizer": CountVectorizer()},
    ],
    ids=["default", "no self-training", "tf-idf", "svm", "logistic"],
)
def test_the_shares_of_a_target_like_the_source_are_found(options, share):
    target = reviews("books", share, seed=1)
    model = fit(target.X_train, **options)
    assert model.target_prior_[1] == pytest.approx(share, abs=0.08)
    # Both are near the ceiling that the misleading reviews set.
    assert (
        model.score(target.X_test, target.y_test) > fit(**options).score(target.X_test, target.y_test) - 0.01
    )


@pytest.mark.parametrize("filler", [None, "", "No comment.", "Great, excellent."])
def test_copies_of_one_text_do_not_sway_the_estimate(filler):
    target = reviews("books", 0.1, seed=1).X_train
    assert fit(target + [filler] * 900).target_prior_ == pytest.approx(fit(target).target_prior_, abs=0.03)


def test_of_a_large_target_only_a_sample_is_read(monkeypatch):
    monkeypatch.setattr("fastsda._classifier.unlabeled.SAMPLE_SIZE", 300)
    monkeypatch.setattr("fastsda._classifier.unlabeled.LARGE_SIZE", 500)
    target = sorted(reviews("books", 0.9, seed=1).X_train)
    marked = [f"{text} mark{row // 2}" for row, text in enumerate(target)]
    model = fit(marked)
    n_marks = sum(term.startswith("mark") for term in model.vectorizer_.get_feature_names_out())
    assert 40 < n_marks < 120  # of 300, each of which needs both of its rows
    assert model.target_prior_[1] == pytest.approx(0.9, abs=0.08)


def test_the_shares_of_three_classes_are_found_in_a_dense_matrix():
    X, y = make_blobs(4000, 5, centers=3, cluster_std=6, random_state=0)
    is_kept = (np.arange(len(y)) >= 1000) & ((y == 0) | (np.arange(len(y)) % 8 == 0))
    model = TransferClassifier().fit(X[:1000], y[:1000], X_target=X[is_kept])
    assert_allclose(list(model.target_prior_.values()), np.bincount(y[is_kept]) / is_kept.sum(), atol=0.06)
    plain = TransferClassifier().fit(X[:1000], y[:1000])
    assert model.score(X[is_kept], y[is_kept]) > plain.score(X[is_kept], y[is_kept]) + 0.03


def test_word_vectors_keep_the_skew():
    class Random:
        def encode(self, words):
            return np.array([np.random.default_rng(zlib.crc32(w.encode())).normal(size=8) for w in words])

    target = reviews("books", 0.9, seed=1)
    assert fit(target.X_train, vectors=Random()).target_prior_[1] == pytest.approx(0.9, abs=0.08)


@pytest.mark.parametrize("share", [0, 0.1, 0.9])
@pytest.mark.parametrize("n_source", [8, 600])
@doubted("few_labelled_rows", "little_shared_vocabulary")
def test_a_teacher_keeps_the_skew(share, n_source):
    target = reviews("kitchen", share)
    teacher = Knowing(BOOKS.X_train + target.X_train, np.r_[BOOKS.y_train, target.y_train], noise=0.3)
    rows = np.concatenate([np.flatnonzero(BOOKS.y_train == label)[: n_source // 2] for label in (0, 1)])
    model = TransferClassifier(teacher=teacher, random_state=0)
    model.fit([BOOKS.X_train[row] for row in rows], BOOKS.y_train[rows], X_target=target.X_train)
    assert model.target_prior_[1] == pytest.approx(share, abs=0.12)
    assert model.score(target.X_train, target.y_train) > 0.9
    assert model.set_params(defer=1).score(target.X_train, target.y_train) > 0.93


def test_the_balanced_decision_divides_by_the_estimate():
    target = reviews("books", 0.9, seed=1)
    model = fit(target.X_train)
    likeliest = model.predict(target.X_test)
    balanced = model.set_params(decision="balanced").predict(target.X_test)
    ratios = model.predict_proba(target.X_test) / list(model.target_prior_.values())
    assert_array_equal(balanced, ratios.argmax(axis=1))
    found = [recall_score(target.y_test, each, pos_label=0) for each in (likeliest, balanced)]
    assert found[1] > found[0] + 0.1


def test_a_given_prior_is_the_mean_of_the_targets_probabilities():
    target = reviews("kitchen", 0.85)
    model = fit(target.X_train, target_prior={0: 0.15, 1: 0.85})
    assert model.target_prior_ == pytest.approx({0: 0.15, 1: 0.85})
    assert model.predict_proba(target.X_train)[:, 1].mean() == pytest.approx(0.85, abs=0.01)
    wrong = fit(target.X_train, target_prior={0: 0.5, 1: 0.5})
    assert model.score(target.X_test, target.y_test) > wrong.score(target.X_test, target.y_test) + 0.1


@pytest.mark.parametrize("target", [None, reviews("kitchen", 1).X_train[:99]], ids=["none", "small"])
def test_without_enough_of_a_target_the_shares_are_those_of_training(target):
    assert fit(target).target_prior_ == pytest.approx({0: 0.5, 1: 0.5})


def test_checked_rows_replace_the_estimate_and_shares_need_them():
    model = fit(reviews("books", 0.9, seed=1).X_train)
    with pytest.raises(ValueError, match="checked rows"):
        model.shares(KITCHEN.X_test)
    model.calibrate(BOOKS.X_test[:200], BOOKS.y_test[:200])
    assert model.target_prior_[1] == pytest.approx(BOOKS.y_test[:200].mean(), abs=0.01)


def test_a_file_keeps_the_estimate(tmp_path):
    target = reviews("books", 0.9, seed=1)
    model = fit(target.X_train, decision="balanced")
    save(model, tmp_path / "model.fsda")
    assert load(tmp_path / "model.fsda").target_prior_ == model.target_prior_
    assert_array_equal(
        Predictor(tmp_path / "model.fsda").predict(target.X_test), model.predict(target.X_test)
    )


@pytest.mark.parametrize("label", [0, 1])
@pytest.mark.slow
def test_real_reviews_of_one_class(real_data, label):
    books, kitchen = real_data("mtl16", domains=["books", "kitchen_housewares"]).values()
    target = [text for text, y in zip(kitchen.X_train, kitchen.y_train, strict=True) if y == label]
    model = TransferClassifier(random_state=0).fit(books.X_train, books.y_train, X_target=target)
    plain = TransferClassifier(representation=None, random_state=0).fit(books.X_train, books.y_train)
    assert model.score(target, [label] * len(target)) > plain.score(target, [label] * len(target)) + 0.05
    model.set_params(decision="balanced")
    assert model.score(kitchen.X_test, kitchen.y_test) > plain.score(kitchen.X_test, kitchen.y_test) - 0.015
