"""Small files after troubles that users of other tools have reported, each through the command line."""

import re
import shutil
from collections import Counter
from contextlib import chdir
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from cli_support import fastsda, read_csv

from fastsda import load
from fastsda.datasets import read_reviews

LABELS = ["billing", "delivery", "login", "refund"]
MONTHS = [f"2024-{month:02}" for month in range(1, 13)]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = shutil.copytree(Path(__file__).with_name("cases"), tmp_path_factory.mktemp("cases") / "all")
    with chdir(home):
        fastsda("adapt opinions.csv plain.csv --checked checked.csv --model cal.fsda")
    return home


@pytest.fixture(autouse=True)
def _folder(home, monkeypatch):
    monkeypatch.chdir(home)


@pytest.mark.parametrize(
    ("name", "options", "labels"),
    [
        ("one_hot.jsonl", {}, range(4)),
        ("bracket_lists.csv", {}, range(4)),
        ("tags.csv", {"label_separator": " "}, LABELS),
        ("slots.csv", {"label": "Labels"}, LABELS),
        ("slots.csv", {}, LABELS),
        ("objects.jsonl", {}, LABELS),
        ("blank_tail.csv", {"label_separator": ";"}, LABELS),
    ],
)
def test_four_labels_of_sixty_rows(name, options, labels):
    y = read_reviews(name, **options).y
    assert len(y) == 160
    assert Counter(label for row in y for label in row) == dict.fromkeys(labels, 60)


def test_tags_ask():
    assert "--label-separator ' '" in fastsda("adapt tags.csv tickets.csv", status=1).err


def test_train_leaves_out_an_unlabelled_tail_too():
    [source] = fastsda("train blank_tail.csv --label-separator ; --model m.fsda --json").json["sources"]
    assert (source["rows"], source["blank"]) == (160, 320)
    assert load("m.fsda").target_prior_ == pytest.approx(dict.fromkeys(LABELS, 60 / 160), abs=0.02)


def test_a_model_remembers_its_separator():
    fastsda("adapt separator.csv tickets.csv --label-separator space --model m.fsda")
    fastsda("calibrate m.fsda separator_checked.csv --model n.fsda")
    assert load("n.fsda").classes_.tolist() == LABELS
    assert "delivery login" in {row["prediction"] for row in fastsda("predict n.fsda tickets.csv").rows}
    assert fastsda("evaluate n.fsda separator.csv --json").json["micro_f1"] > 0.9


def test_a_model_that_saw_no_separator_asks():
    fastsda("adapt objects.jsonl tickets.csv --model m.fsda")
    message = fastsda("calibrate m.fsda separator_checked.csv --model n.fsda", status=1).err
    assert "--label-separator ' '" in message


def test_a_common_label_is_not_called_unlearned():
    diagnostics = fastsda("adapt common.jsonl plain.csv --model m.fsda --json").json["diagnostics"]
    assert "unlearned_labels" not in [each["code"] for each in diagnostics]


def test_a_valid_tsv_file():
    assert Counter(read_reviews("valid.tsv").y.tolist()) == {"negative": 60, "positive": 60}


def test_long_names_ask():
    with pytest.raises(ValueError, match="--header yes"):
        read_reviews("long_names.csv")
    assert repr(read_reviews("long_names.csv", header=True)) == "Reviews(140 rows, 4 labels)"


@pytest.mark.parametrize(
    "given",
    [
        *("weekday.csv", "weekday.csv --dates day-first", "compact.csv", "periods.parquet", "times.csv"),
        *("words.csv", "year_first.csv --dates year-first", "year_first.csv --date-format %y/%m/%d"),
    ],
)
def test_twelve_months(given):
    groups = fastsda(f"predict cal.fsda {given} --by date --every month -o out.csv --json").json["groups"]
    assert [(each["group"], each["texts"]) for each in groups] == [(month, 10) for month in MONTHS]


def test_periods_in_the_rows():
    assert sorted({row["date"] for row in fastsda("predict cal.fsda periods.parquet").rows}) == MONTHS


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("year_first.csv --by date --every month", "'24/01/01' could be in .*--dates.*--date-format"),
        ("languages.csv --by date --every month", "'1 janv. 2024' .*English"),
        ("tracker.csv", "'Comment'.*'Description' could each be the text. Choose with --text"),
        ("products.json", "'reviews.text'.* give --text that name"),
        ("tweets.js", "JavaScript"),
        ("opinions.arff", "ARFF"),
    ],
)
def test_a_refusal_names_the_cause(given, message):
    assert re.search(message, fastsda(f"predict cal.fsda {given}", status=1).err)


def test_reviews_within_products():
    fastsda("predict cal.fsda products.json --text reviews.text -o out.csv")
    rows = read_csv("out.csv")
    assert (len(rows), len({row["name"] for row in rows})) == (120, 6)
    assert rows[0]["reviews.text"] == "This pan broke after a week. Used daily."


def test_a_file_of_spark():
    fastsda("predict cal.fsda spark.parquet -o out.parquet")
    table = pq.read_table("out.parquet")
    assert 9999 in {moment.year for moment in table["until"].to_pylist()}
    assert not table.schema.metadata


@pytest.mark.parametrize("output", ["out.csv", "out.arrow", "out.parquet", "out.jsonl"])
def test_a_file_of_polars(output):
    report = fastsda(f"predict cal.fsda polars.arrow --by product -o {output} --json").json
    assert [each["texts"] for each in report["groups"]] == [40] * 3
