"""The options for reading and writing, and the formats, through the commands."""

import datetime
import decimal
import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cli_support import fastsda, folder, original_folder, plain_reviews, read_csv, write_csv  # noqa: F401
from file_support import ReviewFile

pytestmark = pytest.mark.usefixtures("folder")

ESCAPE = "\x1b]0;title\x07\x9b2J"


def predictions(outcome):
    return [row["prediction"] for row in outcome.rows]


def test_the_target_has_options_of_its_own():
    Path("a.txt").write_text("".join(f"'{text}@home'@{label}\n" for text, label in plain_reviews(40)))
    Path("b.txt").write_text("Nr~Meinung\n1~^so great~é^\n", "utf-16-le")
    source = "--separator @ --quote ' --header no"
    target = "--target-separator ~ --target-quote ^ --target-header yes --target-encoding utf-16-le"
    outcome = fastsda(f"adapt a.txt b.txt {source} {target}")
    assert [(row["Meinung"], row["prediction"]) for row in outcome.rows] == [("so great~é", "positive")]
    assert "--encoding utf-16-le --separator '~' --quote '^' --header yes" in outcome.err.replace('"', "'")
    assert fastsda(f"evaluate model.fsda a.txt {source} --json").json["accuracy"] == 1
    assert len(fastsda(f"sample a.txt {source} -n 3").rows) == 3
    assert "With one file, use --quote" in fastsda("adapt a.txt --target-quote ^", status=1).err


@pytest.mark.parametrize(
    "line", ["adapt {} target.csv", "evaluate model.fsda {}", "calibrate model.fsda {} --model m"]
)
def test_an_error_about_columns_lists_them(line):
    write_csv("a.csv", ["text", "intent", "channel"], [("it is great", "praise", "web")] * 4)
    assert "'text', 'intent' and 'channel'" in fastsda(line.format("a.csv"), status=1).err.splitlines()[-1]


@pytest.mark.parametrize("labels", [("01", "001", "020"), ("1.1", "1.10", "2.5"), ("-", "+", "0")])
def test_labels_stay_the_users_own_strings(labels):
    write_csv("a.csv", ["text", "label"], plain_reviews(30, labels))
    assert predictions(fastsda("adapt a.csv a.csv --model m -o -")) == list(labels) * 10
    assert fastsda("evaluate m a.csv --json").json["labels"] == dict.fromkeys(labels, 10)


@pytest.mark.slow
def test_many_decimal_codes_are_no_measurements():
    labels = [f"{chapter}.{section}" for chapter in range(1, 7) for section in range(1, 11)]
    write_csv("a.csv", ["text", "label"], [(f"topic t{n}", label) for n, label in enumerate(labels)] * 3)
    assert len(fastsda("adapt a.csv a.csv --model m --json").json["sources"][0]["labels"]) == 60


@pytest.mark.parametrize(("labels", "n_blank"), [(("-", "+"), 1), (("bad", "good"), 2)])
def test_a_dash_in_a_partly_labelled_file(labels, n_blank):
    write_csv("a.csv", ["text", "label"], [*plain_reviews(30, labels), ("so awful", "-"), ("so great", "")])
    assert fastsda("adapt a.csv -o out.csv --json").json["target"]["texts"] == n_blank
    assert [row["prediction"] for row in read_csv("out.csv")] == list(labels) * 16
    assert len(fastsda("sample a.csv --where-blank label").rows) == n_blank


def test_the_guard_against_formulas_is_counted_and_can_be_turned_off():
    write_csv("a.csv", ["text"], [["@ann it is great"], ["@bob it is awful"], ["plain"]])
    for line in "predict model.fsda a.csv", "adapt source.csv a.csv", "sample a.csv":
        guarded, raw = fastsda(line), fastsda(f"{line} --raw")
        assert (guarded.out.count("'@"), raw.out.count("'")) == (2, 0)
        assert "apostrophe before 2 cells" in guarded.err
        assert "apostrophe" not in raw.err
    assert "2 cells" in fastsda("predict model.fsda a.csv -o out.csv --json").json["notes"][-1]


def test_a_late_repair_is_told_once():
    Path("a.csv").write_bytes(b"id,text\n" + b"1,it is great and more words\n" * 6000 + b"2\n")
    assert fastsda("predict model.fsda a.csv -o out.csv").err.count("1 row. The first is at line 6002") == 1


