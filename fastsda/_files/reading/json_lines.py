"""JSON Lines. pyarrow reads each piece that it can, and the json module the rest. The lines are kept."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from fastsda._files.arrays import TEXT, as_arrow, as_mask, bytes_of, constant, split_lines, strings
from fastsda._files.reading.json_records import as_json, rows_in_line
from fastsda._files.reading.table import Block, Cells, ParsedTable
from fastsda._files.reading.text import Text, lines_in

_LINES_FOR_TYPES = 100
_TYPES = {str: TEXT, int: pa.int64(), float: pa.float64()}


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

    def column(self, name: str) -> list[Any]:
        array = super().array(name)
        if array is None or (array.type == pa.float64() and pc.all(pc.is_finite(array)).as_py() is False):
            return self.parsed.column(name)  # Before release 27, pyarrow lets NaN and Infinity through.
        return array.to_pylist()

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
    is_live = text.source.paused
    schemas = [] if is_live else _schemas(text.head)

    def blocks() -> Iterator[Block]:
        for first, piece in text.pieces():
            block = _by_arrow(piece, first, schemas) or _by_json(piece, first, keeps_blanks=is_live)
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


def _by_arrow(piece: bytes, first: int, schemas: list[pa.Schema]) -> JsonBlock | None:
    """None unless each line is blank, or one object that pyarrow accepts."""
    lines = split_lines(piece)
    numbers: Sequence[int] = range(first, first + len(lines))
    if not _are_braced(lines):
        lines = pc.ascii_trim(lines, " \t\r\n")
        filled = np.flatnonzero(np.diff(bytes_of(lines)[1]))
        lines = pc.binary_join_element_wise(lines.take(as_arrow(filled)), constant(""), constant("\n"))
        numbers = (first + filled).tolist()
        if not numbers or not _are_braced(lines):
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
