"""JSON Lines, and the many ways to lay out a table as one JSON document."""

import json
import re
from collections.abc import Collection, Iterator
from functools import partial
from typing import Any

from fastsda._files.reading.grid import grid_table
from fastsda._files.reading.limits import MAX_FIELD_CHARS, MAX_JSON_DEPTH
from fastsda._files.reading.names import TEXT, is_known
from fastsda._files.reading.table import (
    Cells,
    NumberedCells,
    Table,
    flattened,
    free_name,
    named_cells,
    names_in,
)
from fastsda._files.reading.text import Text
from fastsda._files.reading.wording import listed, shown

_SUFFIXES = (".json", ".jsonl", ".ndjson")
# More than a bracket, because a review may well begin with "[Verified]".
_OPENING = re.compile(r"""\s*(\{\s*(["'][^\n]*?["']\s*:|\})|\[\s*(\{|\[|"|\]\s*$))""")
_PREAMBLE = re.compile(r"(\s*+(#|//|/\*|```)[^\r\n]*)*+\s*")  # Comments, or a Markdown fence.
_SPACE = re.compile(r"\s*")
# Not strict, so that a raw tab may stand in a string. NaN is how pandas and Python write a missing value.
_DECODER = json.JSONDecoder(object_pairs_hook=named_cells, parse_constant=lambda _: None, strict=False)


def is_json(text: Text, head: str) -> bool:
    """Whether a file is meant as JSON. If it is malformed, it must not pass for one document a line."""
    body = _PREAMBLE.sub("", head, count=1)
    return bool(_OPENING.match(body)) or (
        text.source.suffix in _SUFFIXES and body.startswith(("{", "[", '"'))
    )


def read_json(text: Text, wanted: Collection[str], notes: list[str]) -> Table:
    """Stream JSON Lines, whatever the file's name; read anything else whole."""
    if _is_json_lines(text, wanted):
        return Table("JSON Lines", partial(_json_lines, text))
    values = list(_values(text.whole()))
    if len(values) == 1 or all(_is_page(value, wanted) for value in values):
        items = [item for value in values for item in _items(value, wanted, notes)]
    else:
        items = values
    if items and all(isinstance(item, list) for item in items):
        width = max(map(len, items))
        return grid_table("JSON", partial(enumerate, items, 1), wanted, notes, unit="item", width=width)
    rows = [(number, _cells(item, "item", number)) for number, item in enumerate(items, 1)]
    return Table("JSON", rows.__iter__, unit="item")


def _is_json_lines(text: Text, wanted: Collection[str]) -> bool:
    """Whether the first line is a whole row, with more lines after it."""
    head = text.head().lstrip()
    if len(head.splitlines()) == 1:
        head = text.source.head(MAX_FIELD_CHARS).decode(text.encoding, "replace").lstrip("\ufeff \r\n")
    first, *rest = re.split("[\r\n]", head, maxsplit=1)
    if not "".join(rest).strip():
        return False
    try:
        value = _DECODER.decode(first)
    except (ValueError, RecursionError):
        return False
    _check_depth(value)
    return isinstance(value, dict | str) and not _is_page(value, wanted)


def _json_lines(text: Text) -> Iterator[NumberedCells]:
    for number, line in text.lines():
        for value in _values(line.rstrip(), number):
            yield number, _cells(value, "line", number)


def _values(document: str, first_line: int = 1) -> Iterator[Any]:
    """Yield the values that stand one after another in a text."""
    position = 0
    while (position := _SPACE.match(document, position).end()) < len(document):  # type: ignore[union-attr]
        start = position
        try:
            value, position = _DECODER.raw_decode(document, start)
        except json.JSONDecodeError as error:
            raise ValueError(
                f"line {first_line + error.lineno - 1} is not valid JSON: "
                f"{error.msg.removesuffix(' at')} at character {error.colno}, "
                f"near {shown(document[max(0, error.pos - 20) : error.pos + 20])}. Correct or remove it."
            ) from None
        except ValueError:  # Python's own limit on the digits of an integer.
            raise ValueError(
                f"the JSON from line {first_line} has a number with thousands of digits. Put it in quotes."
            ) from None
        except RecursionError:
            raise _too_deep(first_line) from None
        if document.count("{", start, position) + document.count("[", start, position) > MAX_JSON_DEPTH:
            _check_depth(value, first_line)
        yield value


