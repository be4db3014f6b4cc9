"""The default classifier on raw texts: the one pass, the tokens that users rely on, and explanations."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import doubted

from fastsda import TransferClassifier
from fastsda._classifier.features import folded
from fastsda._model import TermTable
from fastsda.datasets import make_reviews

BOOKS, KITCHEN = make_reviews(300, domains=["books", "kitchen"], random_state=0).values()


def adapted(labels=BOOKS.y_train, **options):
    return TransferClassifier(random_state=0, **options).fit(BOOKS.X_train, labels, X_target=KITCHEN.X_train)


def marked_by(bad, good):
    texts = [f"item {row // 2} {(bad, good)[row % 2]}" for row in range(100)]
    return TransferClassifier(random_state=0).fit(texts, ["bad", "good"] * 50)


@pytest.mark.parametrize("representation", ["auto", None])
@pytest.mark.parametrize("labels", [BOOKS.y_train, BOOKS.y_train + 2 * (np.arange(300) % 2)], ids=["2", "4"])
@doubted("weak_transfer")
def test_the_model_is_a_table_and_its_explanations_add_up(labels, representation):
    model, texts = adapted(labels, representation=representation), KITCHEN.X_test[:30]
    assert isinstance(model._model.scorer, TermTable)
    scores = model.decision_function(texts).reshape(len(texts), -1)
    totals = [sum(effect for _, effect in terms) for terms in model.explain(texts, top=10_000)]
    assert_allclose(
        totals + model.classifier_.intercept_[scores.argmax(axis=1)], scores.max(axis=1), atol=1e-4
    )


def test_folding_the_code_into_the_weights_changes_no_score():
    rng, model = np.random.default_rng(0), adapted()
    terms = model._steps.parts(model.vectorizer_.transform(KITCHEN.X_test))[0]
    projection = model._steps.features.projection
    features = np.hstack([terms.toarray(), projection.code(terms), np.ones((terms.shape[0], 1))])
    weights = rng.normal(size=(3, features.shape[1]))
    by_term = folded(weights, [projection])
    assert_allclose(terms @ by_term[:, :-1].T + by_term[:, -1], features @ weights.T, atol=1e-4)


def test_emoticons_decide():
    assert marked_by(":(", ":)").predict(["so :-(", "so :)"]).tolist() == ["bad", "good"]


def test_turkish_capitals_match_their_small_letters():
    assert marked_by("kırık", "iyi").predict(["KIRIK", "İYİ"]).tolist() == ["bad", "good"]


@pytest.mark.parametrize(
    ("options", "shares"),
    [
        ({}, [0.5, 0.5]),
        ({"class_weight": None}, [0.25, 0.75]),
        ({"target_prior": {0: 0.9, 1: 0.1}}, [0.9, 0.1]),
    ],
)
@doubted("near_chance", "weak_transfer")
def test_a_text_without_a_known_word_gets_the_assumed_shares(options, shares):
    model = adapted(np.arange(300) % 4 > 0, **options)
    texts = [
        "qwzx zzzz",
        "",
        "\ud800",
        "Очень плохо, ужасно.",
        "非常好，很喜欢。",
        "سيء جدا، لا أنصح به.",
        ". , .",
    ]
    assert_allclose(model.predict_proba(texts), [shares] * len(texts), atol=1e-6)


@doubted("few_labelled_rows", "near_chance")
def test_an_explanation_shows_terms_as_the_text_has_them():
    text = "It isn't good and NOT cheap :-)"
    model = TransferClassifier(random_state=0).fit([text, "It is good and cheap"] * 30, [0, 1] * 30)
    terms = [term for term, _ in model.explain([text], top=100)[0]]
    assert {"not cheap", ":-)"} <= set(terms)
    assert [term for term in terms if term not in text.lower()] == []


def test_top_terms_average_the_explanations():
    model, texts, totals = adapted(), KITCHEN.X_test[:50], {}
    for explanation in model.explain(texts, top=10_000):
        for term, effect in explanation:
            totals[term] = totals.get(term, 0) + effect / len(texts)
    for sign, found in zip((-1, 1), model.top_terms(texts, top=5).values(), strict=True):
        assert found == [(term, pytest.approx(sign * totals[term])) for term, _ in found]
        assert [effect for _, effect in found] == sorted((effect for _, effect in found), reverse=True)
        assert len(found) == 5


def test_a_text_is_explained_alike_in_any_batch(monkeypatch):
    # No negation may reach into the next text, and no pair may span two.
    texts = [*KITCHEN.X_test[:20], "It is not", "great", "", "?!", "isn't", "awful, never", "zzz", "très bad"]
    model = adapted()
    together = model.explain(texts, top=4)
    assert together == [model.explain([text], top=4)[0] for text in texts]
    assert [term for term, _ in together[21]] == ["great"]
    monkeypatch.setattr("fastsda._model.scorer._CELLS_AT_ONCE", 300)
    assert model.explain(texts, top=4) == together