def test_no_escape_code_reaches_a_terminal():
    write_csv("a.csv", [f"{ESCAPE} text", "label"], plain_reviews(20, (f"a{ESCAPE}", "b")))
    lines = [
        "adapt a.csv a.csv --model m -o -",
        "evaluate m a.csv",
        "evaluate m a.csv --json",
        "sample a.csv",
    ]
    lines += [
        "predict m a.csv --probabilities --raw",
        "predict m a.csv --json",
        "calibrate m a.csv --model n",
    ]
    outcomes = [fastsda(line, terminal=True) for line in lines]
    outcomes += [fastsda("evaluate model.fsda a.csv", status=1), fastsda(f"sample a.csv {ESCAPE}", status=2)]
    assert not [outcome for outcome in outcomes if {"\x07", "\x9b"} & set(outcome.out + outcome.err)]
    assert ESCAPE in fastsda("predict m a.csv").out  # a pipe gets the cells as they are


def test_a_folder_as_source_and_target():
    for number, (text, label) in enumerate(plain_reviews(12)):
        Path("docs", label).mkdir(parents=True, exist_ok=True)
        Path("docs", label, f"{number}.txt").write_text(text)
    assert predictions(fastsda("adapt docs docs")) == ["negative"] * 6 + ["positive"] * 6


def test_a_sample_of_an_export_takes_the_labels_that_are_typed_in():
    rows = [{"text": text, "accept": ["x"], "answer": "reject"} for text, _ in plain_reviews(10)]
    Path("a.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    drawn = fastsda("sample a.jsonl").rows
    typed = [
        (row | {"label": "positive" if "great" in row["text"] else "negative"}).values() for row in drawn
    ]
    write_csv("check.csv", list(drawn[0]), typed)
    assert fastsda("calibrate model.fsda check.csv --model m --json").json["rows"] == 10


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "xlsx", "parquet"])
@pytest.mark.parametrize(
    ("name", "contents", "labels"),
    [
        ("a.csv", 'comment\ngreat\n\n""\n \nawful\n', ["positive", None, None, None, "negative"]),
        ("a.txt", "\nit is great\n\nit is awful\n", [None, "positive", None, "negative"]),
        ("a.csv", "id,text\n1,great\n,\nid,text\n2,awful\n", ["positive", None, None, "negative"]),
        (
            "a.csv",
            "Respondent ID,Why?\n,Open-Ended Response\n1,great\n2,awful\n",
            [None, "positive", "negative"],
        ),
    ],
    ids=["a column", "lines", "joined files", "a survey"],
)
def test_the_output_has_a_row_for_every_row(name, contents, labels, suffix):
    Path(name).write_text(contents)
    fastsda(f"predict model.fsda {name} -o out.{suffix}")
    written = ReviewFile(f"out.{suffix}", labelled=False, text="prediction")
    assert [row.cells["prediction"] or None for row in written] == labels


def test_an_output_is_refused_where_the_next_run_would_take_it_for_a_part():
    Path("parts/year=2024").mkdir(parents=True)
    write_csv("parts/year=2024/a.csv", ["text"], [["it is great"]])
    for given in "parts", "parts/*/*.csv", "parts/**/*.csv":
        for output in "parts/year=2024/a.csv", "parts/year=2024/new.csv":
            assert "an input" in fastsda(f"predict model.fsda {given} -o {output}", status=1).err
        fastsda(f"predict model.fsda {given} -o out.csv")
        assert [(row["year"], row["prediction"]) for row in read_csv("out.csv")] == [("2024", "positive")]
    fastsda("predict model.fsda parts/*/*.csv -o parts/out.csv")


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_the_threads_change_nothing(suffix, monkeypatch):
    monkeypatch.setattr("fastsda._files.reading.source.CHUNK_BYTES", 300)
    write_csv("a.csv", ["id", "text"], enumerate(text for text, _ in plain_reviews(500)))
    fastsda(f"predict model.fsda a.csv -o one.{suffix} --threads 1")
    fastsda(f"predict model.fsda a.csv -o all.{suffix}")
    assert Path(f"one.{suffix}").read_bytes() == Path(f"all.{suffix}").read_bytes()


