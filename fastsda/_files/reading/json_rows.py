"""JSON documents, in the many ways to lay out a table, and JSON Lines.

Of JSON Lines, pyarrow reads each piece that it can, and the json module the rest. The lines are kept.
"""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from fastsda._files.arrays import TEXT, as_arrow, as_mask, bytes_of, constant, split_lines, strings
from fastsda._files.reading.exports import is_task
from fastsda._files.reading.header import sheet_table
from fastsda._files.reading.limits import MAX_JSON_DEPTH
from fastsda._files.reading.names import TEXT as TEXT_NAMES
from fastsda._files.reading.names import is_known
from fastsda._files.reading.notes import Notes, listed, shown
from fastsda._files.reading.table import (
    Block,
    Cells,
    ParsedTable,
    blocks_of,
    flattened,
    free_name,
    in_runs,
    named_cells,
)
from fastsda._files.reading.text import Text, lines_in

_SUFFIXES = (".json", ".jsonl", ".ndjson")
# More than a bracket, because a review may well begin with "[Verified]".
_OPENING = re.compile(r"""\s*(\{\s*(["'][^\n]*?["']\s*:|\})|\[\s*(\{|\[|"|\]\s*$)|[\[{]\s*$)""")
_PREAMBLE = re.compile(r"(\s*+(#|//|/\*|```)[^\r\n]*)*+\s*")  # Comments, or a Markdown fence.
_TOO_DEEP = f"the JSON from line {{}} is nested beyond the limit of {MAX_JSON_DEPTH} levels."
_SPACE = re.compile(r"\s*")
# Not strict, so that a raw tab may stand in a string.
_DECODER = json.JSONDecoder(object_pairs_hook=named_cells, strict=False)
_ENCODER = json.JSONEncoder(ensure_ascii=False, default=str)

_LINES_FOR_TYPES = 100
_TYPES = {str: TEXT, int: pa.int64(), float: pa.float64()}


def is_json(text: Text) -> bool:
    """Whether a file is meant as JSON. If it is malformed, it must not pass for one document a line."""
    body = _PREAMBLE.sub("", text.head, count=1)
    if text.source.suffix in _SUFFIXES:
        return body.startswith(("{", "[", '"'))
    return text.source.reading.separator is None and bool(_OPENING.match(body))


def read_json(text: Text) -> ParsedTable:
    """Read a document whole."""
    source = text.source
    wanted = text.source.reading.wanted
    items = values = list(_values(text.whole()))
    if len(values) == 1 or all(_is_page(value, wanted) for value in values):
        items = [item for value in values for item in _items(value, wanted, source.notes)]
    items = _nested_rows(items, source.reading.text_names) or items
    if source.notes.counts:  # Those were counted by line.
        source.notes.guesses, source.notes.counts = source.notes.guesses + source.notes.repairs, {}
    source.notes.place = "item {}".format
    if items and all(isinstance(item, list) for item in items):
        return sheet_table("JSON", dict(enumerate(items, 1)), source)
    rows = [(number, _cells(item, f"item {number}")) for number, item in enumerate(items, 1)]
    return ParsedTable("JSON", lambda: blocks_of(in_runs(rows)), count_rows=rows.__len__)


def is_json_lines(text: Text) -> bool:
    """Whether the first line is a whole row, with more lines after it or to come."""
    wanted = text.source.reading.wanted
    first, *rest = re.split("[\r\n]", text.head.strip(), maxsplit=1)
    try:
        [value] = _values(first)
    except ValueError:
        return False
    is_one_of_many = bool(rest or text.source.is_live or text.source.reading.json_lines)
    return is_one_of_many and isinstance(value, dict | str) and not _is_page(value, wanted)


def rows_in_line(line: str, number: int) -> list[Cells]:
    return [_cells(value, f"line {number}") for value in _values(line.rstrip(), number)]


def as_json(value: Any) -> str:
    if "NaN" in (text := _ENCODER.encode(value)) or "Infinity" in text:  # JSON has no such numbers.
        return _ENCODER.encode(json.loads(text, parse_constant=lambda _: None))
    return text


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
            raise ValueError(_TOO_DEEP.format(first_line)) from None
        n_brackets = document.count("{", start, position) + document.count("[", start, position)
        if n_brackets > MAX_JSON_DEPTH and _is_too_deep(value):
            raise ValueError(_TOO_DEEP.format(first_line))
        yield value


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_JSON_DEPTH):
        parents = (p.values() if isinstance(p, dict) else p for p in level if isinstance(p, dict | list))
        level = [child for parent in parents for child in parent if isinstance(child, dict | list)]
    return bool(level)


