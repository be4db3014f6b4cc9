"""Several labels, as tools write them, mean the same in a file and in Python."""

import json

import numpy as np
import pandas as pd
import pytest
from cli_support import fastsda, folder, original_folder, plain_reviews, write_csv  # noqa: F401

from fastsda._input.label_sets import read_label_sets
from fastsda.datasets import read_reviews

pytestmark = pytest.mark.usefixtures("folder")

NAMES = ["billing", "late parcel", "login"]
NUMBERS = [[0, 2], [], [1], [0], [0, 1, 2], [2], [1, 2]]
NAMED = [[NAMES[k] for k in row] for row in NUMBERS]
TICKS = [[int(k in row) for k in range(3)] for row in NUMBERS]
OBJECTS = [[{"id": 7, "name": name} for name in row] for row in NAMED]
TEXTS = [f"This is the ticket number {k}" for k in range(len(NUMBERS))]


def in_python(y):
    classes, given, _ = read_label_sets(y, len(TEXTS))
    return [set(classes[row].tolist()) for row in given]


def in_csv(cells, **options):
    write_csv("a.csv", ["text", "labels"], [(TEXTS[k % 7], cell) for k, cell in enumerate(cells)])
    return read_reviews("a.csv", **options)


def in_json(cells):
    with open("a.jsonl", "w", encoding="utf-8") as file:
        file.writelines(json.dumps({"text": TEXTS[0], "labels": cell}) + "\n" for cell in cells)
    return read_reviews("a.jsonl")


@pytest.mark.parametrize(
    ("cells", "meant"),
    [
        (NAMED, NAMED),
        (NUMBERS, NUMBERS),
        (TICKS, NUMBERS),
        (np.array(TICKS, float).tolist(), NUMBERS),
        (np.array(TICKS, bool).tolist(), NUMBERS),
        (OBJECTS, NAMED),
    ],
    ids=["names", "numbers", "0 and 1", "floats", "truth values", "objects"],
)
def test_lists_and_their_texts(cells, meant):
    meant = list(map(set, meant))
    assert in_python(cells) == in_json(cells).y.tolist() == meant
    writers = [str, json.dumps]
    if cells is not OBJECTS:
        writers += [lambda row: str(np.array(row)), lambda row: str(tuple(row))]
    for write in writers:
        texts = [write(row).replace("true", "True").replace("false", "False") for row in cells]
        assert in_csv(map(write, cells)).y.tolist() == meant
        assert in_python(texts) == in_python(pd.Series(texts)) == in_python(np.array(texts)) == meant


@pytest.mark.parametrize(("template", "mark"), [("{{{}}}", ","), ("[{}]", ", ")])
def test_lists_without_quotes(template, mark):
    cells = [template.format(mark.join(row)) for row in NAMED]
    assert in_csv(cells).y.tolist() == in_python(cells) == list(map(set, NAMED))


@pytest.mark.parametrize(
    "classes", [["[Other]", "spam"], ["(0, 5]", "(5, 9]"], ["[a] or [b]", "(none of it)"]]
)
def test_a_class_may_have_brackets(classes):
    assert in_csv(classes * 3).y.tolist() == classes * 3
    assert read_label_sets(classes * 3, 6) is None


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ([{"id": 3}], "a label is the object"),
        ([{"label": "login", "score": 0.01}], "no score"),
        ([0, 1, 0, 1], "has 4 values, and the first has 3"),
        ([0.2, 0.7, 0.1], "lists scores"),
    ],
)
def test_what_cannot_be_told_names_its_line(cell, message):
    with pytest.raises(ValueError, match=f"line 3, .*{message}"):
        in_json([*TICKS[:2], cell])


