import runpy
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.svm import LinearSVC

from fastsda.datasets import make_reviews

ORACLE = Path(__file__).parents[2] / "benchmarks" / "baselines" / "msda_numpy.py"


def test_sizes_and_class_shares():
    data = make_reviews(50, n_test=20, n_unlabeled=7, positive_share=0.8, random_state=0)
    assert list(data) == ["books", "dvd", "electronics", "kitchen"]
    for domain in data.values():
        assert [len(domain.X_train), len(domain.X_test), len(domain.X_unlabeled)] == [50, 20, 7]
        assert_array_equal(np.bincount(domain.y_train), [10, 40])
        assert_array_equal(np.bincount(domain.y_test), [4, 16])
        assert all(text[0].isupper() and text.endswith(".") and "\n" not in text for text in domain.X_train)
        assert not set(domain.X_train) & set(domain.X_test)


def test_no_unlabeled_reviews_is_none():
    assert make_reviews(5, domains="dvd", n_unlabeled=0)["dvd"].X_unlabeled is None


def test_the_seed_alone_decides_each_part():
    def kitchen(**options):
        return make_reviews(20, n_unlabeled=0, **options)["kitchen"].X_train

    assert kitchen(random_state=1) == kitchen(random_state=1, domains=["kitchen"], n_test=3)
    assert kitchen(random_state=1) == kitchen(random_state=np.random.RandomState(1))
    assert kitchen(random_state=1) != kitchen(random_state=2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_samples": -1}, "n_samples"),
        ({"n_test": 0.2}, "n_test"),
        ({"n_unlabeled": None}, "n_unlabeled"),
        ({"positive_share": 1.5}, "positive_share"),
        ({"positive_share": float("nan")}, "positive_share"),
        ({"domains": ["toys"]}, "'toys'. Choose from: books, dvd, electronics, kitchen"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make_reviews(**options)


@pytest.mark.slow
def test_msda_recovers_much_of_the_transfer_gap():
    n_train = 2000
    domains = list(make_reviews(n_train, n_unlabeled=0, random_state=0).values())
    texts = [text for domain in domains for text in domain.X_train + domain.X_test]
    X = CountVectorizer(binary=True, ngram_range=(1, 2), max_features=1000).fit_transform(texts)
    rows = np.arange(len(texts)).reshape(len(domains), -1)

    def accuracies(features):
        scores = np.empty((len(domains), len(domains)))
        for i, source in enumerate(domains):
            svm = LinearSVC(C=0.01, random_state=0).fit(features[rows[i, :n_train]], source.y_train)
            scores[i] = [svm.score(features[rows[j, n_train:]], d.y_test) for j, d in enumerate(domains)]
        return scores.diagonal().mean(), scores[~np.eye(len(domains), dtype=bool)].mean()

    in_domain, raw = accuracies(X)
    _, adapted = accuracies(runpy.run_path(str(ORACLE))["fit_transform"](X, noise=0.8, n_layers=1)[0])
    assert 0.84 < in_domain < 0.91
    assert raw < in_domain - 0.08
    assert adapted - raw > (in_domain - raw) / 3