def _cells(item: Any, place: str) -> Cells:
    if not isinstance(item, dict | str | None):
        raise ValueError(
            f"{place} is {shown(json.dumps(item))}, but a row must be a JSON object or a string."
        )
    return item if isinstance(item, dict) else {"text": item}


def _items(value: Any, wanted: Collection[str], notes: Notes) -> list[Any]:
    """Find the rows in a document."""
    if isinstance(value, list):
        return value
    if not isinstance(value, dict) or not value or is_task(value):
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


def _nested_rows(items: list[Any], text_names: list[str]) -> list[Any]:
    """A name such as ``reviews.text`` asks for a row for each of the objects that the items list there."""
    path = text_names[0].rpartition(".")[0] if text_names else ""
    parents = (flattened(item) for item in items if path and isinstance(item, dict))
    return [
        flattened(parent | {path: row})
        for parent in parents
        if isinstance(parent.get(path), list)
        for row in parent[path]
        if isinstance(row, dict)
    ]


def _is_page(value: Any, wanted: Collection[str]) -> bool:
    """Whether one of a file's several values holds many rows, as a page from a web service does."""
    if isinstance(value, list):
        return all(isinstance(item, dict) for item in value)
    if not isinstance(value, dict) or _has_text(value, wanted) or is_task(value):
        return False
    return any(_rows_have_text(rows, wanted) for rows in _lists_of_rows(value).values())


def _has_text(value: Cells, wanted: Collection[str]) -> bool:
    return any(isinstance(cell, str) and is_known(name, wanted, [TEXT_NAMES]) for name, cell in value.items())


def _lists_of_rows(value: Cells) -> dict[str, list[Any]]:
    return {
        path: rows
        for path, rows in flattened(value).items()
        if isinstance(rows, list) and rows and isinstance(rows[0], dict | list)
    }


def _rows_have_text(rows: list[Any], wanted: Collection[str]) -> bool:
    names = flattened(rows[0]) if isinstance(rows[0], dict) else rows[0]
    return any(is_known(name, wanted, [TEXT_NAMES]) for name in names if isinstance(name, str))


def _unwrapped(lists: dict[str, list[Any]], notes: Notes) -> list[Any]:
    if len(lists) > 1:
        raise ValueError(f"the JSON holds several lists of rows: {listed(lists)}. Save one on its own.")
    [(path, rows)] = lists.items()
    notes.guess(f"Took the rows from {shown(path)}.")
    return rows


def _from_nested_objects(value: dict[str, Cells], wanted: Collection[str]) -> list[Cells]:
    """Read ``{column: {id: cell}}``, which pandas writes by default, or ``{id: {column: cell}}``."""
    inner = list(dict.fromkeys(key for cells in value.values() for key in cells))
    if all(key.isdecimal() for key in inner) or any(is_known(name, wanted) for name in value):
        return [{name: column.get(key) for name, column in value.items()} for key in inner]
    id_column = free_name("id", inner)
    return [{id_column: key, **cells} for key, cells in value.items()]


@dataclass(frozen=True)
class JsonBlock(Block):
    """Rows with their `lines`, each of which is a JSON object and a line feed.

    A record batch of `cells` has only the usual fields, under dotted names. The others are parsed on demand.
    """

    lines: pa.Array = field(kw_only=True)

    def __getitem__(self, rows: slice) -> "JsonBlock":
        return JsonBlock(self.numbers[rows], self.cells[rows], lines=self.lines[rows])

    def take(self, rows: np.ndarray) -> "JsonBlock":
        taken = super().take(rows)
        return JsonBlock(taken.numbers, taken.cells, lines=self.lines.take(as_arrow(rows)))

    def array(self, name: str) -> pa.Array | None:
        """Not one of floats, among which a large integer would have lost its digits."""
        array = super().array(name)
        return None if array is None or array.type == pa.float64() else array

    def written(self, name: str) -> list[Any]:
        array = super().array(name)
        return self.parsed.written(name) if array is None else array.to_pylist()

    def rows(self) -> list[Cells]:
        return self.parsed.rows()

    def select(self, names: Sequence[str]) -> Block:
        if all(self.array(name) is not None for name in names):
            return super().select(names)
        return self.parsed.select(names)

    def names_like(self, names: Sequence[str]) -> list[str]:
        """A search of the lines leaves few of them to parse."""
        spellings = {encode(name)[1:-1] for name in names for encode in (as_json, json.dumps)}
        pattern = rf'"\s*(?i:{"|".join(map(re.escape, spellings))})\s*"\s*:'
        suspects = np.flatnonzero(as_mask(pc.match_substring_regex(self.lines, pattern)))
        return self.take(suspects).parsed.names_like(names) if len(suspects) else []

    @cached_property
    def parsed(self) -> Block:
        """With every field."""
        if isinstance(self.cells, list):
            return Block(self.numbers, self.cells)
        lines = self.lines.to_pylist()
        return Block(self.numbers, [row for rows in map(rows_in_line, lines, self.numbers) for row in rows])


