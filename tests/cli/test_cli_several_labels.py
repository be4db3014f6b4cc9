import csv
import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cli_support import fastsda, write_csv
from several_support import LABELS, matrix_of, tickets
from sklearn.metrics import f1_score, precision_score

from fastsda import TransferClassifier, load, save
from fastsda.datasets import read_reviews

X, SETS = tickets(400, 0)
TARGET, TRUTH = tickets(600, 1)
ROWS = [(text, sorted(labels)) for text, labels in zip(X, SETS, strict=True)]


def write_lines(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))


def read_csv(name):
    with open(name, newline="") as file:
        return list(csv.DictReader(file))


def joined(name, texts, sets, mark=";", nothing=""):
    write_csv(
        name,
        ["text", "label"],
        [(t, mark.join(sorted(s)) or nothing) for t, s in zip(texts, sets, strict=True)],
    )


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    joined("source.csv", X, SETS)
    write_csv("target.csv", ["text", "shop"], [(text, "ab"[k % 2]) for k, text in enumerate(TARGET)])


@pytest.fixture
def model():
    save(TransferClassifier(random_state=0).fit(X, SETS), "model.fsda")
    return load("model.fsda")


def _label_studio(text, labels):
    result = [{"from_name": "topic", "type": "choices", "value": {"choices": labels}}] * bool(labels)
    return {"id": 1, "data": {"text": text}, "annotations": [{"result": result}]}


def _hugging_face(name):
    features = {"labels": {"_type": "Sequence", "feature": {"_type": "ClassLabel", "names": LABELS}}}
    table = pa.table({"text": X, "labels": [list(map(LABELS.index, labels)) for _, labels in ROWS]})
    pq.write_table(
        table.replace_schema_metadata({"huggingface": json.dumps({"info": {"features": features}})}), name
    )


def _choices(labels):
    return json.dumps({"choices": labels}) if labels[1:] else "".join(labels)


