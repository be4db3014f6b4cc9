"""transfer_matrix and reverse_validation_score."""

from collections import Counter
from dataclasses import replace
from typing import ClassVar

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_val_predict
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer, FunctionTransformer, StandardScaler
from sklearn.svm import LinearSVC
from support import doubted

from fastsda import MSDA, TransferClassifier
from fastsda._input.parameters import draw_seed
from fastsda._linear import assign_folds, duplicate_groups
from fastsda.baselines import SCL
from fastsda.datasets import Domain, make_reviews
from fastsda.evaluation import reverse_validation_score, transfer_matrix

DOMAINS = make_reviews(300, domains=["books", "dvd", "kitchen"], n_test=200, n_unlabeled=500, random_state=0)
WORDS = FrozenEstimator(CountVectorizer(binary=True).fit([t for d in DOMAINS.values() for t in d.X_train]))


def test_errors_are_those_of_a_linear_svm_by_source_and_target():
    svms = [LinearSVC(C=0.1).fit(WORDS.transform(d.X_train), d.y_train) for d in DOMAINS.values()]
    expected = [
        [1 - svm.score(WORDS.transform(d.X_test), d.y_test) for d in DOMAINS.values()] for svm in svms
    ]
    matrix = transfer_matrix(DOMAINS, vectorizer=WORDS, C=0.1)
    assert matrix.domains == list(DOMAINS)
    assert_allclose(matrix.errors, expected, atol=0.0051)
    assert matrix.mean_transfer_error == pytest.approx((matrix.errors.sum() - matrix.errors.trace()) / 6)


@pytest.mark.slow
def test_msda_lowers_the_transfer_error():
    raw, adapted = (transfer_matrix(DOMAINS, model, vectorizer=WORDS) for model in (None, MSDA(noise=0.5)))
    assert adapted.mean_transfer_error < raw.mean_transfer_error - 0.03


@pytest.mark.parametrize(
    ("options", "n_rows"),
    [({}, [3000]), ({"fit_on_test": False}, [2400]), ({"shared": False}, [2000] * 3)],
)
def test_what_the_representation_is_fitted_on(options, n_rows):
    class Spy(FunctionTransformer):
        seen: ClassVar = []

        def fit(self, X, y=None):
            self.seen.append(X.shape[0])
            return super().fit(X)

    transfer_matrix(DOMAINS, Spy(), vectorizer=WORDS, C=0.1, **options)
    assert Spy.seen == n_rows


def test_a_frozen_representation_is_used_as_it_is():
    domains = {
        name: Domain(WORDS.transform(d.X_train), d.y_train, WORDS.transform(d.X_test), d.y_test)
        for name, d in DOMAINS.items()
    }
    frozen = FrozenEstimator(MSDA(n_layers=1, output_layers=[0]).fit(domains["dvd"].X_train))
    assert_allclose(transfer_matrix(domains, frozen).errors, transfer_matrix(domains).errors, atol=0.0051)


def test_bad_domains_are_named():
    books = DOMAINS["books"]
    with pytest.raises(ValueError, match="two or more"):
        transfer_matrix({"books": books})
    with pytest.raises(ValueError, match="'short' has 300 rows"):
        transfer_matrix({"books": books, "short": Domain(books.X_train, [0, 1], books.X_test, books.y_test)})


def converted(domains, change):
    return {
        name: replace(
            d, X_train=change(d.X_train), X_test=change(d.X_test), X_unlabeled=change(d.X_unlabeled)
        )
        for name, d in domains.items()
    }


SMALL = make_reviews(60, domains=["books", "dvd", "kitchen"], n_test=40, n_unlabeled=60, random_state=0)
PAIR = {name: SMALL[name] for name in ("books", "kitchen")}
COUNTS = converted(PAIR, lambda texts: [Counter(text.split()) for text in texts])
DENSE = converted(PAIR, lambda texts: WORDS.transform(texts).toarray())


def errors_by_hand(domains, model):
    models = [clone(model).fit(d.X_train, d.y_train) for d in domains.values()]
    return [[1 - fitted.score(d.X_test, d.y_test) for d in domains.values()] for fitted in models]


def test_term_counts_become_the_presence_of_their_terms():
    document_frequency = Counter(
        t for d in COUNTS.values() for bag in d.X_train + d.X_test + d.X_unlabeled for t in bag
    )
    terms = [term for term, n in document_frequency.items() if n > 1]
    matrices = converted(COUNTS, lambda bags: np.array([[term in bag for term in terms] for bag in bags]))
    assert_allclose(transfer_matrix(COUNTS, C=0.1).errors, transfer_matrix(matrices, C=0.1).errors)


@pytest.mark.parametrize(
    ("domains", "model"),
    [
        (PAIR, make_pipeline(TfidfVectorizer(), LogisticRegression())),
        (PAIR, GridSearchCV(make_pipeline(WORDS, MultinomialNB()), {"multinomialnb__alpha": [0.1, 1]}, cv=2)),
        (COUNTS, make_pipeline(DictVectorizer(), MultinomialNB())),
        (DENSE, GaussianNB()),
        (DENSE, LinearDiscriminantAnalysis()),
    ],
    ids=["texts", "search", "term counts", "dense only", "also a transformer"],
)
@pytest.mark.slow
def test_a_classifier_gives_the_errors_that_it_gives_by_hand(domains, model):
    matrix = transfer_matrix(domains, model)
    assert_allclose(matrix.errors, errors_by_hand(domains, model))
    assert not matrix.representation_seconds.any()
    assert matrix.classifier_seconds.all()
    X, y = domains["kitchen"].X_train, domains["kitchen"].y_train
    folds = PredefinedSplit(assign_folds(y, duplicate_groups(X), draw_seed(0)))
    assert_allclose(matrix.validation_errors[1], np.mean(cross_val_predict(model, X, y, cv=folds) != y))