def read_json_lines(text: Text) -> ParsedTable:
    is_live = text.source.is_live
    schemas = _schemas(text.head)

    def blocks() -> Iterator[Block]:
        for first, piece in text.pieces():
            block = _by_arrow(piece, first, schemas, is_live) or _by_json(piece, first, is_live)
            if block.numbers:
                yield block

    return ParsedTable("JSON Lines", blocks, options={"json_lines": True})


def _schemas(head: str) -> list[pa.Schema]:
    """The fields to ask pyarrow for: the usual ones and, should a later number not fit, their strings alone.

    Left to infer them, it would take strings for dates, and make a column of each key in a mapping.
    """
    rows = []
    for number, line in enumerate(head.split("\n", _LINES_FOR_TYPES)[:_LINES_FOR_TYPES], 1):
        with suppress(ValueError):  # The head may stop in mid-line. A real fault is met again in its turn.
            rows += rows_in_line(line, number)
    choices = [_usual_fields(rows, _TYPES), _usual_fields(rows, {str: TEXT})]
    return [pa.schema(fields) for fields in choices if fields]


def _usual_fields(rows: list[Cells], types: dict[type, pa.DataType]) -> list[pa.Field]:
    """Those that most rows have, always with the same one of these types."""
    columns = defaultdict(list)
    for row in rows:
        for name, cell in row.items():
            if cell is not None and name.isprintable():
                columns[name].append(cell)
    fields = []
    for name, cells in columns.items():
        kind, *other_kinds = set(map(type, cells))
        if other_kinds or 2 * len(cells) < len(rows):
            continue
        if kind in types:
            fields.append(pa.field(name, types[kind]))
        elif kind is dict and (inner := _usual_fields(cells, types)):
            fields.append(pa.field(name, pa.struct(inner)))
    return fields


def _by_arrow(piece: bytes, first: int, schemas: list[pa.Schema], keeps_blanks: bool) -> JsonBlock | None:
    """None unless each line is blank, or one object that pyarrow accepts."""
    lines = split_lines(piece)
    n_lines = len(lines)
    numbers: Sequence[int] = range(first, first + n_lines)
    if not _are_braced(lines):
        lines = pc.ascii_trim(lines, " \t\r\n")
        filled = np.flatnonzero(np.diff(bytes_of(lines)[1]))
        lines = pc.binary_join_element_wise(lines.take(as_arrow(filled)), constant(""), constant("\n"))
        numbers = (first + filled).tolist()
        if not numbers or (keeps_blanks and len(numbers) < n_lines) or not _are_braced(lines):
            return None
    for schema in schemas:
        with suppress(pa.ArrowException):
            table = pyarrow.json.read_json(
                pa.BufferReader(piece),
                pyarrow.json.ReadOptions(use_threads=False, block_size=len(piece) + 1),
                pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore"),
            )
            while any(map(pa.types.is_struct, table.schema.types)):
                table = table.flatten()
            [batch] = table.combine_chunks().to_batches()
            return JsonBlock(numbers, batch, lines=lines) if len(batch) == len(lines) else None
    return None


def _are_braced(lines: pa.Array) -> bool:
    """If so, no valid object can run on from one line to the next."""
    are_opened = pc.starts_with(lines, "{")
    return bool(as_mask(pc.and_(are_opened, pc.ends_with(lines, "}\n"))).all())


def _by_json(piece: bytes, first: int, keeps_blanks: bool) -> JsonBlock:
    """A line that is not a standard object is written anew, as the rows that were read from it."""
    numbers: list[int] = []
    rows: list[Cells] = []
    lines: list[str] = []
    for number, line in enumerate(lines_in(piece), first):
        found = [{}] if keeps_blanks and line.isspace() else rows_in_line(line, number)
        numbers += [number] * len(found)
        rows += found
        lines += [line.strip()] if _is_standard_object(line) else map(as_json, found)
    return JsonBlock(numbers, rows, lines=strings(line + "\n" for line in lines))


def _refuse(word: str) -> NoReturn:
    raise ValueError(f"{word} is not standard JSON.")


_STRICT_DECODER = json.JSONDecoder(parse_constant=_refuse)


def _is_standard_object(line: str) -> bool:
    try:
        return isinstance(_STRICT_DECODER.decode(line), dict)
    except ValueError:
        return False
