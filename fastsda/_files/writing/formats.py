"""One writer for each output format. Each takes a binary stream, the column names and the batches."""

import datetime
import json
import math
import re
from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain
from typing import IO, Any

import numpy as np

from fastsda._files.reading.table import Cells

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")  # With the full-width forms.
_NUMBER = re.compile(r" *[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)? *")
# Only numbers that Excel shows as they were typed: not 007, 1.50 or a long identifier.
_EXACT_NUMBER = re.compile(r"(?=.{1,11}\Z)(0|-?[1-9][0-9]*|-?(0|[1-9][0-9]*)\.[0-9]*[1-9])")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_MAX_SHEET_ROWS = 2**20
_MAX_CELL_CHARS = 2**15 - 1
_MAX_EXACT_INTEGER = 10**15
_NARROWEST, _WIDEST = 12, 100  # A column's width, in characters.


Batches = Iterable[list[Cells]]


def _write_delimited(stream: IO[bytes], columns: list[str], batches: Batches, separator: str) -> None:
    """The csv module would write the same, but takes longer over a review than a model takes to label it."""
    for rows in chain([[{name: name for name in columns}]], batches):
        fields = [_fields([cells.get(name) for cells in rows], separator) for name in columns]
        lines = map(separator.join, zip(*fields, strict=True))
        _write_lines(stream, (line or '""' for line in lines))  # A blank line would be no row.


def _write_json_lines(stream: IO[bytes], columns: list[str], batches: Batches) -> None:
    for rows in batches:
        _write_lines(stream, map(_as_json, rows))


def _write_json(stream: IO[bytes], columns: list[str], batches: Batches) -> None:
    stream.write(b"[")
    for position, cells in enumerate(chain.from_iterable(batches)):
        stream.write(_encoded(f"{',' if position else ''}\n{_as_json(cells)}"))
    stream.write(b"\n]\n")


def write_xlsx(stream: IO[bytes], columns: list[str], batches: Batches, wrap: bool = False) -> None:
    """With `wrap`, the sheet is laid out for a person to read its texts. All rows are then held in memory."""
    import openpyxl

    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet("Sheet1")
    body = ([_typed(cells.get(name)) for name in columns] for cells in chain.from_iterable(batches))
    rows: Iterable[list[Any]] = chain([columns], body)
    if wrap:
        _fit_columns(sheet, rows := list(rows))
    try:
        for number, values in enumerate(rows, 1):
            if number > _MAX_SHEET_ROWS:
                raise ValueError(f"A workbook holds at most {_MAX_SHEET_ROWS:,} rows. Write .csv instead.")
            sheet.append([_text_cell(sheet, v, number, wrap) if isinstance(v, str) else v for v in values])
    finally:
        sheet.close()
    workbook.save(stream)


WRITERS: dict[str, Callable[[IO[bytes], list[str], Batches], None]] = {
    "csv": partial(_write_delimited, separator=","),
    "tsv": partial(_write_delimited, separator="\t"),
    "jsonl": _write_json_lines,
    "json": _write_json,
    "xlsx": write_xlsx,
}


def _fields(values: list[Any], separator: str) -> list[str]:
    """A column's cells, as they stand between separators."""
    texts = [value if type(value) is str else _as_text(value) for value in values]
    if any(map(_FORMULA.match, texts)):
        texts = list(map(_defused, texts))
    return [
        '"' + text.replace('"', '""') + '"'
        if separator in text or '"' in text or "\n" in text or "\r" in text
        else text
        for text in texts
    ]


def _write_lines(stream: IO[bytes], lines: Iterable[str]) -> None:
    # Encoded one by one, as a single wide character would slow the encoding of all.
    stream.write(b"\n".join([*map(_encoded, lines), b""]))


def _encoded(text: str) -> bytes:
    # Half of a surrogate pair becomes the escape by which JSON brought it in.
    return text.encode("utf-8", "backslashreplace")


def _native(value: Any) -> Any:
    if isinstance(value, np.floating):
        return float(str(value))  # 0.9 in single precision stays 0.9.
    return value.item() if isinstance(value, np.generic) else value


def _for_json(value: Any) -> Any:
    return _native(value) if isinstance(value, np.generic) else str(value)


_as_json = json.JSONEncoder(ensure_ascii=False, default=_for_json).encode


def _as_text(value: Any) -> str:
    if value is None:
        return ""
    return _as_json(value) if isinstance(value, (bool, list, dict)) else str(value)


def _defused(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _typed(value: Any) -> Any:
    """Give a value the type that it should have in a workbook."""
    value = _native(value)
    if isinstance(value, str):
        return float(value) if _EXACT_NUMBER.fullmatch(value) else value or None
    if isinstance(value, int):
        return value if abs(value) < _MAX_EXACT_INTEGER else str(value)
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if value is None or isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return value
    return _as_text(value)


def _fit_columns(sheet: Any, rows: list[list[Any]]) -> None:
    from openpyxl.utils import get_column_letter

    sheet.freeze_panes = "A2"
    for number, values in enumerate(zip(*rows, strict=True), 1):
        longest = max(len(str(value)) for value in values)
        sheet.column_dimensions[get_column_letter(number)].width = min(max(longest + 2, _NARROWEST), _WIDEST)


def _text_cell(sheet: Any, text: str, row: int, wrap: bool) -> Any:
    import openpyxl

    if len(text) > _MAX_CELL_CHARS:  # openpyxl would cut it without a word.
        raise ValueError(
            f"Row {row} of the output has a cell of {len(text):,} characters, and a workbook holds at most "
            f"{_MAX_CELL_CHARS:,}. Write .csv instead."
        )
    cell = openpyxl.cell.WriteOnlyCell(sheet, _NOT_XML.sub("\ufffd", text))
    cell.data_type = "s"  # openpyxl takes "=..." for a formula and "#N/A" for an error.
    if _FORMULA.match(text):
        cell.quotePrefix = True  # So that it stays text when someone edits it.
    if wrap:
        cell.alignment = openpyxl.styles.Alignment(wrap_text=True, vertical="top")
    return cell