def test_a_classifier_of_matrices_gets_the_vectorisers_output():
    expected = errors_by_hand(PAIR, make_pipeline(WORDS, MultinomialNB()))
    assert_allclose(transfer_matrix(PAIR, MultinomialNB(), vectorizer=WORDS).errors, expected)
    assert transfer_matrix(PAIR, MultinomialNB()).errors.diagonal().max() < 0.4


@pytest.mark.parametrize("model", [TransferClassifier(random_state=0), SCL(n_components=3, random_state=0)])
@doubted("few_labelled_rows")
@pytest.mark.slow
def test_our_classifiers_adapt_to_each_target(model):
    books, kitchen = PAIR.values()
    target = kitchen.X_train + kitchen.X_unlabeled
    fitted = clone(model).fit(books.X_train, books.y_train, X_target=target, X_unlabeled=books.X_unlabeled)
    matrix = transfer_matrix(PAIR, model, fit_on_test=False)
    assert matrix.errors[0, 1] == pytest.approx(1 - fitted.score(kitchen.X_test, kitchen.y_test))


@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize("fit_on_test", [True, False])
def test_what_a_classifier_is_fitted_on(shared, fit_on_test):
    fits = []

    class Spy(BaseEstimator):
        def fit(self, X, y, X_target=None, X_unlabeled=None):
            fits.append((X, sorted(X_target), sorted(X_unlabeled or [])))

        def predict(self, X):
            return [0] * len(X)

    transfer_matrix(SMALL, Spy(), shared=shared, fit_on_test=fit_on_test, vectorizer="passthrough")
    books, dvd, kitchen = SMALL.values()
    spare = [d.X_unlabeled + d.X_test * fit_on_test for d in SMALL.values()]
    all_dvd, all_kitchen = dvd.X_train + spare[1], kitchen.X_train + spare[2]
    assert [fit[1:] for fit in fits if fit[0] == books.X_train] == [
        (sorted(spare[0]), sorted((all_dvd + all_kitchen) * shared)),
        (sorted(all_dvd), sorted(spare[0] + all_kitchen * shared)),
        (sorted(all_kitchen), sorted(spare[0] + all_dvd * shared)),
    ]
    assert len(fits) == 9 + 3 * 5


@pytest.mark.slow
def test_a_search_hands_the_target_on_whole():
    model = SCL(n_components=3, C=0.1, random_state=0)
    searched = transfer_matrix(PAIR, GridSearchCV(model, {"scale": [1.0]}, cv=2), fit_on_test=False)
    assert_array_equal(searched.errors, transfer_matrix(PAIR, model, fit_on_test=False).errors)


def test_a_representation_gets_texts_or_dense_rows_if_it_needs_them():
    steps = TfidfVectorizer(), TruncatedSVD(5, random_state=0)
    whole, apart = (
        transfer_matrix(PAIR, make_pipeline(*steps)),
        transfer_matrix(PAIR, steps[1], vectorizer=steps[0]),
    )
    assert_allclose(whole.errors, apart.errors)
    assert transfer_matrix(DENSE, StandardScaler()).errors.diagonal().max() < 0.45


@pytest.mark.parametrize("domains", [PAIR, COUNTS], ids=["texts", "term counts"])
@pytest.mark.parametrize("method", [None, MSDA(n_layers=1), SCL(n_components=3, C=0.1, random_state=0)])
@pytest.mark.slow
def test_pandas_output_changes_nothing(domains, method):
    expected = transfer_matrix(domains, method).errors
    with config_context(transform_output="pandas"):
        assert_allclose(transfer_matrix(domains, method).errors, expected)


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        (MSDA, {}, "a transformer such as"),
        ("msda", {}, "a transformer such as"),
        (Ridge(), {}, "a transformer such as"),
        (make_pipeline(Binarizer(), SCL()), {}, "SCL would get no X_target"),
        (SCL(), {"C": 1.0}, "Set it on the classifier"),
        (KMeans(), {"vectorizer": "tfidf"}, "passthrough"),
    ],
)
def test_a_method_that_cannot_be_measured_is_refused(method, options, message):
    with pytest.raises(ValueError, match=message):
        transfer_matrix(PAIR, method, **options)


@doubted("near_chance", "weak_transfer")
def test_reverse_validation_prefers_what_works():
    books, kitchen = DOMAINS["books"], DOMAINS["kitchen"]

    def score(**options):
        model = TransferClassifier(vectorizer=WORDS, random_state=0, **options)
        return reverse_validation_score(model, books.X_train, books.y_train, X_target=kitchen.X_unlabeled)

    assert score() > score(classifier="svm", representation=FunctionTransformer(lambda X: X[:, :3])) + 0.1
    assert (
        score(classifier="svm", representation=FunctionTransformer(lambda X: np.ones((X.shape[0], 1)))) == 0.5
    )
