"""The text formats. Each yields its lines, a block at a time."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

from fastsda._files.reading.table import Block

Guard = Callable[[Sequence[str]], Sequence[str]]

FORMULA = re.compile(r"[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")  # With the full-width forms.
_HARMLESS = re.compile(r" *[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)? *|[+-]+")  # A number, or bare signs.


def delimited_lines(
    columns: list[str],
    blocks: Iterable[Block],
    separator: str,
    guard: Guard,
) -> Iterator[list[str]]:
    """The csv module would write the same, but takes longer over a review than a model takes to label it."""
    for block in chain([Block([0], {name: [name] for name in columns})], blocks):
        fields = [_fields(block.column(name), separator, guard) for name in columns]
        yield [line or '""' for line in map(separator.join, zip(*fields, strict=True))]  # Or it is no row.


def json_lines(blocks: Iterable[Block]) -> Iterator[list[str]]:
    return (list(map(_as_json, block.rows())) for block in blocks)


def json_array_lines(blocks: Iterable[Block]) -> Iterator[list[str]]:
    held = ["["]  # The last row, which gets a comma only if another follows.
    for lines in filter(None, json_lines(blocks)):
        yield [line + "," * (line != "[") for line in held + lines[:-1]]
        held = lines[-1:]
    yield [*held, "]"]


class FormulaGuard:
    """Puts an apostrophe before text that a spreadsheet would run as a formula, and counts those cells."""

    n_changed = 0

    def __call__(self, texts: Sequence[str]) -> Sequence[str]:
        if not any(FORMULA.match(first) or first.isspace() for first in {text[:1] for text in texts}):
            return texts
        risky = [bool(FORMULA.match(text)) and not _HARMLESS.fullmatch(text) for text in texts]
        self.n_changed += sum(risky)
        return ["'" + text if is_risky else text for text, is_risky in zip(texts, risky, strict=True)]


def as_text(value: Any) -> str:
    if value is None:
        return ""
    return _as_json(value) if isinstance(value, (bool, list, dict)) else str(value)


_float_text = lru_cache(2**14)(repr)  # Enough for every confidence of four decimals.
_encode = json.JSONEncoder(ensure_ascii=False, default=str).encode


def _as_json(value: Any) -> str:
    if "NaN" in (text := _encode(value)) or "Infinity" in text:  # JSON has no such numbers.
        return _encode(json.loads(text, parse_constant=lambda _: None))
    return text


def _fields(values: Sequence[Any], separator: str, guard: Guard) -> Sequence[str]:
    """A column's cells, as they stand between separators."""
    if (types := set(map(type, values))) in ({float}, {int}):
        return list(map(_float_text if types == {float} else str, values))
    texts = guard(values if types == {str} else list(map(as_text, values)))
    if not any(map("".join(texts).__contains__, (separator, '"', "\n", "\r"))):
        return texts
    return [
        '"' + text.replace('"', '""') + '"'
        if separator in text or '"' in text or "\n" in text or "\r" in text
        else text
        for text in texts
    ]
