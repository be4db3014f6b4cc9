"""TransferClassifier among scikit-learn, pandas, polars and skada, and on bad input."""

import pickle
from importlib.util import find_spec

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator
from support import doubted, run_python

from fastsda import MSDA, TransferClassifier, Unlabeled
from fastsda.datasets import make_reviews

pytestmark = doubted("weak_transfer")  # so few rows teach little

BOOKS, KITCHEN = make_reviews(
    120, domains=["books", "kitchen"], n_unlabeled=120, n_test=30, random_state=0
).values()
X, Y, TARGET, TEST = BOOKS.X_train, BOOKS.y_train, KITCHEN.X_unlabeled, KITCHEN.X_test


def small(**options):
    return TransferClassifier(random_state=0, **options).set_params(vectorizer__max_features=200)


@pytest.fixture(scope="module")
def model():
    return small().fit(X, Y, X_target=TARGET)


def assert_same(found, model):
    assert_allclose(found.decision_function(TEST), model.decision_function(TEST), atol=1e-5)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("classifier", ["auto", "svm"])
@doubted("few_labelled_rows", "near_chance", "small_class")
def test_check_estimator(classifier):
    reason = "a weight applies to a row's label; the unsupervised steps count each row once"
    expected = {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")}
    check_estimator(TransferClassifier(classifier=classifier), expected_failed_checks=expected)


@pytest.mark.parametrize(
    "container",
    [
        tuple,
        np.array,
        pd.Series,
        pl.Series,
        lambda x: pd.DataFrame({"a": x}),
        lambda x: pl.DataFrame({"a": x}),
    ],
    ids=["tuple", "array", "pandas", "polars", "pandas frame", "polars frame"],
)
def test_containers(model, container):
    found = small().fit(container(X), pd.Series(Y, index=Y), X_target=container(TARGET))
    assert_allclose(found.decision_function(container(TEST)), model.decision_function(TEST), atol=1e-5)


@pytest.mark.parametrize("classes", [(-1, 1), (False, True), ("", "yes"), (0.0, 2.0)])
@doubted("empty_label")
def test_no_label_means_unlabelled(model, classes):
    found = small().fit(X, [classes[label] for label in Y], X_target=TARGET)
    assert found.predict(TEST).tolist() == [classes[label] for label in model.predict(TEST)]


def test_a_target_may_come_wrapped_or_in_named_pieces(model):
    assert_same(small().fit(X, Y, X_target=Unlabeled({"a": TARGET[:50], "b": TARGET[50:]})), model)


@pytest.mark.parametrize("filler", [-1, None, float("nan"), "?"])
def test_the_labels_of_target_rows_are_never_read(model, filler):
    rows = X + TARGET, [*Y, *[filler] * len(TARGET)]
    domains = [1] * len(X) + [-2] * len(TARGET)
    found = small().fit(*rows, sample_domain=domains)
    assert_same(found, model)
    assert found.score(*rows, sample_domain=domains) == model.score(X, Y)


def test_pickle_and_joblib(model, tmp_path):
    assert_same(pickle.loads(pickle.dumps(model)), model)
    joblib.dump(model, tmp_path / "model")
    assert_same(joblib.load(tmp_path / "model", mmap_mode="r"), model)


def test_in_a_pipeline(model):
    pipeline = make_pipeline(FunctionTransformer(list), small())
    assert_same(pipeline.fit(X, Y, transferclassifier__X_target=TARGET), model)


@doubted("weak_transfer")
@pytest.mark.slow
def test_a_search_passes_an_unlabeled_target_whole():
    assert len(TARGET) == len(X)  # so that scikit-learn would cut it up

    def self_trained(fitted, X, y):
        return float(fitted.self_trained_)  # which half of the target is too little for

    search = GridSearchCV(small(), {"representation__noise": [0.5, 0.7]}, cv=2, scoring=self_trained)
    assert search.fit(X, Y, X_target=Unlabeled(TARGET)).best_score_ == 1
    assert search.best_estimator_.representation_.noise == search.best_params_["representation__noise"]


@pytest.mark.slow
@pytest.mark.skipif(not find_spec("skada"), reason="needs skada")
def test_in_skadas_pipelines():
    """In a process of its own, since importing skada changes scikit-learn's settings."""
    result = run_python("""
        import numpy as np
        from skada import make_da_pipeline
        from skada.metrics import PredictionEntropyScorer
        from skada.model_selection import SourceTargetShuffleSplit
        from sklearn.feature_extraction.text import CountVectorizer
        from sklearn.model_selection import cross_validate
        from sklearn.preprocessing import Binarizer
        from fastsda import TransferClassifier
        from fastsda.datasets import make_reviews

        a, b = make_reviews(200, domains=["books", "kitchen"], random_state=0).values()
        X = CountVectorizer().fit_transform(a.X_train + b.X_train).toarray()
        y, domains = np.r_[a.y_train, [-1] * 200], np.repeat([1, -2], 200)
        pipeline = make_da_pipeline(Binarizer(), TransferClassifier(random_state=0))
        pipeline.fit(X, y, sample_domain=domains)
        direct = TransferClassifier(random_state=0).fit(X[:200] > 0, y[:200], X_target=X[200:] > 0)
        assert np.allclose(pipeline.predict_proba(X[200:]), direct.predict_proba(X[200:] > 0), atol=1e-3)
        assert pipeline.score(X[200:], b.y_train) > 0.6
        search = dict(cv=SourceTargetShuffleSplit(2), scoring=PredictionEntropyScorer(), error_score="raise")
        scores = cross_validate(pipeline, X, y, params={"sample_domain": domains}, **search)["test_score"]
        assert np.isfinite(scores).all()
    """)
    assert result.returncode == 0, result.stderr


def test_frozen_parts_are_reused(model):
    frozen = {name: FrozenEstimator(getattr(model, f"{name}_")) for name in ("vectorizer", "representation")}
    assert_same(TransferClassifier(random_state=0, **frozen).fit(X, Y, X_target=TARGET), model)


def test_a_matrix_gives_what_its_texts_give():
    model = TransferClassifier(vectorizer=CountVectorizer(), random_state=0).fit(X, Y, X_target=TARGET)
    matrix = model.vectorizer_.transform
    found = TransferClassifier(
        representation=FrozenEstimator(model.representation_), C=model.C_, random_state=0
    )
    found.fit(matrix(X), Y, X_target=matrix(TARGET).toarray())
    assert_array_equal(found.predict(matrix(TEST)), model.predict(TEST))


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({}, {"X": X[0]}, "Put it in a list"),
        ({}, {"X": [7, *X[1:]]}, "Row 0 of X"),
        ({}, {"X": pd.DataFrame({"a": X, "b": X})}, "just the column"),
        ({}, {"y": Y[1:]}, "inconsistent numbers"),
        ({}, {"y": np.zeros(len(X))}, "only one class"),
        ({}, {"y": [None, *Y[1:]]}, "missing labels"),
        ({}, {"y": [np.nan, *Y[1:]]}, "X_target"),
        ({}, {"X_target": np.ones((3, 4))}, "mixes texts with a matrix"),
        ({}, {"X_target": ["fine", 0.5]}, "Row 1 of X_target"),
        ({}, {"sample_weight": -np.ones(len(X))}, "negative"),
        ({}, {"sample_domain": -np.ones(len(X))}, "every row as target"),
        ({"C": 0}, {}, "C, unless"),
        ({"classifier": "tree"}, {}, "classifier must be"),
        ({"representation": MSDA}, {}, "representation must be"),
        ({"classifier": MultinomialNB(), "C": 1}, {}, "no parameter C"),
        ({"class_weight": "even"}, {}, "class_weight must be"),
        ({"target_prior": {0: 0.5, 2: 0.5}}, {}, "Make them agree"),
        ({"target_prior": {0: 0.5, 1: 0.9}}, {}, "add up to 1"),
        ({"self_training": "yes"}, {}, "self_training"),
        ({"representation": FrozenEstimator(MSDA().fit(np.eye(3)))}, {}, "frozen vectorizer"),
        ({"representation": FunctionTransformer(lambda X: X.toarray() * np.nan)}, {}, "gave NaN"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing_fitted(options, arguments, message):
    model = TransferClassifier(**options)
    with pytest.raises(ValueError, match=message):
        model.fit(**({"X": X, "y": Y} | arguments))
    with pytest.raises(NotFittedError):
        model.predict(TEST)


def test_a_failed_refit_leaves_the_old_model(model):
    again = clone(model).fit(X, Y, X_target=TARGET)
    with pytest.raises(ValueError, match="gave NaN"):
        again.set_params(representation=FunctionTransformer(lambda X: X.toarray() * np.nan)).fit(TARGET, Y)
    assert_same(again, model)


def test_predicting_on_another_kind_of_input_is_refused(model):
    with pytest.raises(ValueError, match="fitted on texts"):
        model.predict(CountVectorizer().fit_transform(TEST))
