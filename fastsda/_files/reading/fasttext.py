"""fastText's lines, in which a word that begins with ``__label__`` is a label."""

import re
from collections.abc import Iterator
from functools import partial

from fastsda._files.reading.dialect import Dialect, Parser
from fastsda._files.reading.options import NONE
from fastsda._files.reading.table import Block, Cells, Table
from fastsda._files.reading.text import Text

_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*(?:,\s)?")  # Some data sets put a comma after it.
_LABELLED = re.compile(r'(?<![^\s"])__label__[^\s,;|]+,?(?!\S)')
_COMMENTS = " __comment__"  # doccano's


def is_fasttext(text: Text) -> bool:
    lines = [line for line in text.head[: 2**16].splitlines() if line.strip()] or [""]
    is_labelled = [bool(_LABELLED.search(line)) for line in lines]
    if lines[0].lstrip('"').startswith(("__label__", " ")):  # doccano leaves a space where there is no label.
        return any(_LABELLED.match(line.lstrip('"')) for line in lines)
    return 2 * sum(is_labelled) > len(lines) and (is_labelled[0] or not re.search("[\t,;|]", lines[0]))


def read_fasttext(text: Text) -> Table:
    def quoted() -> Iterator[Block]:
        for numbers, rows in Parser(text, Dialect(NONE, '"'), declared=True):
            yield Block(numbers, [_cells(line) for [line] in rows])

    is_quoted = re.search(r'^"(__label__| )', text.head, re.MULTILINE)  # doccano writes its lines as CSV.
    blocks = quoted if is_quoted else partial(text.rows, lambda line, _: [_cells(line)])
    return Table("fastText lines", blocks, ["label", "text"])


def _cells(line: str) -> Cells:
    line = line.partition(_COMMENTS)[0]
    labels = list(dict.fromkeys(label.removesuffix(",") for label in _LABEL.findall(line)))
    return {"label": labels[0] if len(labels) == 1 else labels or None, "text": _LABEL.sub("", line).strip()}
