"""The output: every row and column of the input, and the new columns."""

import csv
import datetime
import io
import json
import os
import sys

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
from file_support import ReviewFile
from hypothesis import given
from hypothesis import strategies as st

from fastsda._files import Block, Output
from fastsda._files.writing.text import delimited_lines

CSV = 'id,text\n007,"Good, ""very""\ncafé"\nx2,\nx3,"Bad\rone"\n'
FORMULAS = ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1", "\t=1", "-1+2", "\xa0\n@A", "\uff1d1", "-1\n+A1"]


def label(contents, output, batch_size=2):
    file = ReviewFile(io.BytesIO(contents.encode()), labelled=False)
    batches = (
        (
            batch.block,
            [
                pa.array(["pos"]).take(batch.spread(np.zeros(len(batch.X), int))),
                batch.spread(np.full(len(batch.X), 0.9)),
            ],
        )
        for batch in file.batches(batch_size)
    )
    return output.write(
        batches,
        columns=file.columns,
        added=["prediction", "confidence"],
        fixed_columns=file.fixed_columns,
        schema=file.schema,
    )


def csv_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def write_cells(path, name, values, **options):
    output, block = Output(path, **options), Block(range(len(values)), [{name: value} for value in values])
    output.write([(block, [])], columns=[name], added=[], fixed_columns=True)
    return output.notes


@pytest.mark.parametrize(
    "suffix", [".csv", ".tsv", ".jsonl", ".json", ".xlsx", ".parquet", ".feather", ".CSV.GZ", ".jsonl.gz"]
)
def test_every_row_and_column_is_kept(tmp_path, suffix):
    path = tmp_path / f"out{suffix}"
    assert label(CSV, Output(path)) == ["prediction", "confidence"]
    file = ReviewFile(path, labelled=False)
    assert file.columns == ["id", "text", "prediction", "confidence"]
    assert [[str(row.cells[name] or "") for name in ("id", *file.columns[2:])] for row in file] == [
        ["007", "pos", "0.9"],
        ["x2", "", ""],
        ["x3", "pos", "0.9"],
    ]
    assert [row.document for row in file] == [
        'Good, "very"\ncafé',
        None,
        "Bad\none" if suffix == ".xlsx" else "Bad\rone",
    ]


def test_standard_output(capsysbinary):
    label("text\nGood\n", Output(None))
    label("text\nGood\n", Output(None, stdout_format="jsonl"))
    assert capsysbinary.readouterr().out == (
        b"text,prediction,confidence\nGood,pos,0.9\n"
        + b'{"text": "Good", "prediction": "pos", "confidence": 0.9}\n'
    )


def test_json_lines_reach_standard_output_batch_by_batch(capsys):
    def batches():
        yield Block([1], [{"text": "a"}]), [pa.array([1])]
        assert json.loads(capsys.readouterr().out) == {"text": "a", "new": 1}
        yield Block([2], [{"new": "mine"}]), [pa.array([2])]

    Output(None, stdout_format="jsonl").write(batches(), columns=["text"], added=["new"], fixed_columns=False)
    assert json.loads(capsys.readouterr().out) == {"new": "mine", "new_2": 2}


def test_no_column_is_overwritten(tmp_path):
    label("text,Prediction,prediction_2\nGood,a,b\n", Output(tmp_path / "out.csv"))
    assert csv_rows(tmp_path / "out.csv") == [
        ["text", "Prediction", "prediction_2", "prediction_3", "confidence"],
        ["Good", "a", "b", "pos", "0.9"],
    ]


def test_json_keys_that_come_late_are_kept(tmp_path):
    late = {"text": "cut \ud83d", "prediction": "mine", "user": {"tags": [1, True]}}
    contents = '{"text": "Good"}\n' * 1500 + json.dumps(late)
    label(contents, Output(tmp_path / "out.csv"), 500)
    header, *rows = csv_rows(tmp_path / "out.csv")
    assert header == ["text", "prediction", "user", "prediction_2", "confidence"]
    assert rows[0] == ["Good", "", "", "pos", "0.9"]
    assert rows[1500][1:] == ["mine", '{"tags": [1, true]}', "pos", "0.9"]

    label(contents, Output(tmp_path / "out.json"), 500)
    rows = json.loads((tmp_path / "out.json").read_bytes())
    assert rows[0] == {"text": "Good", "prediction_2": "pos", "confidence": 0.9}
    assert rows[1500] == {**late, "prediction_2": "pos", "confidence": 0.9}


def test_formulas_stay_text_in_csv(tmp_path):
    plain = ["-1", "+1", "-0.5", "-1,5", "-1e-3", "a=b", "-", "+"]
    [note] = write_cells(tmp_path / "out.csv", "=name", [*FORMULAS, *plain, -2])
    assert "before 11 cells" in note
    assert "--raw" in note
    cells = [cell for [cell] in csv_rows(tmp_path / "out.csv")]
    assert cells == ["'=name", *(f"'{formula}" for formula in FORMULAS), *plain, "-2"]


