"""A part that the user brings behaves as it does when it is used by hand."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier, VotingClassifier
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer, TfidfVectorizer
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression, Perceptron, RidgeClassifier, SGDClassifier
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier, OutputCodeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import KBinsDiscretizer, MinMaxScaler, PolynomialFeatures, StandardScaler
from sklearn.svm import SVC, LinearSVC, NuSVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.class_weight import compute_sample_weight
from support import doubted

from fastsda import TransferClassifier
from fastsda.datasets import make_reviews

BOOKS, KITCHEN = make_reviews(200, domains=["books", "kitchen"], random_state=0).values()

CLASSIFIERS = [
    SVC(),
    SVC(decision_function_shape="ovo"),
    make_pipeline(StandardScaler(), NuSVC(decision_function_shape="ovo")),
    GridSearchCV(SVC(decision_function_shape="ovo"), {"C": [1, 2]}, cv=2),
    LinearSVC(random_state=0),
    LogisticRegression(),
    LogisticRegression(class_weight={"a": 1, "b": 9}),
    RidgeClassifier(),
    SGDClassifier(random_state=0),
    Perceptron(),
    LinearDiscriminantAnalysis(),
    GaussianNB(),
    KNeighborsClassifier(4),
    NearestCentroid(),
    DecisionTreeClassifier(max_depth=3, random_state=0),
    RandomForestClassifier(4, random_state=0),
    HistGradientBoostingClassifier(max_iter=2),
    CalibratedClassifierCV(RidgeClassifier(), cv=2),
    VotingClassifier([("bayes", GaussianNB()), ("ridge", RidgeClassifier())]),
    OneVsOneClassifier(RidgeClassifier()),
    OneVsRestClassifier(RidgeClassifier()),
    OutputCodeClassifier(RidgeClassifier(), code_size=4, random_state=0),
    DummyClassifier(strategy="constant", constant="b"),
]


def blobs(n_classes=2):
    """Source rows with labels, and target rows. The classes overlap, so that classifiers disagree."""
    X, y = make_blobs(240, 4, centers=n_classes, cluster_std=5, random_state=0)
    return X[:120].astype(np.float32), np.array(list("abcd"))[y[:120]], X[120:].astype(np.float32)


def alone(classifier, **options):
    options = {"representation": None, "class_weight": None} | options
    return TransferClassifier(classifier=classifier, random_state=0, **options)


def name(part):
    return type(part).__name__


@pytest.mark.parametrize("n_classes", [2, 3, 4])
@pytest.mark.parametrize("classifier", CLASSIFIERS, ids=name)
@doubted("near_chance", "weak_transfer")
@pytest.mark.slow
def test_a_classifier_predicts_as_by_hand(classifier, n_classes):
    X, y, target = blobs(n_classes)
    model, expected = (
        alone(classifier).fit(X, y, X_target=target),
        clone(classifier).fit(X, y).predict(target),
    )
    assert_array_equal(model.predict(target), expected)
    assert_array_equal(model.classifier_.predict(target), expected)
    assert_allclose(model.predict_proba(target).sum(axis=1), 1)


@pytest.mark.parametrize("n_classes", [3, 4])
def test_scores_by_pair_become_scores_by_class(n_classes):
    X, y, target = blobs(n_classes)
    model = alone(SVC(decision_function_shape="ovo")).fit(X, y)
    assert_allclose(model.decision_function(target), SVC().fit(X, y).decision_function(target), atol=1e-6)


@pytest.mark.parametrize(
    "representation",
    [
        StandardScaler(),
        MinMaxScaler(),
        PCA(2),
        TruncatedSVD(2, random_state=0),
        PolynomialFeatures(),
        Nystroem(gamma=0.01, n_components=20, random_state=0),
        KBinsDiscretizer(strategy="uniform"),
        make_union(PCA(1), StandardScaler()),
    ],
    ids=name,
)
def test_a_representation_is_fitted_on_both_domains_as_by_hand(representation):
    X, y, target = blobs()
    model = alone(RidgeClassifier(), representation=representation).fit(X, y, X_target=target)
    code = clone(representation).fit(np.vstack([X, target])).transform
    expected = RidgeClassifier().fit(code(X), y).decision_function(code(target))
    assert_allclose(model.decision_function(target), expected, atol=2e-3)


@pytest.mark.parametrize(
    "vectorizer",
    [
        CountVectorizer(),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3)),
        HashingVectorizer(n_features=256),
        make_pipeline(TfidfVectorizer(), TruncatedSVD(8, random_state=0)),
        make_union(CountVectorizer(), TfidfVectorizer()),
    ],
    ids=name,
)
@doubted("near_chance", "weak_transfer")
@pytest.mark.slow
def test_a_vectorizer_is_fitted_on_both_domains_as_by_hand(vectorizer):
    classifier = LogisticRegression(tol=1e-6)
    model = alone(classifier, vectorizer=vectorizer).fit(
        BOOKS.X_train, BOOKS.y_train, X_target=KITCHEN.X_train
    )
    terms = clone(vectorizer).fit(BOOKS.X_train + KITCHEN.X_train).transform
    expected = classifier.fit(terms(BOOKS.X_train), BOOKS.y_train).decision_function(terms(KITCHEN.X_test))
    offsets = model.decision_function(KITCHEN.X_test) - expected  # the target's shares may move the threshold
    assert np.ptp(offsets) < 0.02


@doubted("near_chance")
@pytest.mark.slow
def test_the_users_threshold_holds_until_something_moves_it():
    X, y, target = blobs()
    strict = FixedThresholdClassifier(LogisticRegression(), threshold=0.97, response_method="predict_proba")
    model, expected = alone(strict).fit(X, y, X_target=target), clone(strict).fit(X, y).predict(target)
    assert_array_equal(model.predict(target), expected)
    assert (expected != alone(LogisticRegression()).fit(X, y).predict(target)).mean() > 0.1

    with_prior = alone(strict, target_prior={"a": 0.2, "b": 0.8}).fit(X, y, X_target=target)
    assert with_prior.predict_proba(target)[:, 1].mean() == pytest.approx(0.8, abs=0.01)
    assert (with_prior.predict(target) == "b").mean() > 0.78
    model.calibrate(target[:30], ["b"] * 30)
    assert (model.predict(target) == "b").mean() > 0.8


def test_a_classifier_that_names_classes_by_position_still_works():
    X, y, target = blobs()
    classifier = LogisticRegression(class_weight={0: 1, 1: 9})
    expected = np.array(["a", "b"])[clone(classifier).fit(X, y == "b").predict(target).astype(int)]
    assert_array_equal(alone(classifier).fit(X, y).predict(target), expected)


@doubted("near_chance")
def test_class_weight_reaches_the_last_step_of_a_pipeline():
    X, y, target = blobs()
    pipeline, weights = make_pipeline(StandardScaler(), RidgeClassifier()), {"a": 1, "b": 9}
    by_hand = clone(pipeline).fit(X, y, ridgeclassifier__sample_weight=compute_sample_weight(weights, y))
    model = alone(pipeline, class_weight=weights).fit(X, y)
    assert_allclose(model.decision_function(target), by_hand.decision_function(target), atol=0.01)


@doubted("near_chance")
def test_class_weight_that_cannot_reach_the_classifier_is_a_warning():
    X, y, _ = blobs()
    with pytest.warns(UserWarning, match="KNeighborsClassifier takes no sample_weight"):
        alone(KNeighborsClassifier(), class_weight={"a": 1, "b": 9}).fit(X, y)


def test_a_dense_row_of_mostly_zeros_stays_dense():
    X = np.random.default_rng(0).normal(size=(80, 12))
    model = TransferClassifier(representation=StandardScaler()).fit(X, X[:, 0] > 0)
    together = model.decision_function(np.vstack([np.eye(12)[:1], X]))
    assert_allclose(model.decision_function(np.eye(12)[:1]), together[:1], atol=1e-5)


@pytest.mark.parametrize("options", [{}, {"vectorizer": TfidfVectorizer(), "classifier": RidgeClassifier()}])
@pytest.mark.slow
def test_pandas_output_changes_nothing(options):
    def scores():
        model = TransferClassifier(random_state=0, **options)
        model.fit(BOOKS.X_train, BOOKS.y_train, X_target=KITCHEN.X_train)
        return model.decision_function(KITCHEN.X_test)

    with config_context(transform_output="pandas"):
        found = scores()
    assert_array_equal(found, scores())


@doubted("weak_transfer")
def test_a_column_transformer_reads_a_frame_of_title_and_body():
    def frame(texts):
        return pd.DataFrame({"title": [text[:30] for text in texts], "body": texts})

    source, target = frame(BOOKS.X_train), frame(KITCHEN.X_train)
    columns = ColumnTransformer([(column, TfidfVectorizer(), column) for column in source])
    model = alone(RidgeClassifier(), vectorizer=columns).fit(source, BOOKS.y_train, X_target=target)
    terms = clone(columns).fit(pd.concat([source, target])).transform
    expected = RidgeClassifier().fit(terms(source), BOOKS.y_train).decision_function(terms(target))
    assert_allclose(model.decision_function(target), expected, atol=0.01)
    assert (
        TransferClassifier(vectorizer=columns).fit(source, BOOKS.y_train).score(source, BOOKS.y_train) > 0.8
    )


def test_a_list_of_batches_is_a_target():
    def scores(target):
        model = TransferClassifier(random_state=0).fit(BOOKS.X_train, BOOKS.y_train, X_target=target)
        return model.decision_function(KITCHEN.X_test)

    assert_array_equal(scores([KITCHEN.X_train[:70], [], KITCHEN.X_train[70:]]), scores(KITCHEN.X_train))


def test_threads_and_device_reach_a_fitted_model(cuda):
    X, y = CountVectorizer(binary=True, max_features=300).fit_transform(BOOKS.X_train), BOOKS.y_train
    model = TransferClassifier(classifier="svm", random_state=0).set_params(representation__rank=8).fit(X, y)
    expected = model.decision_function(X[:20])
    model.set_params(n_threads=1, device=cuda)
    assert (model.classifier_.n_threads, model.representation_.msda_.device) == (1, cuda)
    assert_allclose(model.decision_function(X[:20]), expected, atol=1e-3)


@pytest.mark.parametrize(("dtype", "kind"), [("Int64", "i"), ("UInt8", "i"), ("boolean", "b")])
def test_nullable_labels_keep_their_kind(dtype, kind):
    model = TransferClassifier().fit(BOOKS.X_train, pd.Series(BOOKS.y_train).astype(dtype))
    assert model.predict(KITCHEN.X_test).dtype.kind == kind


@pytest.mark.parametrize("classifier", ["auto", LogisticRegression()])
def test_no_rows_of_a_matrix_give_empty_arrays(classifier):
    X = CountVectorizer(binary=True, max_features=100).fit_transform(BOOKS.X_train)
    model = TransferClassifier(classifier=classifier, representation=None).fit(X, BOOKS.y_train)
    assert (model.predict(X[:0]).shape, model.predict_proba(X[:0]).shape) == ((0,), (0, 2))
