"""transfer_matrix and reverse_validation_score."""

from typing import ClassVar

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC

from fastsda import MSDA, TransferClassifier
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


def test_reverse_validation_prefers_what_works():
    books, kitchen = DOMAINS["books"], DOMAINS["kitchen"]

    def score(**options):
        model = TransferClassifier(vectorizer=WORDS, random_state=0, **options)
        return reverse_validation_score(model, books.X_train, books.y_train, X_target=kitchen.X_unlabeled)

    assert score() > score(classifier="svm", representation=FunctionTransformer(lambda X: X[:, :3])) + 0.1
    assert (
        score(classifier="svm", representation=FunctionTransformer(lambda X: np.ones((X.shape[0], 1)))) == 0.5
    )
