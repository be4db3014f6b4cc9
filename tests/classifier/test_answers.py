"""What an analyst asks next: new classes, shares by group, the balanced decision, and phrases."""

import copy
import tracemalloc
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score
from support import doubted

from fastsda import Predictor, TransferClassifier, load, save
from fastsda.datasets import make_reviews

pytestmark = doubted("weak_transfer", "little_shared_vocabulary")

RNG, NAMES = np.random.default_rng(0), np.array(["negative", "positive"])
BOOKS = make_reviews(500, domains=["books"], random_state=0)["books"]
SHARES = {"pan": 0.2, "pot": 0.5, "toaster": 0.8, "kettle": 0.9}
PARTS = [
    make_reviews(500, domains=["kitchen"], positive_share=share, random_state=seed)["kitchen"]
    for seed, share in enumerate(SHARES.values())
]
ORDER = RNG.permutation(2000)
X = np.array([text for part in PARTS for text in part.X_train], object)[ORDER]
Y, GROUPS = (
    NAMES[np.concatenate([part.y_train for part in PARTS])][ORDER],
    np.repeat(list(SHARES), 500)[ORDER],
)

#: A third of these ask a question, and are of neither class.
ASKED = np.array([f"When does shop {RNG.integers(99)} deliver the {word}?" for word in GROUPS], object)
IS_NEUTRAL = RNG.random(2000) < 1 / 3
MIXED, MIXED_Y = np.where(IS_NEUTRAL, ASKED, X), np.where(IS_NEUTRAL, "neutral", Y).astype(object)


def fit(target=X, labels=NAMES, **options):
    return TransferClassifier(random_state=0, **options).fit(
        BOOKS.X_train, labels[BOOKS.y_train], X_target=target
    )


@pytest.fixture(scope="module")
def calibrated():
    return fit().calibrate(X[:150], Y[:150])


@pytest.fixture(scope="module")
def mixed():
    return fit(MIXED)


def assert_covered(shares, labels):
    for label, share in shares.items():
        assert share.low < np.mean(labels == label) < share.high, label
        assert share.estimate == pytest.approx(np.mean(labels == label), abs=0.07), label


def test_a_new_label_is_learned_counted_saved_and_forgotten(mixed, tmp_path):
    model = copy.deepcopy(mixed).calibrate(MIXED[:100], MIXED_Y[:100])
    assert model.classes_.tolist() == ["negative", "neutral", "positive"]
    assert_covered(model.shares(MIXED), MIXED_Y)
    assert recall_score(MIXED_Y[100:] == "neutral", model.predict(MIXED[100:]) == "neutral") > 0.9
    assert "deliver" in dict(model.top_terms(MIXED)["neutral"])
    save(model, tmp_path / "model.fsda")
    assert_array_equal(Predictor(tmp_path / "model.fsda").predict_proba(MIXED), model.predict_proba(MIXED))
    assert load(tmp_path / "model.fsda").calibrate(X[:9], Y[:9]).classes_.tolist() == NAMES.tolist()


def test_a_classifier_of_the_users_own_takes_a_new_label_too(tmp_path):
    model = fit(MIXED, classifier=LogisticRegression(), representation=None).calibrate(
        MIXED[:200], MIXED_Y[:200]
    )
    save(model, tmp_path / "model.fsda")
    assert_covered(load(tmp_path / "model.fsda").shares(MIXED), MIXED_Y)
    assert model.decision_function(MIXED[:2]).shape == (2, 3)
    assert model.explain(MIXED[:1])[0]


@pytest.mark.parametrize("blank", [None, "", " ", np.nan])
def test_skipped_rows_are_a_class_and_those_not_reached_are_not(mixed, blank):
    labels = [blank if label == "neutral" or row >= 100 else label for row, label in enumerate(MIXED_Y[:300])]
    shares = copy.deepcopy(mixed).calibrate(MIXED[:300], labels).shares(MIXED)
    assert_covered(shares, np.where(IS_NEUTRAL, "(unnamed)", Y))
    assert list(shares) == ["(unnamed)", *NAMES]


def test_a_name_may_join_classes_that_are_numbers(tmp_path):
    labels = [{"negative": 0, "positive": 1}.get(label, label) for label in MIXED_Y[:100]]
    save(fit(MIXED, np.arange(2)).calibrate(MIXED[:100], labels), tmp_path / "model.fsda")
    model = load(tmp_path / "model.fsda")
    assert set(model.predict(MIXED).tolist()) == set(model.shares(MIXED)) == {0, 1, "neutral"}
    assert model.score(MIXED[:100], labels) > 0.8


def test_each_groups_share_is_covered_together_or_alone(calibrated):
    shares = calibrated.shares(X, by=GROUPS)
    assert list(shares) == sorted(SHARES)
    for name in SHARES:
        assert_covered(shares[name], Y[name == GROUPS])
        assert_covered(calibrated.shares(X[name == GROUPS]), Y[name == GROUPS])


@pytest.mark.filterwarnings("ignore:The model scores these")
def test_a_later_group_without_a_checked_row_gets_a_wider_interval(calibrated):
    later = make_reviews(500, domains=["kitchen"], positive_share=0.2, random_state=9)["kitchen"]
    share, known = (
        calibrated.shares(later.X_train)["positive"],
        calibrated.shares(X, by=GROUPS)["pan"]["positive"],
    )
    assert share.low < later.y_train.mean() < share.high
    assert share.high - share.low > known.high - known.low