@pytest.mark.parametrize("header", [["label1", "label2", "label3"], ["Tags"] * 3])
def test_columns_that_hold_names(header):
    rows = [[*row, "", "", ""][:3] for row in NAMED]
    write_csv("a.csv", ["text", *header], [[text, *row] for text, row in zip(TEXTS, rows, strict=True)])
    assert read_reviews("a.csv", label=header).y.tolist() == list(map(set, NAMED))
    assert in_python(pd.read_csv("a.csv").iloc[:, 1:]) == list(map(set, NAMED))


def test_columns_that_answer_a_question_each_are_refused():
    write_csv("a.csv", ["text", "food", "staff"], [(TEXTS[0], "good", "bad"), (TEXTS[1], "good", "good")])
    with pytest.raises(ValueError, match="write 1 or 0"):
        read_reviews("a.csv", label=["food", "staff"])


@pytest.mark.parametrize("mark", ["/", " + ", "::", " and ", "\n", "_", "-", "、"])
def test_cells_look_joined_whatever_joins_them(mark):
    cells = [mark.join(row) for row in NAMED]
    advised = mark if mark in (" and ", "\n") else mark.strip()
    with pytest.raises(ValueError, match="seem to have several labels") as refusal:
        in_csv(cells)
    assert f"--label-separator {advised!r}" in str(refusal.value)
    assert in_csv(cells, label_separator=repr(advised)[1:-1]).y.tolist() == list(map(set, NAMED))


@pytest.mark.parametrize(
    "classes", [["very good", "good", "very bad", "bad"], ["1", "1.1", "2"], ["Sci/Tech", "World"]]
)
def test_classes_whose_parts_do_not_all_stand_alone(classes):
    assert in_csv(classes * 3).y.tolist() == classes * 3


@pytest.mark.parametrize(("n_before", "n_after"), [(0, 40), (40, 0), (30, 30)])
def test_a_long_run_of_empty_cells_at_either_end_is_not_labelled(n_before, n_after):
    rows = [*[[]] * n_before, *NAMED * 3, *[[]] * n_after]
    for reviews in in_json(rows), in_csv(map(";".join, rows), label_separator=";"):
        assert (reviews.y.tolist(), reviews.n_no_label) == (list(map(set, NAMED * 3)), n_before + n_after)


def test_a_short_run_or_one_of_zeros_has_no_label():
    assert len(in_json([*NAMED * 3, [], []]).y) == 23
    assert len(in_json([*TICKS, *[[0, 0, 0]] * 40]).y) == 47


@pytest.mark.parametrize(
    ("labels", "advice"),
    [(("NEG", "POS"), "--match NEG=negative"), (("False", "True"), "--match False=CLASS")],
)
def test_evaluate_says_how_to_match_labels_to_classes(labels, advice):
    write_csv("theirs.csv", ["text", "label"], plain_reviews(20, labels))
    command = "evaluate model.fsda theirs.csv --json"
    assert advice in fastsda(command, status=1).err
    matches = f"--match {labels[0]}=negative --match {labels[1]}"
    assert fastsda(f"{command} {matches}=positive").json["accuracy"] == 1
    assert "--match names 'good'" in fastsda(f"{command} {matches}=good", status=1).err


@pytest.mark.parametrize("item", ["np.str_({!r})", "u{!r}"])
def test_lists_as_numpy_and_python_2_print_them(item):
    cells = [f"[{', '.join(map(item.format, row))}]" for row in NAMED]
    assert in_csv(cells).y.tolist() == in_python(cells) == list(map(set, NAMED))


def test_the_tags_of_stack_exchange():
    assert in_csv("".join(f"<{name}>" for name in row) for row in NAMED).y.tolist() == list(map(set, NAMED))


@pytest.mark.parametrize("cells", [["[a b]", "[a]", "[b]"], ["1 1 0", "1 0 0", "0 1 0"]])
def test_spaces_within_brackets_or_between_ticks_ask(cells):
    with pytest.raises(ValueError, match="--label-separator ' '"):
        in_csv(cells)
    assert list(map(len, in_csv(cells, label_separator=" ").y)) == [2, 1, 1]
