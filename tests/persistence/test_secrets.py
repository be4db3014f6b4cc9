"""What a model file must not reveal of the texts that it learned from."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer

from fastsda import TransferClassifier, load, save
from fastsda._text import ReviewVectorizer, TermVectorizer
from fastsda.datasets import make_reviews

BOOKS = make_reviews(200, domains=["books"], random_state=0)["books"]
SECRET = "Zelda Quimby rings from 5550199 about her biopsy"
LETTER = " ".join(BOOKS.X_train[:20])


def bags(texts):
    return [dict.fromkeys(text.lower().split(), 1) for text in texts]


def saved(tmp_path, texts, target, form=list, **options):
    labels = np.r_[np.zeros(len(texts), int), BOOKS.y_train]
    model = TransferClassifier(random_state=0, **options)
    model.fit(form(texts + BOOKS.X_train), labels, X_target=form(target + BOOKS.X_test))
    save(model, tmp_path / "model.fsda")
    return (tmp_path / "model.fsda").read_bytes()


@pytest.mark.parametrize("form", [list, bags])
@pytest.mark.parametrize(
    ("texts", "target"),
    [
        pytest.param([SECRET] * 2, [], id="twice"),
        pytest.param([SECRET], [SECRET] * 9, id="in both"),
        pytest.param([SECRET, f" {SECRET.upper()}\n"], [], id="in capitals"),
        pytest.param([SECRET, f"{SECRET}."], [], id="with a full stop"),
        pytest.param([SECRET], [f"RT {SECRET}"], id="retweeted"),
        pytest.param([], [f"RT @fan{number}: {SECRET}" for number in range(20)], id="by twenty"),
        pytest.param([SECRET, SECRET.replace("rings", "calls")], [], id="with another word"),
        pytest.param([SECRET, SECRET.partition(" about")[0]], [], id="cut short"),
        pytest.param([SECRET], [f"{reply} > {SECRET}" for reply in BOOKS.X_test[:3]], id="quoted"),
        pytest.param(["Quimby 5550199", "RT Quimby 5550199 !!"], [], id="short"),
        pytest.param([f"{SECRET} {LETTER}", f"Fwd: {SECRET} {LETTER} Sent by phone"], [], id="long"),
    ],
)
def test_a_repeated_row_leaves_no_word_of_its_own(tmp_path, texts, target, form):
    content = saved(tmp_path, texts, target, form)
    assert [word for word in (b"zelda", b"quimby", b"5550199", b"biopsy") if word in content] == []


@pytest.mark.parametrize(("form", "vectorizer"), [(list, "auto"), (bags, "auto"), (list, CountVectorizer())])
def test_the_words_are_not_in_the_order_of_a_text(tmp_path, form, vectorizer):
    texts = [SECRET, "Zelda Quimby has a biopsy", "Who rings 5550199 so late"]
    content = saved(tmp_path, texts, [], form, vectorizer=vectorizer)
    places = [content.index(word) for word in (b'"5550199"', b"biopsy", b"quimby", b"rings", b"zelda")]
    assert places == sorted(places)


@pytest.mark.parametrize("form", [str, Path])
def test_the_path_of_the_vectors_is_left_out(tmp_path, form):
    (tmp_path / "zelda").mkdir()
    (path := tmp_path / "zelda" / "vectors.txt").write_text("2 2\ngreat 1 0\nawful -1 0\n")
    assert b"zelda" not in saved(tmp_path, [], [], vectors=form(path))
    assert load(tmp_path / "model.fsda").vectors == "./vectors.txt"


@pytest.mark.parametrize(("vectorizer", "form"), [(ReviewVectorizer, list), (TermVectorizer, bags)])
def test_the_vocabulary_does_not_depend_on_the_order_of_the_rows(vectorizer, form):
    first, second = (
        vectorizer(max_features=700).fit(form(texts)).get_feature_names_out().tolist()
        for texts in (BOOKS.X_train, BOOKS.X_train[::-1])
    )
    assert first == second
