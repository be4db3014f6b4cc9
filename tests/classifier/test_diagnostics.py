"""When a fit says that it should not be trusted, and that stray classes do no damage."""

import warnings

import numpy as np
import pytest
from label_kinds import KINDS, ONE_LABEL, SEVERAL_LABELS
from numpy.testing import assert_allclose, assert_array_equal

from fastsda import TransferClassifier, TransferWarning, load, save
from fastsda.datasets import make_reviews

BOOKS, KITCHEN = make_reviews(600, domains=["books", "kitchen"], random_state=0).values()
X, Y, TARGET = BOOKS.X_train, np.array(["bad", "good"])[BOOKS.y_train].tolist(), KITCHEN.X_train


def fit(texts=X, labels=Y, target=TARGET, kind=ONE_LABEL):
    """The model, and the messages of the warnings."""
    with warnings.catch_warnings(record=True, action="always", category=TransferWarning) as caught:
        model = TransferClassifier(random_state=0).fit(texts, kind.given(labels), X_target=target)
    return model, [str(warning.message) for warning in caught]


@pytest.mark.parametrize("target", [TARGET, TARGET[:5], None])
def test_a_sound_fit_is_silent(target):
    model, messages = fit(target=target)
    assert model.diagnostics_ == messages == []


SHUFFLED = np.random.default_rng(0).permutation(Y)
OF_EITHER_KIND = [
    ("few_labelled_rows", {"texts": X[:20], "labels": Y[:20]}, "only 20"),
    ("few_labelled_rows", {"texts": X[:20] * 30, "labels": Y[:20] * 30}, "only 20"),
    ("little_shared_vocabulary", {"target": [text[::-1] for text in TARGET]}, "another language"),
    ("repeated_target", {"target": TARGET[:3] * 100}, "only 3"),
]


@pytest.mark.parametrize(
    ("code", "arguments", "words"),
    [
        *((code, {"kind": kind, **given}, words) for kind in KINDS for code, given, words in OF_EITHER_KIND),
        ("near_chance", {"labels": SHUFFLED}, "chance"),
        ("unlearned_labels", {"labels": SHUFFLED, "kind": SEVERAL_LABELS}, "chance"),
        ("small_class", {"labels": ["god", "Good", "god", *Y[3:]]}, "'god' (2), 'Good' (1)"),
        ("empty_label", {"labels": [""] * 50 + Y[50:]}, "50 rows"),
    ],
)
def test_a_doubt_is_recorded_and_raised(code, arguments, words, tmp_path):
    model, messages = fit(**arguments)
    message = dict(model.diagnostics_)[code]
    assert words in message
    assert message in messages
    save(model, tmp_path / "model.fsda")
    assert load(tmp_path / "model.fsda").diagnostics_ == model.diagnostics_


@pytest.mark.parametrize("kind", KINDS, ids=repr)
def test_a_target_that_the_sources_words_say_little_about_is_a_weak_transfer(kind):
    rng, dull = np.random.default_rng(0), "The it was is I this and to for me on a of".split()  # noqa: SIM905
    model, messages = fit(target=[" ".join(rng.choice(dull, 20)) for _ in range(300)], kind=kind)
    assert dict(model.diagnostics_)["weak_transfer"] in messages
    assert "Check some random rows" in dict(model.diagnostics_)["weak_transfer"]


@pytest.mark.parametrize("kind", KINDS, ids=repr)
def test_a_target_like_the_source_is_no_weak_transfer(kind):
    assert fit(target=BOOKS.X_test, kind=kind)[0].diagnostics_ == []


def test_overlap_is_recorded_and_not_raised():
    model, messages = fit(target=TARGET[:300] + X[:100])
    assert [code for code, _ in model.diagnostics_] == ["source_overlaps_target"]
    assert "25%" in model.diagnostics_[0].message
    assert messages == []


def test_stray_labels_stay_among_the_classes_and_do_no_damage():
    clean, stray = fit()[0], fit(labels=["", "god", "n/a", *Y[3:]])[0]
    assert stray.classes_.tolist() == ["", "bad", "god", "good", "n/a"]
    predictions, probabilities = stray.predict(KITCHEN.X_test), stray.predict_proba(KITCHEN.X_test)
    assert (predictions == clean.predict(KITCHEN.X_test)).mean() > 0.95
    assert probabilities[:, [0, 2, 4]].max() < 0.002
    assert_allclose(probabilities.sum(axis=1), 1)
    assert_array_equal(stray.classes_[probabilities.argmax(axis=1)], predictions)
