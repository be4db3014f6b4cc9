"""Blitzer's raw reviews: ``<review>`` blocks that look like XML, but that no XML parser accepts.

They have no root element, and their text holds bare ``&`` and ``<`` and control characters.
"""

import html
import re
from collections.abc import Iterator

from fastsda._files.reading.limits import check_field
from fastsda._files.reading.table import Cells, ParsedTable, blocks_of, in_runs, named_cells
from fastsda._files.reading.text import Text

_OPEN, _CLOSE = "<review>", "</review>"
TAGGED = re.compile(r"\s*(<\?xml[^>]*>\s*)?(<reviews>\s*)?<review>")
_WRAPPER = re.compile(r"<\?xml[^>]*>|</?reviews>|")
_TAG = re.compile(r"<(\w+)>")
# Stricter than html.unescape, which would find an entity in "print&copy".
_ENTITY = re.compile(r"&#?\w{1,30};")


def read_tagged(text: Text) -> ParsedTable:
    return ParsedTable("<review> blocks", lambda: blocks_of(in_runs(_reviews(text))))


def _reviews(text: Text) -> Iterator[tuple[int, Cells]]:
    block: list[str] = []
    start = size = 0
    for number, line in text.lines():
        stripped = line.strip()
        if not block:
            if _WRAPPER.fullmatch(stripped):
                continue
            if not stripped.startswith(_OPEN):
                raise ValueError(f"line {number} is outside any {_OPEN} block. Correct or remove it.")
            start, size = number, 0
        elif stripped == _OPEN:
            break
        block.append(line.rstrip("\r\n"))
        size += len(line)
        check_field(size, f"the review that opens on line {start}")
        if stripped.endswith(_CLOSE):
            yield start, _fields("\n".join(block).strip()[len(_OPEN) : -len(_CLOSE)], start)
            block = []
    if block:
        raise ValueError(f"the review that opens on line {start} has no {_CLOSE}. Correct or remove it.")


def _fields(block: str, line: int) -> Cells:
    fields = []
    position = 0
    while tag := _TAG.search(block, position):
        position = block.find(f"</{tag[1]}>", tag.end())
        if position < 0:
            raise ValueError(
                f"the review that opens on line {line} has no </{tag[1]}>. Correct or remove it."
            )
        value = block[tag.end() : position].strip()
        fields.append((tag[1], _ENTITY.sub(lambda entity: html.unescape(entity[0]), value)))
    return named_cells(fields)