def test_groups_may_come_in_any_column_or_in_batches(calibrated):
    expected, cuts = calibrated.shares(X, by=GROUPS), [7, 900]
    for by in (
        GROUPS.tolist(),
        pd.Series(GROUPS, dtype="category"),
        pl.Series(GROUPS),
        iter(np.split(GROUPS, cuts)),
    ):
        assert calibrated.shares((batch.tolist() for batch in np.split(X, cuts)), by=by) == expected


def test_rows_without_a_group_form_one_and_dates_stay_dates(calibrated):
    assert list(calibrated.shares(X, by=["b", None, np.nan, "", "a"] * 400)) == ["a", "b", None]
    days = pd.to_datetime(["2026-02-01", None, "2026-01-01", "2026-01-01"] * 500)
    for by in (days, days.to_numpy().astype("datetime64[ns]")):
        assert [day and day.date() for day in calibrated.shares(X, by=by)] == [
            date(2026, 1, 1),
            date(2026, 2, 1),
            None,
        ]


@pytest.mark.parametrize(
    ("by", "words"),
    [(GROUPS[1:], "fewer values"), ([*GROUPS, "pan"], "more values"), ("month", "each document's group")],
)
def test_groups_that_do_not_match_the_rows_are_refused(calibrated, by, words):
    with pytest.raises(ValueError, match=words):
        calibrated.shares(X, by=by)


def test_too_many_groups_are_refused(calibrated):
    with pytest.raises(ValueError, match="more than 10,000 groups"):
        calibrated.shares(["fine"] * 10_001, by=range(10_001))


def test_memory_does_not_grow_with_the_rows(calibrated):
    def peak(n_batches):
        tracemalloc.start()
        calibrated.shares((X.tolist() for _ in range(n_batches)), by=(GROUPS for _ in range(n_batches)))
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    assert peak(50) < 1.2 * peak(5)


def test_the_balanced_decision_finds_the_rare_class_and_moves_nothing_else(tmp_path):
    rare = GROUPS == "kettle"
    model = fit(X[rare], self_training=False).calibrate(X[rare][:100], Y[rare][:100])
    balanced = copy.deepcopy(model).set_params(decision="balanced")
    recalls = [
        recall_score(Y[rare], each.predict(X[rare]), pos_label="negative") for each in (model, balanced)
    ]
    assert recalls[0] + 0.2 < recalls[1]
    assert_array_equal(balanced.predict_proba(X), model.predict_proba(X))
    assert balanced.shares(X[rare]) == model.shares(X[rare])
    assert_array_equal(balanced.predict(X) == "positive", balanced.decision_function(X) > 0)
    save(balanced, tmp_path / "model.fsda")
    assert_array_equal(Predictor(tmp_path / "model.fsda").predict(X), balanced.predict(X))
    with pytest.raises(ValueError, match="'likeliest' or 'balanced'"):
        model.set_params(decision="fair").predict(X)


def test_before_calibrating_it_divides_by_the_assumed_shares():
    model = fit(target_prior={"negative": 0.1, "positive": 0.9}, decision="balanced")
    assert_array_equal(model.predict(X) == "positive", model.predict_proba(X)[:, 1] > 0.9)


def test_an_explanation_marks_words_and_whole_negations_and_adds_up(calibrated):
    texts = ["A great pan", "It isn't great, and the lid is not excellent", "we do n't recommend"]
    found = list(map(dict, calibrated.explain(texts, top=100)))
    assert set(found[0]) <= {"a", "great", "pan"}
    assert found[0]["great"] > 0 > found[1]["isn't great"]
    assert "not excellent" in found[1]
    assert not {"great", "not", "is not", "do"} & {*found[1], *found[2]}
    rest = calibrated.decision_function(texts) - [sum(terms.values()) for terms in found]
    assert_allclose(rest, rest[0], atol=1e-4)


@pytest.mark.slow
def test_top_terms_hold_no_function_words(calibrated):
    terms = {term for found in calibrated.top_terms(X, top=200).values() for term, _ in found}
    assert {"great", "awful"} <= terms
    assert not terms & {"the", "it", "is", ".", ",", "of the"}


def test_against_gives_new_phrases_with_their_counts_under_their_class(calibrated):
    ours = [
        f"{text} Battery fire." if label == "negative" else text
        for text, label in zip(X[:300], Y, strict=False)
    ]
    found = calibrated.top_terms([*ours, *["spam spam"] * 99], against=[*X[300:], "A battery fire."])
    assert found == {"negative": [("battery fire", np.sum(Y[:300] == "negative"), 1)], "positive": []}


def test_against_finds_nothing_in_random_groups_or_in_none(calibrated):
    splits = [RNG.random(len(X)) < share for share in (0.02, 0.2, 0.5) * 4]
    assert sum(any(calibrated.top_terms(X[split], against=X[~split]).values()) for split in splits) <= 1
    assert calibrated.top_terms([""], against=[None]) == {"negative": [], "positive": []}