WRITERS = {
    "fastText": lambda f: Path(f).write_text(
        "".join("".join(f"__label__{x} " for x in y) + f"{t}\n" for t, y in ROWS)
    ),
    "JSON": lambda f: write_lines(f, [{"text": t, "labels": y} for t, y in [*ROWS, ("not labelled", None)]]),
    "Parquet": lambda f: pq.write_table(pa.table({"text": X, "labels": [y for _, y in ROWS]}), f),
    "Hugging Face": _hugging_face,
    "pandas' lists": lambda f: write_csv(f, ["text", "labels"], [(t, str(y)) for t, y in ROWS]),
    "NumPy's arrays": lambda f: write_csv(f, ["text", "labels"], [(t, str(np.array(y))) for t, y in ROWS]),
    "spaCy": lambda f: write_lines(
        f, [{"text": t, "cats": {x: float(x in y) for x in LABELS}} for t, y in ROWS]
    ),
    "Label Studio": lambda f: Path(f).write_text(
        json.dumps(
            [*(_label_studio(*row) for row in ROWS), {"data": {"text": "not seen"}, "annotations": []}]
        )
    ),
    "Label Studio's CSV": lambda f: write_csv(
        f,
        ["annotation_id", "annotator", "text", "topic"],
        [(k + 1, 1, t, _choices(y)) for k, (t, y) in enumerate(ROWS)],
    ),
    "doccano": lambda f: write_lines(f, [{"id": 1, "text": t, "label": y, "Comments": []} for t, y in ROWS]),
    "doccano's CSV": lambda f: write_csv(
        f, ["id", "text", "label", "Comments"], [(1, t, "#".join(y), "") for t, y in ROWS]
    ),
    "Prodigy": lambda f: write_lines(
        f,
        [
            *({"text": t, "accept": y, "answer": "accept"} for t, y in ROWS),
            {"text": "x", "accept": [], "answer": "ignore"},
        ],
    ),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_layouts_that_need_no_option(kind):
    WRITERS[kind]("file")
    reviews = read_reviews("file")
    assert (reviews.X, reviews.y.tolist()) == (X, SETS)
    assert repr(reviews) == "Reviews(400 rows, 3 labels)"


@pytest.mark.parametrize("mark", [";", "|", ", ", "#"])
def test_joined_labels_stop_and_ask(mark):
    joined("file.csv", X, SETS, mark)
    assert f"--label-separator '{mark[0]}'" in fastsda("adapt file.csv target.csv", status=1).err
    assert read_reviews("file.csv", label_separator=mark[0]).y.tolist() == SETS
    assert f"billing{mark}late" in read_reviews("file.csv", label_separator="none").y


def test_where_a_file_says_none_a_blank_is_not_labelled():
    joined("file.csv", [*X, "still to do"], [*(labels or {"None"} for labels in SETS), set()])
    reviews = read_reviews("file.csv", label_separator=";")
    assert (reviews.y.tolist(), reviews.n_no_label) == (SETS, 1)


@pytest.mark.parametrize("words", [("0", "1"), ("FALSE", "TRUE"), ("0.0", "1.0"), ("no", "Yes")])
def test_a_column_for_each_label(words, model):
    write_csv("file.csv", ["text", *LABELS], [(t, *(words[x in y] for x in LABELS)) for t, y in ROWS])
    assert read_reviews("file.csv", label=LABELS).y.tolist() == SETS
    assert fastsda("evaluate model.fsda file.csv --json").json["rows"] == 400
    line = "adapt file.csv target.csv --model m.fsda --label billing --label late --label smashed"
    assert "micro-F1" in fastsda(line).err
    assert load("m.fsda").classes_.tolist() == LABELS


def test_a_column_that_is_no_tick_is_named():
    write_csv("file.csv", ["text", "a", "b"], [("one text", 1, 0), ("another text", 2, 0)])
    with pytest.raises(ValueError, match="on line 3, 'a' has '2'"):
        read_reviews("file.csv", label=["a", "b"])


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.jsonl", "out.parquet", "out.arrow"])
def test_the_output_reads_back_the_same(name, model):
    write_csv("target.csv", ["id", "text"], [*enumerate(TARGET), (600, "")])
    outcome = fastsda(f"predict model.fsda target.csv -o {name} --json")
    assert "Labelled 600 rows" in outcome.err
    expected = model.predict(TARGET)
    assert list(outcome.json["predictions"].values()) == matrix_of(expected).sum(axis=0).tolist()
    options = {"label_separator": ";"} if name.endswith(("csv", "xlsx")) else {}
    assert read_reviews(name, label="prediction", **options).y.tolist() == expected
    assert fastsda(f"evaluate model.fsda {name} --label prediction --json").json["micro_f1"] == 1
    if name == "out.parquet":
        assert pq.read_table(name)["prediction"].to_pylist() == [*map(sorted, expected), None]


def test_a_label_that_holds_the_separator_reads_back_too():
    sets = [{f"{label}; or so" for label in labels} for labels in SETS]
    save(model := TransferClassifier(random_state=0).fit(X, sets), "model.fsda")
    fastsda("predict model.fsda target.csv -o out.csv")
    assert read_reviews("out.csv", label="prediction", label_separator=";").y.tolist() == model.predict(
        TARGET
    )


def test_a_partly_labelled_file_keeps_its_labels():
    joined("file.csv", X + TARGET, [*(labels or {"none"} for labels in SETS), *[set()] * 600], "|")
    fastsda("adapt file.csv -o out.csv --label-separator |")
    found = read_reviews("out.csv", label="prediction", label_separator="|").y.tolist()
    assert found[:400] == SETS
    assert f1_score(matrix_of(TRUTH), matrix_of(found[400:]), average="micro") > 0.85


def test_evaluate_agrees_with_scikit_learn(model):
    joined("test.csv", TARGET, TRUTH, ", ")
    report = fastsda("evaluate model.fsda test.csv --json --report page.html").json
    matrices = matrix_of(TRUTH), matrix_of(model.predict(TARGET))
    for average in ("micro", "macro"):
        assert report[f"{average}_f1"] == pytest.approx(f1_score(*matrices, average=average))
    assert list(report["precision"].values()) == pytest.approx(precision_score(*matrices, average=None))
    assert f"{report['macro_f1']:.1%}" in Path("page.html").read_text()
    assert f"Micro-F1  {report['micro_f1']:6.1%}" in fastsda("evaluate model.fsda test.csv").out


def check(n_typed, change=lambda labels: labels):
    fastsda("sample target.csv -n 120 -o drawn.csv")
    truth, texts = dict(zip(TARGET, TRUTH, strict=True)), [row["text"] for row in read_csv("drawn.csv")]
    sets = [truth[text] or {"none"} for text in texts[:n_typed]] + [set()] * (120 - n_typed)
    joined("check.csv", texts, change(sets))


@pytest.mark.slow
def test_from_a_sample_to_a_page_by_group(model):
    check(100)
    report = fastsda("calibrate model.fsda check.csv --model new.fsda --json").json
    assert (report["rows"], report["blank"]) == (100, 20)
    assert report["decisions"]["likeliest"]["late"]["recall"] > 0.8
    for line in "predict new.fsda", "adapt --label-separator ; --checked check.csv source.csv":
        found = fastsda(f"{line} target.csv -o out.csv --by shop --json --report page.html").json
        assert (
            found["shares"]["late"]["low"] < matrix_of(TRUTH)[:, 1].mean() < found["shares"]["late"]["high"]
        )
        assert [list(group["shares"]) for group in found["groups"]] == [LABELS] * 2
        assert "600 texts, each given any of 3 labels" in Path("page.html").read_text()


def test_a_skipped_row_is_not_taken_for_one_without_a_label(model):
    check(100, lambda sets: [*sets[:5], set(), *sets[6:]])
    message = fastsda("calibrate model.fsda check.csv --model new.fsda", status=1).err
    assert "1 blank among labelled rows" in message
    assert "'none' where no label applies" in message


def test_a_model_of_one_label_refuses_several():
    save(
        TransferClassifier(random_state=0).fit(X, ["late" if "late" in y else "billing" for y in SETS]),
        "one.fsda",
    )
    WRITERS["JSON"]("file.jsonl")
    assert "and the model gives one" in fastsda("evaluate one.fsda file.jsonl", status=1).err
    joined("check.csv", X[:3], [{"late"}, {"billing"}, {"billing", "late"}])
    assert (
        "'billing;late' on line 4" in fastsda("calibrate one.fsda check.csv --model new.fsda", status=1).err
    )
