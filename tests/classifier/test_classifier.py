"""What TransferClassifier learns."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_blobs
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from support import doubted

from fastsda import MSDA, SDA, TransferClassifier, TransferWarning
from fastsda.datasets import make_reviews


def reviews(n, name, **options):
    return make_reviews(n, domains=[name], n_unlabeled=n, random_state=0, **options)[name]


BOOKS, KITCHEN = reviews(600, "books"), reviews(600, "kitchen")
WORDS = CountVectorizer(binary=True)


def adapted(source=BOOKS, target=KITCHEN, **options):
    return TransferClassifier(random_state=0, **options).fit(
        source.X_train, source.y_train, X_target=target.X_unlabeled
    )


def unadapted(source=BOOKS):
    return TransferClassifier(representation=None, random_state=0).fit(source.X_train, source.y_train)


def accuracy(model):
    return balanced_accuracy_score(KITCHEN.y_test, model.predict(KITCHEN.X_test))


@pytest.fixture(scope="module")
def model():
    return adapted()


def test_adapting_beats_not_adapting(model):
    assert model.self_trained_ is True
    assert accuracy(model) > accuracy(unadapted()) + 0.04


def test_a_skewed_source_does_not_tilt_the_predictions():
    source = reviews(600, "books", positive_share=0.85)
    share = adapted(source=source).predict(KITCHEN.X_test).mean()
    assert share == pytest.approx(0.5, abs=0.12)
    assert share < 0.67 < unadapted(source).predict(KITCHEN.X_test).mean()


@doubted("near_chance", "weak_transfer")
def test_without_class_weights_the_common_class_is_favoured():
    model = adapted(source=reviews(600, "books", positive_share=0.85), class_weight=None)
    assert model.predict(KITCHEN.X_test).mean() > 0.8


def test_without_a_target_the_prior_moves_the_odds_by_bayes_rule():
    def odds(prior):
        model = TransferClassifier(representation=None, target_prior=prior, random_state=0)
        chances = model.fit(BOOKS.X_train, BOOKS.y_train).predict_proba(BOOKS.X_test)
        return chances[:, 1] / chances[:, 0]

    assert_allclose(odds({0: 0.2, 1: 0.8}) / odds(None), 4, rtol=1e-4)


def test_probabilities_are_calibrated_on_the_source_and_modest_on_the_target(model):
    confidence = model.predict_proba(KITCHEN.X_test).max(axis=1).mean()
    assert 0.6 < confidence < accuracy(model) + 0.03
    plain = unadapted()
    confidence = plain.predict_proba(BOOKS.X_test).max(axis=1).mean()
    assert confidence == pytest.approx(plain.score(BOOKS.X_test, BOOKS.y_test), abs=0.04)


@doubted("near_chance", "weak_transfer")
def test_self_training_is_left_out_where_it_is_not_safe():
    assert not adapted(target=reviews(40, "kitchen")).self_trained_
    shuffled = np.random.default_rng(0).permutation(BOOKS.y_train)
    model = TransferClassifier(random_state=0).fit(BOOKS.X_train, shuffled, X_target=KITCHEN.X_unlabeled)
    assert not model.self_trained_
    assert adapted(target=reviews(40, "kitchen"), self_training=True).self_trained_


@doubted("near_chance")
def test_repeated_rows_do_not_inflate_the_validation_score():
    labels = np.random.default_rng(0).integers(2, size=100)
    model = TransferClassifier(random_state=0).fit(BOOKS.X_train[:100] * 6, np.tile(labels, 6))
    assert model.validation_score_ < 0.7


@pytest.mark.parametrize("copy", ["{} Thanks.", "Update: {} I mean it.", "{0} {0}!"])
def test_near_copies_do_not_inflate_the_validation_score(copy):
    rng = np.random.default_rng(0)
    texts = [" ".join(f"w{word}" for word in rng.zipf(1.2, 30) % 5000) for _ in range(300)]
    with pytest.warns(TransferWarning, match="chance"):
        model = TransferClassifier(random_state=0).fit(
            texts + [copy.format(text) for text in texts], np.tile(rng.integers(2, size=300), 2)
        )
    assert model.validation_score_ < 0.6


@doubted("little_shared_vocabulary")
def test_several_classes_are_adapted():
    def documents(domain, n):
        rng, labels = np.random.default_rng(len(domain)), np.arange(n) % 3

        def text(label):
            topics = np.where(rng.random(8) < 0.6, label, rng.integers(3, size=8))
            return " ".join(
                f"{domain if k else 'shared'}{topic}w{rng.integers(6)}" for k, topic in enumerate(topics)
            )

        return list(map(text, labels)), np.array(["bad", "good", "mixed"])[labels]

    (X, y), (target, truth) = documents("book", 600), documents("kitchen", 600)
    model = TransferClassifier(random_state=0).fit(X, y, X_target=target)
    assert model.self_trained_
    assert (
        model.score(target, truth) > TransferClassifier(random_state=0).fit(X, y).score(target, truth) + 0.08
    )
    assert_array_equal(model.classes_[model.predict_proba(target).argmax(axis=1)], model.predict(target))


def test_dense_features_get_no_representation_and_any_scale_will_do():
    X, y = make_blobs(600, 5, centers=3, random_state=0)
    X *= [1e-4, 1, 1e4, 1, 1]
    model = TransferClassifier().fit(X[:300], y[:300], X_target=X[300:])
    assert model.representation_ is None
    assert model.score(X[300:], y[300:]) > 0.97


def test_all_predictions_come_from_one_score(model):
    scores, chances = model.decision_function(KITCHEN.X_test), model.predict_proba(KITCHEN.X_test)
    assert_array_equal(model.predict(KITCHEN.X_test), scores > 0)
    assert_array_equal(chances[:, 1] > 0.5, scores > 0)
    assert (np.diff(chances[np.argsort(scores), 1]) >= 0).all()


def test_a_rows_score_does_not_depend_on_its_batch_or_its_thread(model):
    texts = ["", *KITCHEN.X_test[:40]]
    with ThreadPoolExecutor(4) as threads:
        singly = np.concatenate(list(threads.map(lambda text: model.decision_function([text]), texts)))
    assert_allclose(singly, model.decision_function(texts), atol=1e-4)


def test_a_seed_repeats_its_result(model):
    assert_array_equal(adapted().decision_function(KITCHEN.X_test), model.decision_function(KITCHEN.X_test))


def test_an_effect_is_what_the_score_loses_without_the_term():
    model = adapted(vectorizer=WORDS)
    words = sorted(set(WORDS.build_analyzer()(KITCHEN.X_test[0])))
    explanation, nothing = model.explain([" ".join(words), ""], top=3)
    whole, *without = model.decision_function(
        [" ".join(w for w in words if w != out) for out in ["", *words]]
    )
    effects = dict(zip(words, whole - without, strict=True))
    assert [term for term, _ in explanation] == sorted(words, key=lambda word: -abs(effects[word]))[:3]
    assert dict(explanation) == pytest.approx({term: effects[term] for term, _ in explanation}, abs=1e-4)
    assert nothing == []


@doubted("few_labelled_rows", "little_shared_vocabulary", "near_chance")
def test_the_vocabulary_covers_the_target_and_other_domains():
    def terms(**unlabelled):
        model = TransferClassifier().fit(["good", "bad"] * 2, [1, 0] * 2, **unlabelled)
        return set(model.vectorizer_.get_feature_names_out())

    assert terms() == {"good", "bad"}
    assert terms(X_target=["pan"] * 2, X_unlabeled={"x": ["tv"] * 2}) == {"good", "bad", "pan", "tv"}


@doubted("weak_transfer")
@pytest.mark.slow
def test_a_stream_is_sampled_for_the_classifier_and_read_whole_for_the_representation(monkeypatch):
    class Batches:
        def __iter__(self):
            return (KITCHEN.X_unlabeled[start : start + 70] for start in range(0, 600, 70))

    options = {
        "vectorizer": FrozenEstimator(CountVectorizer(binary=True).fit(BOOKS.X_train + KITCHEN.X_unlabeled))
    }
    options |= {"representation": MSDA(n_layers=1), "self_training": True, "class_weight": None}
    options["classifier"] = KNeighborsClassifier()  # it tells how many rows it was given
    whole = adapted(**options)
    monkeypatch.setattr("fastsda._classifier.unlabeled.SAMPLE_SIZE", 200)
    streamed = TransferClassifier(**options).fit(BOOKS.X_train, BOOKS.y_train, X_target=Batches())
    assert (whole.classifier_.n_samples_fit_, streamed.classifier_.n_samples_fit_) == (1200, 800)
    assert_allclose(streamed.representation_.coefs_[0], whole.representation_.coefs_[0], atol=1e-3)


@pytest.mark.parametrize(
    "options",
    [
        {"classifier": "svm", "representation": MSDA(n_layers=1), "C": [0.01, 0.1]},
        {"representation": SDA(hidden_layer_sizes=(30,), max_epochs=2, random_state=0)},
        {"classifier": LogisticRegression(), "representation": None, "C": [0.1, 1], "self_training": True},
        {"classifier": MultinomialNB(), "representation": None},
        {"classifier": KNeighborsClassifier(25), "representation": MSDA(n_layers=2, output_layers=[-1])},
    ],
    ids=["svm", "sda", "logistic", "bayes", "neighbours"],
)
@doubted("weak_transfer")
def test_other_parts(options):
    model = adapted(vectorizer=WORDS, **options)
    assert accuracy(model) > 0.6
    for name in ("representation", "classifier"):
        if not isinstance(options.get(name, "auto"), str):
            assert type(getattr(model, f"{name}_")) is type(options[name])
    if "C" in options:
        assert model.C_ in options["C"]
    assert model.self_trained_ == options.get("self_training", "classifier" not in options)


@doubted("weak_transfer")
def test_a_device_gives_the_cpus_result(cuda):
    source, target = reviews(60, "books"), reviews(60, "kitchen")
    options = {"vectorizer": CountVectorizer(max_features=60)}
    model = adapted(source, target, device=cuda, **options)
    assert model.representation_.device == cuda
    expected = adapted(source, target, **options).decision_function(target.X_test)
    assert_allclose(model.decision_function(target.X_test), expected, atol=0.01)


@pytest.mark.slow
def test_real_reviews_gain_on_a_plain_classifier(real_data):
    books, kitchen = real_data("amazon4", domains=["books", "kitchen"]).values()
    model = TransferClassifier(random_state=0).fit(books.X_train, books.y_train, X_target=kitchen.X_test)
    assert model.score(kitchen.X_test, kitchen.y_test) > 0.83  # a linear SVM: 0.78