def _check_depth(value: Any, line: int = 1) -> None:
    level = [value]
    for _ in range(MAX_JSON_DEPTH):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
    if level:
        raise _too_deep(line)


def _too_deep(line: int) -> ValueError:
    return ValueError(f"the JSON from line {line} is nested beyond the limit of {MAX_JSON_DEPTH} levels.")


def _cells(item: Any, unit: str, number: int) -> Cells:
    if isinstance(item, dict):
        return item
    if item is None or isinstance(item, str):
        return {"text": item}
    raise ValueError(
        f"{unit} {number} is {shown(json.dumps(item))}, but a row must be a JSON object or a string."
    )


def _items(value: Any, wanted: Collection[str], notes: list[str]) -> list[Any]:
    """Find the rows in a document."""
    if isinstance(value, list):
        return value
    if not isinstance(value, dict) or not value:
        return [value]
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):  # pandas' "split".
        return [value["columns"], *value["data"]]
    lists = _lists_of_rows(value)
    with_text = {path: rows for path, rows in lists.items() if _rows_have_text(rows, wanted)}
    if with_text:
        return _unwrapped(with_text, notes)
    if _has_text(value, wanted):
        return [value]
    columns = {name: cells for name, cells in flattened(value).items() if isinstance(cells, list)}
    if lists and not any(is_known(name, wanted) for name in columns.keys() - lists.keys()):
        return _unwrapped(lists, notes)
    if all(isinstance(inner, dict) for inner in value.values()) and (len(value) > 1 or not columns):
        return _from_nested_objects(value, wanted)
    if len({len(cells) for cells in columns.values()}) > 1:
        raise ValueError(f"the lists {listed(columns)} differ in length, so they make no table.")
    if columns:
        return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    return [value]


def _is_page(value: Any, wanted: Collection[str]) -> bool:
    """Whether one of a file's several values holds many rows, as a page from a web service does."""
    if isinstance(value, list):
        return all(isinstance(item, dict) for item in value)
    if not isinstance(value, dict) or _has_text(value, wanted):
        return False
    return any(_rows_have_text(rows, wanted) for rows in _lists_of_rows(value).values())


def _has_text(value: Cells, wanted: Collection[str]) -> bool:
    return any(isinstance(cell, str) and is_known(name, wanted, [TEXT]) for name, cell in value.items())


def _lists_of_rows(value: Cells) -> dict[str, list[Any]]:
    return {
        path: rows
        for path, rows in flattened(value).items()
        if isinstance(rows, list) and rows and isinstance(rows[0], dict | list)
    }


def _rows_have_text(rows: list[Any], wanted: Collection[str]) -> bool:
    names = flattened(rows[0]) if isinstance(rows[0], dict) else rows[0]
    return any(is_known(name, wanted, [TEXT]) for name in names if isinstance(name, str))


def _unwrapped(lists: dict[str, list[Any]], notes: list[str]) -> list[Any]:
    if len(lists) > 1:
        raise ValueError(f"the JSON holds several lists of rows: {listed(lists)}. Save one on its own.")
    [(path, rows)] = lists.items()
    if (note := f"Took the rows from {shown(path)}.") not in notes:
        notes.append(note)
    return rows


def _from_nested_objects(value: dict[str, Cells], wanted: Collection[str]) -> list[Cells]:
    """Read ``{column: {id: cell}}``, which pandas writes by default, or ``{id: {column: cell}}``."""
    inner = list(dict.fromkeys(key for cells in value.values() for key in cells))
    if all(key.isdecimal() for key in inner) or any(is_known(name, wanted) for name in value):
        return [{name: column.get(key) for name, column in value.items()} for key in inner]
    id_column = free_name("id", names_in(value.values()))
    return [{id_column: key, **cells} for key, cells in value.items()]
