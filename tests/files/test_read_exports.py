"""The exports of labelling tools, fastText's lines, and a folder for each class."""

import csv
import io
import json

import pytest
from file_support import ReviewFile

from fastsda._files import read_reviews

GOOD, BAD, OTHER = "A fine pan, and cheap", "It broke at once", "Nobody labelled this one"


@pytest.fixture
def read(tmp_path):
    def read(contents, **options):
        (tmp_path / "export").write_text(contents, "utf-8")
        return read_reviews(tmp_path / "export", **options)

    return read


def pairs(reviews):
    return list(zip(reviews.X, reviews.y.tolist(), strict=True))


def as_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def as_csv(rows):
    writer = csv.DictWriter(buffer := io.StringIO(), list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return buffer.getvalue()


def annotation(*choices, question="topic", **fields):
    result = {
        "from_name": question,
        "to_name": "text",
        "type": "choices",
        "value": {"choices": list(choices)},
    }
    return {"result": [result], "was_cancelled": False, **fields}


def task(text, *annotations):
    data = {"text": text, "label": "imported"}
    return {
        "id": 1,
        "annotations": list(annotations),
        "predictions": [annotation("guessed")],
        "data": data,
        "meta": {},
    }


class TestLabelStudio:
    @pytest.mark.parametrize("write", [json.dumps, as_lines])
    def test_tasks(self, read, write):
        tasks = [
            task(GOOD, annotation("b", was_cancelled=True), annotation("a"), annotation("a")),
            task(OTHER, annotation("a", was_cancelled=True)),
            task(OTHER, annotation("a"), annotation("b")),
            task(OTHER),
            task(BAD, annotation("a"), annotation("b", ground_truth=True)),
        ]
        reviews = read(write(tasks))
        assert (pairs(reviews), reviews.n_no_label) == ([(GOOD, "a"), (BAD, "b")], 3)
        assert (
            sum("1 row that the annotator" in note or "1 row on which" in note for note in reviews.notes) == 2
        )

    def test_one_task(self, read):
        assert pairs(read(json.dumps(task(GOOD, annotation("a"))))) == [(GOOD, "a")]

    def test_ratings(self, read):
        rated = [
            {"result": [{"from_name": "rating", "type": "rating", "value": {"rating": n}}]} for n in (5, 1)
        ]
        assert read(json.dumps([task(GOOD, rated[0]), task(BAD, rated[1])])).y.tolist() == [
            "positive",
            "negative",
        ]

    def test_two_questions(self, read):
        export = json.dumps(
            [task(GOOD, {"result": annotation("a")["result"] + annotation("b", question="tone")["result"]})]
        )
        with pytest.raises(ValueError, match="'topic' and 'tone' could each be the label"):
            read(export)
        assert pairs(read(export, label="tone")) == [(GOOD, "b")]

    @pytest.mark.parametrize("write", [json.dumps, as_csv])
    def test_the_flat_exports(self, read, write):
        own = {
            "id": 7,
            "annotator": 1,
            "annotation_id": 3,
            "created_at": "2024-03-01T10:00:00Z",
            "lead_time": 2.5,
        }
        rows = [{**own, "text": GOOD, "topic": "a"}, {**own, "text": BAD, "topic": "b"}]
        assert pairs(read(write(rows))) == [(GOOD, "a"), (BAD, "b")]
        several = {"choices": ["a", "b"]}
        rows[1]["topic"] = json.dumps(several) if write is as_csv else several
        assert pairs(read(write(rows), label="topic")) == [(GOOD, {"a"}), (BAD, {"a", "b"})]


class TestProdigy:
    @pytest.mark.parametrize("field", [lambda label: {"label": label}, lambda label: {"accept": [label]}])
    def test_only_accepted_rows_count(self, read, field):
        rows = [(GOOD, "a", "accept"), (OTHER, "a", "reject"), (OTHER, "b", "ignore"), (BAD, "b", "accept")]
        more = {
            "meta": {"score": 0.5},
            "score": 0.5,
            "options": [{"id": "a", "text": "The first"}],
            "_input_hash": 1,
        }
        reviews = read(
            as_lines({"text": text, **field(label), "answer": answer, **more} for text, label, answer in rows)
        )
        assert (pairs(reviews), reviews.n_no_label) == ([(GOOD, "a"), (BAD, "b")], 2)
        assert "2 rows that the annotator rejected or skipped. The first is at line 2." in " ".join(
            reviews.notes
        )

    def test_the_verdicts_may_be_named_as_the_labels(self, read):
        rows = [(GOOD, "accept"), (OTHER, "ignore"), (BAD, "reject")]
        contents = as_lines({"text": text, "label": "PRAISE", "answer": answer} for text, answer in rows)
        assert pairs(read(contents, label="answer")) == [(GOOD, "accept"), (BAD, "reject")]

    def test_a_column_of_answers_alone_is_no_export(self, read):
        rows = [{"text": GOOD, "answer": "accept"}, {"text": BAD, "answer": "reject"}]
        assert read(as_csv(rows)).y.tolist() == ["accept", "reject"]


@pytest.mark.parametrize("write", [json.dumps, as_lines, as_csv])
def test_doccano(read, write):
    wrap = "#".join if write is as_csv else list
    rows = [(GOOD, ["a"], ["I am not sure of this"]), (OTHER, [], []), (BAD, ["b"], [])]
    export = [
        {"id": 1, "text": text, "label": wrap(label), "Comments": wrap(remarks)}
        for text, label, remarks in rows
    ]
    assert pairs(read(write(export))) == [(GOOD, "a"), (BAD, "b")]


@pytest.mark.parametrize(
    "contents",
    [
        f"__label__a {GOOD}\n{OTHER}\n__label__b {BAD}\n",
        f"__label__a\t{GOOD}\r\n__label__b\t{BAD}\r\n",
        f"__label__a , {GOOD}\n__label__b , {BAD}\n",
        f" __label__a {GOOD}\n\t__label__b {BAD}\n",
        f"{GOOD} __label__a\n{BAD} __label__b\n",
        f' {OTHER} \n"__label__a {GOOD} __comment__Not sure"\n__label__b {BAD} \n',
    ],
    ids=["plain", "tabs", "commas", "indented", "last", "doccano"],
)
def test_fasttext(read, contents):
    assert pairs(read(contents)) == [(GOOD, "a"), (BAD, "b")]


def test_a_table_of_fasttext_labels_stays_a_table(read):
    assert read(f"label\ttext\tid\n__label__a\t{GOOD}\t1\n__label__b\t{BAD}\t2\n").X == [GOOD, BAD]


@pytest.mark.parametrize(
    "contents",
    [
        json.dumps([task(GOOD, annotation("a", "b"))]),
        as_lines([{"text": GOOD, "accept": ["a", "b"], "answer": "accept"}]),
        as_lines([{"id": 1, "text": GOOD, "label": ["a", "b"], "Comments": []}]),
        f"__label__a __label__b {GOOD}\n",
    ],
    ids=["Label Studio", "Prodigy", "doccano", "fastText"],
)
def test_several_labels(read, contents):
    assert pairs(read(contents)) == [(GOOD, {"a", "b"})]
    assert [row.document for row in ReviewFile(io.BytesIO(contents.encode()), labelled=False)] == [GOOD]


def test_an_export_may_begin_with_an_unlabelled_row(read):
    rows = [{"id": 1, "text": OTHER}] + [
        {"id": 2, "text": text, "topic": topic, "annotator": 1, "annotation_id": 7}
        for text, topic in [(GOOD, "a"), (BAD, "b")]
    ]
    assert pairs(read(as_lines(rows))) == [(GOOD, "a"), (BAD, "b")]


def test_a_field_of_a_task_is_named_as_label_studio_shows_it(read):
    tasks = [{"data": {"headline": GOOD, "text": OTHER}, "annotations": []}]
    assert read(as_lines(tasks), text="headline").X == [GOOD]


def test_the_label_of_doccano_outranks_an_imported_rating(read):
    row = {"id": 1, "text": GOOD, "rating": 5, "label": ["a"], "Comments": []}
    assert pairs(read(as_lines([row]))) == [(GOOD, "a")]


@pytest.mark.parametrize(
    ("scores", "labels"),
    [
        ([{"a": 1.0, "b": 0.0}, {"a": 0.0, "b": 0.0}, {"a": False, "b": True}], ["a", "b"]),
        ([{"PRAISE": 1.0}, {}, {"PRAISE": 0}], [1, 0]),
    ],
)
def test_the_categories_of_spacy(read, scores, labels):
    rows = [{"text": text, "cats": cats} for text, cats in zip([GOOD, OTHER, BAD], scores, strict=True)]
    assert pairs(read(as_lines(rows))) == list(zip([GOOD, BAD], labels, strict=True))


@pytest.mark.parametrize(
    ("template", "labels"),
    [
        ("{label} {text}", [0, 1]),
        ("{label}  {text}\r", [-1, 1]),
        ("{label}: {text}", ["Positive", "Negative"]),
        ("{label} {text}", ["spam", "ham"]),
        ("{text} {label}", [0, 1]),
    ],
)
def test_a_word_for_the_label_at_one_end_of_each_line(read, template, labels):
    rows = list(zip([GOOD, BAD], labels, strict=True)) * 5
    lines = [template.format(text=text, label=label) for text, label in rows]
    assert pairs(read("\n".join(lines) + "\n")) == rows
    assert [line.rstrip("\r") for line in lines] == read("\n".join(lines) + "\n", separator="none").X


@pytest.mark.parametrize(
    "texts", [["Good pan", "Bad lid"], ["the pan is fine", "a lid broke"], ["I Like", "A Pan"]]
)
def test_a_few_first_words_are_not_labels_for_that_alone(read, texts):
    assert texts * 5 == read("\n".join(texts * 5) + "\n").X


class TestFolders:
    @pytest.fixture
    def make(self, tmp_path):
        def make(files):
            for name, contents in files.items():
                (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / name).write_bytes(contents)
            return tmp_path

        return make

    def test_names_that_only_resemble_clutter(self, make):
        folder = make({"readme bugs/1.txt": b"One", "legal/license.txt": b"Two", "legal/README.md": b"No"})
        assert pairs(read_reviews(folder)) == [("Two", "legal"), ("One", "readme bugs")]

    def test_a_pdf_file_is_no_text(self, make):
        with pytest.raises(ValueError, match=r"'a/1\.pdf', where plain texts"):
            read_reviews(make({"a/1.pdf": b"%PDF-1.4"}))

    def test_a_folder_for_each_class(self, make):
        files = {
            "pos/1.txt": "Two\r\nlines".encode("utf-16"),
            "neg/1": b"A caf\xe9\n",
            "licence/2.txt": b"Mine",
        }
        clutter = {
            "README": b"x",
            "urls.txt": b"x",
            "neg/.DS_Store": b"\0",
            ".git/a": b"x",
            "unsup/1.txt": b"x",
        }
        reviews = read_reviews(make(files | clutter))
        assert pairs(reviews) == [("Mine", "licence"), ("A café\n", "neg"), ("Two\r\nlines", "pos")]
        assert "Skipped 'README' and 'urls.txt'." in reviews.notes

    def test_a_folder_of_unlabelled_documents(self, make):
        rows = list(ReviewFile(make({"b.txt": b"Bad", "a.txt": b"Good"})))
        assert [(row.cells["file"], row.document, row.label) for row in rows] == [
            ("a.txt", "Good", None),
            ("b.txt", "Bad", None),
        ]

    @pytest.mark.parametrize(
        ("name", "contents", "message"),
        [
            ("train/pos/1.txt", b"Good", "holds 'train/pos'"),
            ("reviews.zip", b"text\nGood\n", "holds 'reviews.zip'"),
            ("pos/1.bin", bytes(range(256)) * 20, "'pos/1.bin': this is a binary file"),
        ],
        ids=["nested", "archive", "binary"],
    )
    def test_what_is_no_document(self, make, name, contents, message):
        with pytest.raises(ValueError, match=message):
            read_reviews(make({name: contents}))
