"""Starting without a labelled file."""

import numpy as np
import pytest
from cli_support import fastsda, read_csv, write_csv

from fastsda.datasets import Reviews, make_reviews

BOOKS, KITCHEN = make_reviews(300, domains=["books", "kitchen"], random_state=0).values()
NAMES = np.array(["negative", "positive"])


@pytest.fixture(autouse=True)
def folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    write_csv("kitchen.csv", ["title", "body"], [("A title that is the same", x) for x in KITCHEN.X_train])


@pytest.fixture
def public(monkeypatch):
    counts = {"n_no_text": 0, "n_no_label": 0, "n_three_stars": 0}
    reviews = Reviews(X=BOOKS.X_train, y=NAMES[BOOKS.y_train], notes=[], **counts)
    monkeypatch.setattr("fastsda._cli.labelled.fetch_public_reviews", lambda: reviews)


@pytest.mark.slow
def test_the_one_file_is_the_target_and_the_plain_options_read_it(public):
    report = fastsda("adapt --public reviews kitchen.csv --text body -o out.csv --json").json
    assert [(each["file"], each["rows"]) for each in report["sources"]] == [("the public reviews", 300)]
    assert np.mean([row["prediction"] for row in read_csv("out.csv")] == NAMES[KITCHEN.y_train]) > 0.8


@pytest.mark.slow
def test_the_users_own_source_joins_them_if_its_labels_agree(public):
    write_csv("mine.csv", ["text", "label"], [("superb", "Positive"), ("dire", "Negative")])
    report = fastsda("adapt --public reviews mine.csv kitchen.csv -o out.csv --json").json
    assert [each["rows"] for each in report["sources"]] == [300, 2]
    write_csv("mine.csv", ["text", "label"], [("superb", "1"), ("dire", "0")])
    assert "Use the same labels" in fastsda("adapt --public reviews mine.csv kitchen.csv", status=1).err


def test_without_a_network_the_error_says_which_files_to_put_where(monkeypatch, tmp_path):
    def refuse(url, session):
        raise ConnectionError("no route")

    monkeypatch.setenv("FASTSDA_DATA", str(tmp_path / "data"))
    monkeypatch.setattr("fastsda.datasets._download.urlopen", refuse)
    error = fastsda("adapt --public reviews kitchen.csv -o out.csv", status=1).err
    for words in ("https://", str(tmp_path / "data" / "mtl16"), "books.task.train", "video.task.test"):
        assert words in error
    assert "unlabel" not in error