def test_raw_output_has_no_apostrophe(tmp_path):
    assert write_cells(tmp_path / "out.csv", "=name", FORMULAS, raw=True) == []
    assert csv_rows(tmp_path / "out.csv") == [[cell] for cell in ["=name", *FORMULAS]]


@given(
    st.lists(st.lists(st.text("ab ,\"'\n\r\x0cé😀"), min_size=2, max_size=2), min_size=1), st.integers(1, 2)
)
def test_the_csv_module_reads_back_what_was_written(rows, width):
    names, rows = ["a", "b"][:width], [row[:width] for row in rows]
    block = Block(range(len(rows)), [dict(zip(names, row, strict=True)) for row in rows])
    text = "".join(line for lines in delimited_lines(names, [block], ",", None) for line in lines.to_pylist())
    assert list(csv.reader(io.StringIO(text, newline=""), strict=True)) == [names, *rows]


def test_formulas_stay_text_in_a_workbook(tmp_path):
    texts = [*FORMULAS, "#N/A", "007", "12345", "12345678901234567890"]
    write_cells(tmp_path / "out.xlsx", "=name", [*texts, "a\x1ab", "-1", 2])
    cells = [cell for [cell] in openpyxl.load_workbook(tmp_path / "out.xlsx").active]
    assert [cell.value for cell in cells] == ["=name", *texts, "a_x001A_b", "-1", 2]
    assert {cell.data_type for cell in cells[:-1]} == {"s"}


@pytest.mark.parametrize("text", ["x" * 40_000, "😀" * 16_384], ids=["letters", "emoji"])
def test_a_workbook_never_cuts_a_text(tmp_path, text):
    with pytest.raises(ValueError, match=r"Row 2.*32,767.*\.csv"):
        write_cells(tmp_path / "out.xlsx", "text", [text])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("text", ["😀" * 16_383 + "x", "x" + "\x1b" * 32_766], ids=["emoji", "escapes"])
def test_a_workbook_holds_as_much_as_excel_does(tmp_path, text):
    write_cells(tmp_path / "out.xlsx", "text", [text])
    assert [row.document for row in ReviewFile(tmp_path / "out.xlsx")] == [text]


def test_a_date_that_excel_lacks_is_written_as_text(tmp_path):
    write_cells(tmp_path / "out.xlsx", "day", [datetime.date(1850, 1, 2), datetime.date(2024, 1, 2)])
    cells = [cell.value for [cell] in openpyxl.load_workbook(tmp_path / "out.xlsx").active]
    assert cells == ["day", "1850-01-02", datetime.datetime(2024, 1, 2)]


@pytest.mark.parametrize("name", ["out.csv", "out.json.gz", "out.xlsx", "out.parquet"])
def test_a_late_fault_leaves_the_old_file(tmp_path, name):
    (tmp_path / name).write_bytes(b"old")
    with pytest.raises(ValueError, match="line 1102"):
        label("id,text\n" + "1,Good\n" * 1100 + "1,2,3\n", Output(tmp_path / name), 500)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize("link", [None, os.link, os.symlink])
def test_an_input_is_refused_under_any_name(tmp_path, link):
    source = output = tmp_path / "in.csv"
    source.write_text("text\nGood\n")
    if link:
        link(source, output := tmp_path / "out.csv")
    if sys.platform == "win32" and not output.exists():
        pytest.skip("Wine is at fault: it reports that it made a symbolic link, and makes none")
    with source.open("rb") as redirected:
        for other in source, redirected:
            with pytest.raises(ValueError, match="also an input"):
                Output(output, inputs=[tmp_path / "missing.csv", io.BytesIO(), other])


@pytest.mark.parametrize(
    ("name", "error", "message"),
    [
        ("out.pdf", ValueError, r"\.csv"),
        ("out.xlsx.gz", ValueError, r"\.csv"),
        ("missing/out.csv", FileNotFoundError, "folder does not exist"),
        (".", IsADirectoryError, "not a folder"),
    ],
)
def test_an_unusable_path_is_refused_at_once(tmp_path, name, error, message):
    with pytest.raises(error, match=message):
        Output(tmp_path / name)


def test_an_output_that_another_program_holds_is_refused_at_once(tmp_path, monkeypatch):
    def held(path, mode):
        raise PermissionError

    (tmp_path / "out.xlsx").write_bytes(b"old")
    monkeypatch.setattr("pathlib.Path.open", held)
    with pytest.raises(PermissionError, match="open in another program"):
        Output(tmp_path / "out.xlsx")
