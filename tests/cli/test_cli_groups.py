"""--by, --every, --decision, and checked rows of other classes."""

import re
import tracemalloc
from datetime import date
from pathlib import Path

import numpy as np
import pytest
from cli_support import fastsda, write_csv

from fastsda import load
from fastsda.datasets import make_reviews

NAMES = np.array(["negative", "positive"])
BOOKS = make_reviews(300, domains=["books"], random_state=0)["books"]
PRODUCTS = {"<b>pan</b>": 0.15, "pot": 0.85, "": 0.5}
ROWS = [
    (
        f"{text} Rusty rivets." if name.startswith("<") else text,
        name,
        date(2026, 1 + k, 1 + row % 28),
        NAMES[y],
    )
    for k, (name, share) in enumerate(PRODUCTS.items())
    for made in make_reviews(300, domains=["kitchen"], positive_share=share, random_state=k).values()
    for row, (text, y) in enumerate(zip(made.X_train, made.y_train, strict=True))
]
CHECKED = [(text, label) for text, _, _, label in ROWS[::6]]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("groups")
    write_csv(
        home / "books.csv", ["text", "label"], list(zip(BOOKS.X_train, NAMES[BOOKS.y_train], strict=True))
    )
    write_csv(home / "kitchen.csv", ["text", "Product", "created", "label"], [*ROWS, ("", "lid", "", "")])
    write_csv(home / "check.csv", ["text", "label"], CHECKED)
    fastsda(f"adapt {home}/books.csv {home}/kitchen.csv --model {home}/plain.fsda")
    fastsda(f"calibrate {home}/plain.fsda {home}/check.csv --model {home}/model.fsda")
    return home


@pytest.fixture(autouse=True)
def folder(home, monkeypatch):
    monkeypatch.chdir(home)


@pytest.mark.parametrize(
    "command",
    [
        "predict model.fsda kitchen.csv -o out.csv",
        "evaluate model.fsda kitchen.csv",
        "adapt books.csv kitchen.csv --checked check.csv -o out.csv",
    ],
)
def test_each_command_gives_the_groups_that_the_library_gives(command):
    texts, products, *_ = zip(*ROWS, strict=True)
    expected = load("model.fsda").shares(texts, by=products)
    found = fastsda(f"{command} --by product --json").json["groups"]
    assert [(each["group"], each["texts"]) for each in found] == [(name, 300) for name in expected]
    for each, shares in zip(found, expected.values(), strict=True):
        assert each["shares"]["negative"] == pytest.approx(shares["negative"]._asdict(), abs=0.01)
    outcome = fastsda(f"{command} --by product")
    assert re.search(r"\(none\) +300 +\d+% \(\d+% to \d+%\)", outcome.out + outcome.err)


@pytest.mark.slow
def test_the_report_opens_with_the_answer_and_keeps_names_as_text():
    fastsda("predict model.fsda kitchen.csv -o out.csv --by product --report groups.html")
    page = " ".join(Path("groups.html").read_text().split())
    assert re.search(
        r"above the rest for <bdi>&lt;b&gt;pan&lt;/b&gt;</bdi> \(\d+%\), and .* for <bdi>pot",
        page,
    )
    assert "<b>pan" not in page
    assert "The shares rest on 150 checked rows." in page
    fastsda("predict model.fsda kitchen.csv -o out.csv --by created --every month --report trend.html")
    page = " ".join(Path("trend.html").read_text().split())
    assert re.search(
        r"it rose from \d+% \(2026-02\) to \d+% \(2026-03\)\. At its highest, it was \d+% \(2026-01\)", page
    )
    assert len(re.search(r'<polyline points="([^"]*)"', page)[1].split()) == 3


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("predict plain.fsda kitchen.csv --by product", "needs checked rows"),
        ("adapt books.csv kitchen.csv --by product", "needs checked rows"),
        ("predict model.fsda kitchen.csv --by brand", "no column 'brand'.*--by"),
        ("predict model.fsda kitchen.csv --every month", "--every needs --by"),
        (
            "predict model.fsda kitchen.csv --by product --every month",
            "line 2, in 'Product', .* is not a whole date",
        ),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(command, words):
    assert re.search(words, fastsda(f"{command} -o never.csv", status=1).err)
    assert not Path("never.csv").exists()


def calibrated(labels, status=0):
    write_csv(
        "mine.csv",
        ["text", "label"],
        [(text, label) for (text, _), label in zip(CHECKED, labels, strict=False)],
    )
    return fastsda("calibrate plain.fsda mine.csv --model mine.fsda --json", status=status)


def test_skipped_rows_and_new_labels_are_counted_and_rows_not_reached_are_not():
    report = calibrated(
        ["negative", "", "Neutral", "positive", "n/a", "neutral", "NEGATIVE"] * 4 + [""] * 9
    ).json
    assert report["labels"] == {"(unnamed)": 8, "Neutral": 8, "negative": 8, "positive": 4}
    assert report["shares"]["negative"]["estimate"] == pytest.approx(2 / 7)
    assert "Left out 9 rows after the last label, as not reached." in report["notes"]
    assert len(fastsda("predict mine.fsda kitchen.csv -o out.csv --json").json["shares"]) == 4


def test_three_stars_in_a_checked_sample_are_neutral():
    assert calibrated([1, 3, 5, 4, 2] * 4).json["labels"] == {"negative": 8, "neutral": 4, "positive": 8}


def test_a_slip_names_its_line():
    assert re.search("very like 'positive': 'postive' on line 4 ", calibrated([*NAMES, "postive"], 1).err)


def test_a_common_lookalike_is_a_new_class():
    report = calibrated([*NAMES, *["negatile"] * 3]).json
    assert report["labels"]["negatile"] == 3


def test_calibrate_shows_what_each_decision_would_do_and_predict_obeys():
    rare = [row[0] for row in ROWS[300:600]], [row[3] for row in ROWS[300:600]]
    write_csv("rare.csv", ["text", "label"], list(zip(*rare, strict=True))[:150])
    command = "calibrate plain.fsda rare.csv --model rare.fsda"
    decisions = fastsda(f"{command} --json").json["decisions"]
    assert decisions["balanced"]["negative"]["recall"] > decisions["likeliest"]["negative"]["recall"]
    assert re.search(r"negative +balanced +\d+% +\d+%", fastsda(f"{command} --decision balanced").out)
    counts = [
        fastsda(f"predict rare.fsda kitchen.csv -o out.csv --json {option}").json["predictions"]["negative"]
        for option in ("", "--decision balanced", "--decision likeliest")
    ]
    assert counts[0] == counts[1] > counts[2]


@pytest.mark.slow
def test_a_report_explains_no_huge_text():
    write_csv(
        "huge.csv", ["text"], [["An awful, terrible pan. " * 100_000], *[[row[0]] for row in ROWS[:20]]]
    )
    peaks = []
    for option in ("--report huge.html", "", "--report huge.html"):  # the first run imports
        tracemalloc.start()
        fastsda(f"predict model.fsda huge.csv -o out.csv {option}")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 3 * 2_400_000
