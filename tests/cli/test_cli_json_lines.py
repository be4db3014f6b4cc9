"""A line of JSON comes out as it went in, with the new members before its last brace."""

import json
import re
from pathlib import Path

import pytest
from cli_support import fastsda, folder, original_folder  # noqa: F401
from file_support import ReviewFile

pytestmark = pytest.mark.usefixtures("folder")

USUAL = [f'{{"id": {number}, "text": "the thing is great", "meta": {{"n": 1}}}}' for number in range(1200)]
ADDED = re.compile(r'(, )?"prediction": [^,]*, "confidence": [^,]*(?=}$)')


def labelled(lines, options="", end="\n"):
    Path("in.jsonl").write_bytes(end.join(lines).encode())
    fastsda(f"predict model.fsda in.jsonl -o out.jsonl {options}")
    return Path("out.jsonl").read_bytes().decode().split("\n")[:-1]


@pytest.mark.parametrize("end", ["\n", "\r\n", " \n\n"])
@pytest.mark.parametrize(
    "line",
    [
        '{"id":123456789012345678901234567890,"text":"the thing is awful"}',
        '{"id": "a", "text": "the thing is awful", "price": 1.10, "far": 1e999}',
        '{"text": "the thing is awful \\u00e9 é", "meta": {"prediction": [{}, {"a": null}], "n": 2}}',
        '{"text": "the thing is awful \\ud83d", "a": 1, "a": 2}',
        '{"text": ["the thing", "is awful"] }',
    ],
)
def test_other_fields_pass_through_untouched(line, end):
    lines = labelled([*USUAL, line, "{ }", USUAL[0]], end=end)
    assert [ADDED.sub("", each) for each in lines] == [*USUAL, line, "{ }", USUAL[0]]
    assert [json.loads(each)["prediction"] for each in lines[-3:]] == ["negative", None, "positive"]


def test_a_line_that_is_no_standard_object_becomes_one():
    odd = ['{"text": "awful", "x": NaN}', '"awful"', '{"text": "a\tb"}{"text": "c"}', '{"x":1.10}']
    expected = ['{"text": "awful", "x": null}', '{"text": "awful"}', '{"text": "a\\tb"}', '{"text": "c"}']
    assert [ADDED.sub("", line) for line in labelled([*USUAL, *odd])[1200:]] == [*expected, odd[-1]]


@pytest.mark.parametrize("line", ['{"text": "a",}', '{"text":\n"a"}', '{"text": "a", "b": [1 2]}', "[1]"])
def test_an_error_names_its_line(line):
    Path("in.jsonl").write_text("\n".join([*USUAL * 20, "", line, *USUAL]))
    assert "in.jsonl: line 24002 is" in fastsda("predict model.fsda in.jsonl -o out.jsonl", status=1).err


def test_a_name_that_a_late_line_has_taken_is_numbered_throughout():
    Path("in.jsonl").write_text("\n".join([*USUAL * 20, '{"text": "awful", "Prediction" : 7}']))
    report = fastsda("predict model.fsda in.jsonl -o out.jsonl --json").json
    rows = list(map(json.loads, Path("out.jsonl").read_text().splitlines()))
    assert (rows[0]["prediction_2"], rows[-1]["prediction_2"], rows[-1]["Prediction"]) == (
        "positive",
        "negative",
        7,
    )
    assert (report["rows"], report["predictions"]) == (24001, {"negative": 1, "positive": 24000})


def test_a_kept_column_keeps_its_values():
    line = '{"id": 123456789012345678901234567890, "text": "awful", "meta": {"n": 2, "more": [1]}}'
    kept = ADDED.sub("", labelled([*USUAL, line], "--keep id --keep meta")[-1])
    assert kept == line.replace('"text": "awful", ', "")


def test_nan_among_floats_is_no_value():
    lines = [f'{{"text": "awful", "mark": {mark}}}' for mark in ["0.5"] * 200 + ["NaN", "Infinity"]]
    Path("in.jsonl").write_text("\n".join(lines))
    assert [row.label for row in ReviewFile("in.jsonl", label="mark")][-2:] == [None, None]