class TestParquet:
    @pytest.fixture
    def table(self):
        moment = datetime.datetime(2024, 3, 1, tzinfo=datetime.UTC)
        sizes = pa.DictionaryArray.from_arrays(pa.array([2, 0, 2], "int8"), ["S", "M", "L"], ordered=True)
        columns = {
            "id": pa.array([1, None, 3], "int16"),
            "review": [{"text": "it is great"}, {"text": None}, {"text": "it is awful"}],
            "when": pa.array([moment] * 3, pa.timestamp("ms", "UTC")),
            "price": [decimal.Decimal("1.50")] * 3,
            "weight": pa.array([0.5, float("nan"), 2], "float32"),
            "size": sizes,
            "tags": [["a"], [], None],
        }
        pq.write_table(pa.table(columns), "a.parquet")
        return pq.read_table("a.parquet")

    def test_types_are_kept(self, table):
        fastsda("predict model.fsda a.parquet -o out.parquet")
        written = pq.read_table("out.parquet")
        assert written.select(table.column_names).schema == table.schema
        assert written.drop_columns(["weight", "prediction", "confidence"]) == table.drop_columns(["weight"])
        assert written["prediction"].to_pylist() == ["positive", None, "negative"]
        assert written["confidence"].type == pa.float64()

        fastsda("sample a.parquet -o check.parquet")
        assert pq.read_schema("check.parquet") == table.schema.append(pa.field("label", "string"))

    @pytest.mark.parametrize("suffix", ["csv", "jsonl", "xlsx"])
    def test_every_type_can_be_written_otherwise(self, table, suffix):
        assert fastsda(f"predict model.fsda a.parquet -o out.{suffix} --json").json["rows"] == 3
        assert b"NaN" not in Path(f"out.{suffix}").read_bytes()

    def test_cells_that_python_or_json_cannot_hold(self):
        columns = {
            "text": ["it is great"],
            "weight": pa.array([0.1], "float32"),
            "limits": [[float("inf"), float("nan")]],
            "ends": pa.array([3 * 10**14], pa.timestamp("ms")),
        }
        pq.write_table(pa.table(columns), "a.parquet")
        row = fastsda("predict model.fsda a.parquet --json").json
        assert (row["weight"], row["limits"], row["ends"][:6]) == (0.1, [None, None], "11476-")
        fastsda("predict model.fsda a.parquet -o out.parquet")
        assert pq.read_table("out.parquet")["ends"].chunk(0) == columns["ends"]

    @pytest.mark.parametrize("suffix", ["csv", "jsonl", "xlsx", "parquet", "arrow"])
    def test_a_column_of_any_type_stops_nothing(self, suffix):
        far = pa.array([3 * 10**14], pa.timestamp("ms"))
        columns = {
            "text": pa.array(["it is great"], pa.string_view()),
            "nested": pa.ListArray.from_arrays([0, 1], pa.StructArray.from_arrays([far], ["ends"])),
            "early": pa.array([-(10**6)], pa.date32()),
            "zone": pa.array([0], pa.timestamp("s", "No/Where")),
            "nanoseconds": pa.array([1], pa.time64("ns")),
            "image": [b"\xff\xd8\x00"],
            "map": pa.array([[("a", 1), ("a", 2)]], pa.map_(pa.string(), pa.int8())),
            "half": pa.array([np.float16(0.5)]),
            "nothing": [None],
            "union": pa.UnionArray.from_sparse(pa.array([0], "int8"), [pa.array([1]), pa.array(["a"])]),
            "runs": pa.RunEndEncodedArray.from_arrays([1], ["a"]),
            "uuid": pa.array([bytes(16)], pa.uuid()),
            "tags": pa.ListArray.from_arrays([0, 1], pa.array(["a"]).dictionary_encode()),
        }
        with pa.ipc.new_file("a.arrow", (table := pa.table(columns)).schema) as writer:
            writer.write_table(table)
        fastsda(f"predict model.fsda a.arrow -o out.{suffix}")
        [row] = ReviewFile(f"out.{suffix}", labelled=False)
        assert (list(row.cells)[:-2], row.cells["prediction"]) == (list(columns), "positive")
        assert fastsda(f"sample a.arrow -o check.{suffix} --json").json["rows"] == 1

    def test_from_a_pipe(self, table):
        assert predictions(fastsda("predict model.fsda", stdin=Path("a.parquet").read_bytes())) == [
            "positive",
            "",
            "negative",
        ]

    def test_types_are_found_on_all_rows(self):
        last = {"text": "great", "count": 0.5, "mixed": "a", "late": [1], "empty": {}}
        Path("a.jsonl").write_text('{"text": "great", "count": 1, "mixed": 1}\n' * 2500 + json.dumps(last))
        fastsda("predict model.fsda a.jsonl -o out.parquet")
        first, *_, written = pq.read_table("out.parquet").to_pylist()
        assert written.items() >= (last | {"empty": "{}"}).items()
        assert (first["count"], first["mixed"], first["late"]) == (1.0, "1", None)
