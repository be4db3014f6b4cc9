"""Standard input and output, and outputs that cannot hold the rows."""

import errno
import gzip
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cli_support import fastsda, folder, original_folder  # noqa: F401

from fastsda._cli import main

pytestmark = pytest.mark.usefixtures("folder")


def answers(contents, options=""):
    outcome = fastsda(f"predict model.fsda --json {options}", stdin=contents)
    return [json.loads(line) for line in outcome.out.splitlines()], outcome.err


def test_the_first_line_decides_however_soon_the_others_come():
    contents = b"1\tgreat\n" * 2000
    rows, messages = answers(contents)
    assert [row["text"] for row in rows] == ["1\tgreat"] * 2000
    assert "pass --separator" in messages
    assert answers(contents, "--separator tab")[0][-1]["column 2"] == "great"


def test_each_line_of_a_pipe_gets_an_answer():
    rows, _ = answers(b'{"text": "great"}\n\n' * 1000)
    assert [row["prediction"] for row in rows] == ["positive", None] * 1000


@pytest.mark.parametrize(
    "contents",
    [
        gzip.compress(b"1\tgreat\n0\tawful\n"),
        "id,text\r\n1,great\r\n2,awful\r\n".encode("utf-16"),
        json.dumps([{"text": "great"}, {"text": "awful"}], indent=1).encode(),
    ],
    ids=["gzip", "utf-16", "json"],
)
def test_what_is_no_conversation_is_read_as_a_file_is(contents):
    assert [row["prediction"] for row in answers(contents)[0]] == ["positive", "negative"]


def test_a_closed_standard_output_matters_only_if_it_is_needed(monkeypatch, capsys):
    for line, status in (
        ("predict model.fsda target.csv -o out.csv", 0),
        ("evaluate model.fsda source.csv", 1),
    ):
        monkeypatch.setattr("sys.stdout", None)
        assert main(line.split()) == status
    monkeypatch.setattr("sys.stdout", None)
    assert main(["predict", "model.fsda", "target.csv"]) == 1
    assert capsys.readouterr().err.count("fastsda: error: Standard output is closed.") == 2


def test_windows_calls_a_closed_pipe_an_invalid_argument(monkeypatch):
    def run(arguments):
        monkeypatch.setattr("sys.platform", "win32")
        raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr("fastsda._cli.predict.run", run)
    assert "error" not in fastsda("predict model.fsda", status=141).err


@pytest.mark.parametrize("command", ["predict model.fsda", "adapt source.csv"])
def test_too_many_rows_for_a_workbook_are_refused_before_the_work(command, monkeypatch):
    pq.write_table(pa.table({"text": pa.repeat("a great pan", 2**20)}), "many.parquet")
    monkeypatch.delattr("fastsda._cli.adapt._fit")
    monkeypatch.delattr("fastsda._model.Model.score")
    assert "at most 1,048,576 rows" in fastsda(f"{command} many.parquet -o out.xlsx", status=1).err
