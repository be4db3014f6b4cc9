"""The published data sets, where they have been downloaded."""

import os
from pathlib import Path

import pytest

from fastsda._files import read_reviews

pytestmark = pytest.mark.slow

DATA_HOME = Path(os.environ.get("FASTSDA_DATA") or "~/fastsda_data").expanduser()


def real(name):
    if not (DATA_HOME / name).is_file():
        pytest.skip(f"{name} is not in {DATA_HOME}")
    return DATA_HOME / name


def lines_of(name, encoding="utf-8"):
    return real(name).read_bytes().decode(encoding, "replace").split("\n")[:-1]


@pytest.mark.parametrize(
    ("name", "encoding", "text_column"),
    [
        ("sentences/imdb_labelled.txt", "utf-8", 0),
        ("sentences/yelp_labelled.txt", "utf-8", 0),
        ("amazon25/dvd.t4.dev", "utf-8", 0),
        ("mtl16/MR.task.train", "cp1252", 1),
        ("mtl16/dvd.task.train", "utf-8", 1),
    ],
)
def test_labelled_text(name, encoding, text_column):
    rows = [line.split("\t") for line in lines_of(name, encoding)]
    reviews = read_reviews(real(name))
    assert [row[text_column].removesuffix("\r") for row in rows] == reviews.X
    assert [int(row[1 - text_column]) for row in rows] == reviews.y.tolist()


def test_unlabelled_text():
    reviews = read_reviews(real("mtl16/books.task.unlabel"))
    assert [line.removesuffix("\r") for line in lines_of("mtl16/books.task.unlabel")] == reviews.X
    assert reviews.y is None


def test_svmlight_agrees_with_scikit_learn():
    from sklearn.datasets import load_svmlight_file

    X, y = load_svmlight_file(real("amazon4/kitchen_train.svmlight"), zero_based=True)
    reviews = read_reviews(real("amazon4/kitchen_train.svmlight"))
    assert (X != reviews.X).nnz == 0
    assert reviews.y.tolist() == y.tolist()


def test_term_counts():
    name = "amazon4_terms/dvd/positive.review"
    reviews = read_reviews(real(name))
    assert [len(terms) for terms in reviews.X] == [line.count(" ") for line in lines_of(name)]
    assert reviews.y.tolist() == ["positive"] * 1000
