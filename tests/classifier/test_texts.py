"""The default classifier on raw texts: the one pass, the tokens that users rely on, and explanations."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastsda import TransferClassifier
from fastsda._classifier.scoring import OnePass
from fastsda.datasets import make_reviews

BOOKS, KITCHEN = make_reviews(300, domains=["books", "kitchen"], random_state=0).values()


def adapted(labels=BOOKS.y_train, **options):
    return TransferClassifier(random_state=0, **options).fit(BOOKS.X_train, labels, X_target=KITCHEN.X_train)


def marked_by(bad, good):
    texts = [f"item {row // 2} {(bad, good)[row % 2]}" for row in range(100)]
    return TransferClassifier(random_state=0).fit(texts, ["bad", "good"] * 50)


@pytest.mark.parametrize("representation", ["auto", None])
@pytest.mark.parametrize("labels", [BOOKS.y_train, BOOKS.y_train + 2 * (np.arange(300) % 2)], ids=["2", "4"])
def test_the_one_pass_gives_what_the_steps_give(labels, representation):
    one_pass, texts = adapted(labels, representation=representation)._scoring(), ["", *KITCHEN.X_test[:30]]
    assert isinstance(one_pass, OnePass)
    fused, stepwise = one_pass.score(texts, None), one_pass.steps.score(texts, None)
    assert_allclose(fused.scores, stepwise.scores, atol=1e-5)
    assert_array_equal(fused.known, stepwise.known)
    for fused, stepwise in zip(one_pass.omissions(texts), one_pass.steps.omissions(texts), strict=True):
        assert_array_equal(fused.columns, stepwise.columns)
        assert_allclose(fused.scores, stepwise.scores, atol=1e-4)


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
def test_a_text_without_a_known_term_gets_the_assumed_shares(options, shares):
    model = adapted(np.arange(300) % 4 > 0, **options)
    assert_allclose(model.predict_proba(["qwzx zzzz", "", "\ud800"]), [shares] * 3, atol=1e-6)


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
    ranked, found = sorted(totals, key=totals.get), model.top_terms(texts, top=5)
    assert dict(found[0]) == pytest.approx({term: -totals[term] for term in ranked[:5]})
    assert dict(found[1]) == pytest.approx({term: totals[term] for term in ranked[-5:]})
