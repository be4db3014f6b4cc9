"""The text formats. Each yields its lines with their ends, a block at a time."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastsda._files.arrays import TEXT, as_arrow, as_mask, bytes_of, constant, count_in, strings
from fastsda._files.reading.json_rows import as_json
from fastsda._files.reading.table import Block

Guard = Callable[[pa.Array], np.ndarray]

_SIGNS = "=+-@\uff1d\uff0b\uff0d\uff20"  # With the full-width forms.
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))
_HARMLESS = r"^( *[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)? *|[+-]+)$"  # A number, or bare signs.
FORMULA = re.compile(f"^([\t\r]|[{_SPACES}]*[{re.escape(_SIGNS)}])")
_MAY_BEGIN_A_FORMULA = np.isin(np.arange(256), [first.encode()[0] for first in _SIGNS + _SPACES])


def delimited_lines(
    columns: list[str], blocks: Iterable[Block], separator: str, guard: Guard | None
) -> Iterator[pa.Array]:
    """A cell is quoted only if it must be. pyarrow's writer quotes every string, which `cut` would keep."""
    ends = [*[constant(separator)] * (len(columns) - 1), constant("\n")]
    for block in chain([Block([0], [{name: name for name in columns}])], blocks):
        pieces = []
        for name, end in zip(columns, ends, strict=True):
            pieces += [*_field(block, name, separator, guard, len(columns) == 1), end]
        yield _join(*pieces)


def json_lines(block: Block) -> pa.Array:
    if isinstance(block.cells, list):
        return strings(as_json(row) + "\n" for row in block.cells)
    return _join(constant("{"), *_members(block), constant("}\n"))


def extended_json_lines(lines: pa.Array, added: Block) -> pa.Array:
    """Put more members before the closing brace of each line, and leave the rest of it as it is."""
    opened = pc.binary_slice(lines.view(pa.large_binary()), 0, -len("}\n")).view(TEXT)
    is_empty = pc.match_substring_regex(opened, r"^\{\s*$")
    commas = pc.if_else(is_empty, constant(""), constant(", "))
    return _join(opened, commas, *_members(added), constant("}\n"))


def json_array_lines(blocks: Iterable[Block]) -> Iterator[pa.Array]:
    held = ["["]  # The last row, which gets a comma only if another follows.
    for block in blocks:
        *lines, last = [*held, *map(as_json, block.rows())]
        yield strings("[\n" if line == "[" else f"{line},\n" for line in lines)
        held = [last]
    yield strings([held[0] + "\n", "]\n"])


class FormulaGuard:
    """Finds and counts the texts that a spreadsheet would run as formulas, which get an apostrophe."""

    n_changed = 0

    def __call__(self, texts: pa.Array) -> np.ndarray:
        data, bounds = bytes_of(texts)
        rows = np.flatnonzero(np.diff(bounds))
        is_risky = np.zeros(len(texts), bool)
        firsts = data[bounds[rows]]  # They settle most texts, far sooner than a pattern would.
        is_risky[rows] = (firsts == ord("=")) | (firsts == ord("@"))
        if len(rows := rows[_MAY_BEGIN_A_FORMULA[firsts] & ~is_risky[rows]]):
            matches = partial(pc.match_substring_regex, texts.take(as_arrow(rows)))
            is_risky[rows] = as_mask(pc.and_not(matches(FORMULA.pattern), matches(_HARMLESS)))
        self.n_changed += int(is_risky.sum())
        return is_risky


def as_text(value: Any) -> str:
    if value is None:
        return ""
    return as_json(value) if isinstance(value, (bool, list, dict)) else str(value)


def _join(*pieces: pa.Array | pa.Scalar) -> pa.Array:
    return pc.binary_join_element_wise(*pieces, constant(""), null_handling="replace")


def _members(block: Block) -> list[pa.Array | pa.Scalar]:
    """The pieces of what stands between the braces, for a record batch."""
    assert not isinstance(block.cells, list)
    pieces: list[pa.Array | pa.Scalar] = []
    for name in block.cells.schema.names:
        key = strings([f"{', ' if pieces else ''}{as_json(name)}: "])[0]
        pieces += [key, _json_values(block, name).fill_null(constant("null"))]
    return pieces


def _json_values(block: Block, name: str) -> pa.Array:
    array = block.array(name)
    assert array is not None
    if pa.types.is_integer(array.type):
        return array.cast(TEXT)
    if array.type == pa.float64():
        numbers = pc.if_else(pc.is_finite(array), array, pa.nulls(len(array), array.type)).cast(TEXT)
        is_whole = count_in(numbers, b".e") == 0  # A reader would take those for integers.
        return pc.binary_join_element_wise(numbers, *_marks(".0", is_whole), constant(""))
    if (texts := block.texts(name)) is None:
        return strings(map(as_json, block.column(name)))
    encoded = texts.dictionary_encode()  # Labels are few.
    return strings(map(as_json, encoded.dictionary.to_pylist())).take(encoded.indices)


def _field(block: Block, name: str, separator: str, guard: Guard | None, is_alone: bool) -> list[pa.Array]:
    """The pieces of a column's cells, as they stand between separators."""
    array = block.array(name)
    if array is not None and not is_alone and (pa.types.is_integer(array.type) or array.type == pa.float64()):
        return [pc.if_else(pc.equal(array, array), array, pa.nulls(len(array), array.type)).cast(TEXT)]
    if (texts := block.texts(name)) is None:
        texts = strings(map(as_text, block.column(name)))
    is_quoted = count_in(texts, f'"\r\n{separator}'.encode()) > 0
    if is_alone:  # A blank line would be no row.
        is_quoted |= np.diff(bytes_of(texts)[1]) == 0
    apostrophes = _marks("'", guard(texts)) if guard else []
    quotes = _marks('"', is_quoted)
    return [*quotes, *apostrophes, pc.replace_substring(texts, '"', '""') if quotes else texts, *quotes]


def _marks(mark: str, where: np.ndarray) -> list[pa.Array]:
    return [pc.if_else(as_arrow(where), constant(mark), constant(""))] if where.any() else []
