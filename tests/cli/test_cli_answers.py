"""What the commands say of groups, periods and themes, and several rounds of checked rows."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from cli_support import fastsda, write_csv

RNG = np.random.default_rng(0)
WORDS = {"negative": ["awful", "poor", "broken"], "positive": ["great", "fine", "sturdy"]}
SUBJECTS = ["parcel courier doorstep", "battery charger socket"]


def review(share, subject=0):
    label = "negative" if RNG.random() < share else "positive"
    words = [*RNG.choice(WORDS[label], 2), *RNG.permutation(SUBJECTS[subject].split())[:2]]
    return f"the thing is {' '.join(words)}, number {RNG.integers(10**6)}", label


#: Forty products. The smallest but one is the worst, and the smallest has one bad review.
ROWS = [(*review(0.2), f"product {k}", "2026-01-05") for k in range(38) for _ in range(30)]
ROWS += [(*review(0.9, 1), "{worst}", "2026-01-05") for _ in range(25)] + [(*review(1), "single", "")]

#: Two products, of which one goes wrong in March, for a new reason.
MONTHS = [
    (*review(0.7 if is_bad else 0.2, int(is_bad)), product, f"2026-0{month}-05")
    for product in ("pan", "pot")
    for month in (1, 2, 3)
    for is_bad in [(product, month) == ("pot", 3)] * 120
]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("answers")
    write_csv(home / "source.csv", ["text", "label"], [review(0.5, k % 2) for k in range(100)])
    write_csv(home / "products.csv", ["text", "label", "product", "date"], ROWS)
    write_csv(home / "months.csv", ["text", "label", "product", "date"], MONTHS)
    for start, name in enumerate(["first", "second"]):
        write_csv(home / f"{name}.csv", ["text", "label"], [row[:2] for row in ROWS[start::20]][:50])
    fastsda(f"adapt {home}/source.csv {home}/products.csv --model {home}/plain.fsda")
    fastsda(f"calibrate {home}/plain.fsda {home}/first.csv --model {home}/model.fsda")
    return home


@pytest.fixture(autouse=True)
def folder(home, monkeypatch):
    monkeypatch.chdir(home)


def words_of(name):
    return " ".join(re.sub("<[^>]*>", "", Path(name).read_text("utf-8").partition("<body>")[2]).split())


def test_the_worst_of_all_groups_is_named_and_one_review_leads_nothing():
    outcome = fastsda("predict model.fsda products.csv -o out.csv --by product --report page.html --json")
    assert (outcome.json["answer"]["above"], outcome.json["answer"]["below"]) == (["{worst}"], [])
    names = re.findall(r"^  (\S+(?: \d+)?) +\d+ +\d+% \(", outcome.err, re.MULTILINE)
    assert (len(names), names[0], names[-1]) == (40, "{worst}", "single")
    page = words_of("page.html")
    assert re.search(r"That share is clearly above the rest for \{worst\} \(\d+%\)\.", page)
    assert "19 more are in the table" in page
    assert all(name in page for name in names)
    assert "Unusually common in {worst}" in page


def test_groups_that_are_alike_are_not_named():
    write_csv("alike.csv", ["text", "label", "product", "date"], ROWS[:600])
    answer = fastsda("predict model.fsda alike.csv -o out.csv --by product --json").json["answer"]
    assert answer["text"].endswith("None of the 20 groups stands out from the rest.")


def test_each_group_has_its_trend():
    command = "predict model.fsda months.csv -o out.csv --every month --json --report page.html"
    report = fastsda(f"{command} --by product --by date").json
    assert [each["group"] for each in report["groups"]][2:4] == [["pan", "2026-03"], ["pot", "2026-01"]]
    changes = [(each["group"], each["period"]) for each in report["answer"]["changes"]]
    assert changes == [(None, "2026-03"), ("pot", "2026-03")]
    page = words_of("page.html")
    assert re.search(r"For pot, it rose from \d+% \(2026-01 to 2026-02\) to \d+% \(2026-03\)\.", page)
    assert re.search(r"Rising: \d+% from 2026-03 on, against 0% before", page)
    assert Path("page.html").read_text("utf-8").count("<polyline") == 3
    assert "the last --by" in fastsda(f"{command} --by date --by product", status=1).err


def test_two_columns_are_combined_and_long_names_stay_apart():
    rows = [(row[0], "x" * 300 + "ab"[k % 2], "cde"[k % 3]) for k, row in enumerate(ROWS[:60])]
    write_csv("long.csv", ["text", "product", "shop"], rows)
    report = fastsda("predict model.fsda long.csv -o out.csv --text text --by product --by shop --json").json
    assert [each["texts"] for each in report["groups"]] == [10] * 6


def test_a_second_round_keeps_the_first_or_says_so():
    refusal = fastsda("calibrate model.fsda second.csv --model both.fsda --label label", status=1).err
    assert re.search(r"has 50 checked rows, and this would drop \d+ of them", refusal)
    assert not Path("both.fsda").exists()
    assert fastsda([*shlex.split(refusal.splitlines()[-1])[1:], "--json"]).json["rows"] == 100
    assert fastsda("calibrate model.fsda second.csv --model new.fsda --replace --json").json["rows"] == 50


def test_rows_that_a_later_round_repeats_count_once():
    write_csv("larger.csv", ["text", "label"], [row[:2] for row in ROWS[::20]])
    report = fastsda("calibrate model.fsda first.csv larger.csv --model new.fsda --json").json
    assert report["rows"] == len(ROWS[::20])


def test_counts_of_numeric_classes_name_the_class():
    write_csv(
        "coded.csv", ["text", "label"], [(text, int(label == "positive")) for text, label, *_ in ROWS[:60]]
    )
    assert re.search(r"\d+ of class 0, \d+ of class 1", fastsda("train coded.csv --model coded.fsda").err)
