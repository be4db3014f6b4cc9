"""What a set of texts is about."""

import numpy as np
import pytest

from fastsda import Theme, TransferClassifier
from fastsda.datasets import make_reviews

SUBJECTS = {
    "delivery": ["parcel", "courier", "late", "doorstep", "tracking"],
    "battery": ["charger", "drains", "cable", "overnight", "socket"],
    "billing": ["invoice", "refund", "twice", "statement", "account"],
}
RNG = np.random.default_rng(0)
TRUTH = RNG.permutation(np.repeat(list(SUBJECTS), [120, 80, 40]))
TEXTS = [
    f"@shop{k % 2} the {subject} is awful, the {' and the '.join(RNG.choice(SUBJECTS[subject], 2))} too {k}"
    for k, subject in enumerate(TRUTH)
]


@pytest.fixture(scope="module")
def model():
    books = make_reviews(300, domains=["books"], random_state=0)["books"]
    return TransferClassifier(random_state=0).fit(books.X_train, books.y_train)


def test_each_subject_is_a_theme_with_its_phrases_and_examples(model):
    themes = model.themes(TEXTS, n_themes=3)
    assert themes == model.themes(np.array(TEXTS), n_themes=3)
    for theme, (subject, words) in zip(themes, SUBJECTS.items(), strict=True):
        assert isinstance(theme, Theme)
        assert theme.rows == np.flatnonzero(subject == TRUTH).tolist()
        assert subject in theme.phrases
        assert set(theme.phrases) <= {subject, *words}
        assert len(set(theme.examples) & {TEXTS[row] for row in theme.rows}) == 2


def test_a_label_chooses_the_texts_and_rows_stay_positions_in_all(model):
    themes = model.themes(["Great, excellent, wonderful."] * 7 + TEXTS, label=0, n_themes=3)
    assert sorted(row for theme in themes for row in theme.rows) == list(range(7, 7 + len(TEXTS)))
    with pytest.raises(ValueError, match=r"label must be one of \[0, 1\]"):
        model.themes(TEXTS, label="negative")


def test_copies_of_one_text_take_no_theme(model):
    themes = model.themes(TEXTS + ["RT the parcel is awful, what a farce"] * 500, n_themes=3)
    assert {subject for theme in themes for subject in SUBJECTS if subject in theme.phrases} == {*SUBJECTS}


def test_texts_beyond_the_sample_join_the_nearest_theme(model, monkeypatch):
    monkeypatch.setattr("fastsda._themes._MAX_TEXTS", 150)
    assert [len(theme.rows) for theme in model.themes(TEXTS, n_themes=3)] == [120, 80, 40]


@pytest.mark.parametrize("texts", [[], [None, ""], ["awful"] * 50, [f"w{k}" for k in range(50)], TEXTS[:3]])
def test_too_little_gives_no_theme(model, texts):
    assert model.themes(texts) == []


def test_more_themes_than_the_texts_allow(model):
    texts = [f"{word} {k}" for word in ("late parcel", "broken cable") for k in range(100, 130)]
    assert [len(theme.rows) for theme in model.themes([f"{t}{k}" for k, t in enumerate(texts)])] == [30, 30]
