"""No header is trained on, and no first row is lost."""

import csv

import openpyxl
import pytest
from file_support import ReviewFile

from fastsda._files import read_reviews

TEXTS = [
    f"The {thing} was {word} on that day" for thing in ("lamp", "desk", "rug") for word in ("poor", "fine")
]
LABELS = ["refund", "praise"] * 3
ANSWERS = [[f"R_{n:05}", f"2024-03-0{n + 1} 10:00:00", text] for n, text in enumerate(TEXTS)]
QUESTION = "In your own words, how would you describe what you bought from us?"


@pytest.fixture(params=["csv", "xlsx"])
def write(tmp_path, request):
    def write(rows):
        path = tmp_path / f"reviews.{request.param}"
        if request.param == "csv":
            with path.open("w", newline="") as file:
                csv.writer(file).writerows(rows)
        else:
            book = openpyxl.Workbook()
            for row in rows:
                book.active.append(row)
            book.save(path)
        return path

    return write


QUALTRICS = [["ResponseId", "StartDate", "Q1"], ["Response ID", "Start Date", QUESTION]]
SURVEYS = {
    "qualtrics": [
        *QUALTRICS,
        [f'{{"ImportId":"{name}"}}' for name in ("_recordId", "startDate", "QID1_TEXT")],
    ],
    "qualtrics without ids": QUALTRICS,
    "names that recur": [["ResponseId", "Finished", "Q1"], ["Response ID", "Finished", "Comments"]],
    "older qualtrics": [["V1", "V8", "Q1"], ["ResponseID", "StartDate", "Your stay"]],
    "surveymonkey": [["Respondent ID", "Start Date", QUESTION], ["", "", "Open-Ended Response"]],
    "surveymonkey with a field": [
        ["Respondent ID", "Start Date", QUESTION],
        ["", "", "Other (please specify)"],
    ],
    "google forms": [["Entry", "Timestamp", QUESTION]],
}


@pytest.mark.parametrize("survey", SURVEYS)
def test_the_header_rows_of_a_survey_are_kept_but_are_no_texts(write, survey):
    header, *others = SURVEYS[survey]
    path = write([header, *others, *ANSWERS])
    assert read_reviews(path).X == TEXTS
    file = ReviewFile(path, labelled=False)
    assert file.columns == header
    assert [row.cells[header[2]] for row in file] == [row[2] for row in others] + TEXTS


@pytest.mark.parametrize(
    "first", [["", "", "Why did it break?"], ["R_9", "N/A", "Start Date"], ["", "unknown", "Fine"]]
)
def test_a_first_answer_with_gaps_is_no_header(write, first):
    assert [first[2], *TEXTS] == read_reviews(write([["id", "date", "text"], first, *ANSWERS])).X


@pytest.mark.parametrize(
    "name", [QUESTION, "Please describe your stay.", "Any other comments? (optional)", "Response"]
)
def test_a_question_names_a_column(write, name):
    assert read_reviews(write([[name], *zip(TEXTS)])).X == TEXTS
    assert read_reviews(write([[name, "Abteilung"], *zip(TEXTS, LABELS, strict=True)])).X == TEXTS


@pytest.mark.parametrize("first", ["Why did you cancel my order?", "Nice!", "It came late and it was broken"])
def test_a_first_text_of_a_lone_column_stays(write, first):
    assert [first, *TEXTS] == read_reviews(write([[first], *zip(TEXTS)])).X


@pytest.mark.parametrize(
    ("first", "labels"),
    [
        (["Nice", "neutral"], ["positive", "negative"]),
        (["Nice", "3"], ["1", "5"]),
        (["Nice", "2"], ["0", "1"]),
        (["Question", "refund"], ["refund", "praise"]),
        (["It came late and it was broken", "delay"], ["refund", "praise"]),
    ],
)
def test_a_first_row_that_is_data_stays(write, first, labels):
    path = write([first, *zip(TEXTS, labels * 3, strict=True)])
    assert [first[0], *TEXTS] == read_reviews(path, stars=False).X


@pytest.mark.parametrize(
    "first", [["Late again", "delay"], ["Nice", "sarcasm"], ["Meinung"], ["Why so slow?"]]
)
def test_a_first_row_that_could_be_either_needs_a_choice(write, first):
    path = write([first, *([text, label][: len(first)] for text, label in zip(TEXTS, LABELS, strict=True))])
    with pytest.raises(ValueError, match=r"could be a header or data\. Pass --header yes or --header no"):
        read_reviews(path)
    assert read_reviews(path, header=True).X == TEXTS
    assert [first[0], *TEXTS] == read_reviews(path, header=False).X


@pytest.mark.parametrize(
    "header",
    [
        ["utterance", "intent"],
        ["Description", "Category"],
        ["v1", "v2"],
        ["meinung", "urteil"],
        ["raw_input", "gold"],
    ],
)
def test_other_usual_names(write, header):
    assert read_reviews(write([header, *zip(TEXTS, LABELS, strict=True)])).X == TEXTS


@pytest.mark.parametrize("separator", [",", "\t", ";", " "])
@pytest.mark.parametrize("header", [["text", "label"], ["meinung", "urteil"], ["text"]])
def test_the_row_names_of_r(tmp_path, header, separator):
    rows = [[str(n + 7), *row][: len(header) + 1] for n, row in enumerate(zip(TEXTS, LABELS, strict=True))]
    with (tmp_path / "a.txt").open("w", newline="") as file:
        csv.writer(file, delimiter=separator, quoting=csv.QUOTE_ALL).writerows([header, *rows])
    file = ReviewFile(tmp_path / "a.txt")
    assert (file.columns, file.text_columns) == (["column 1", *header], header[:1])
    assert [list(row.cells.values()) for row in file] == rows


def test_a_header_above_a_column_that_is_mostly_empty(write):
    file = ReviewFile(write([["Opinion", "Team"], *([text, ""] for text in TEXTS)]), labelled=False)
    assert [row.document for row in file] == TEXTS


def test_row_names_that_are_words(tmp_path):
    rows = [f"{name}\t{text}\t{label}\n" for name, text, label in zip("abcdef", TEXTS, LABELS, strict=True)]
    (tmp_path / "a.tsv").write_text("".join(["text\tlabel\n", *rows]))
    assert read_reviews(tmp_path / "a.tsv").X == TEXTS


@pytest.mark.parametrize(
    "first",
    [["Beschreibung des Problems vom Kunden", "Kategorie"], ["What the customer wrote", "Kind of it"]],
)
def test_long_names_above_classes_that_all_recur_need_a_choice(write, first):
    with pytest.raises(ValueError, match="--header yes"):
        read_reviews(write([first, *zip(TEXTS * 4, ["Refund", "Praise"] * 12, strict=True)]))
