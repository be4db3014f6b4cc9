"""Lines that hold their own label: fastText's, and those that begin or end with one word for it."""

import re
from collections.abc import Iterator
from functools import partial

from fastsda._files.reading.delimited import read_delimited
from fastsda._files.reading.dialect import Dialect
from fastsda._files.reading.header import share
from fastsda._files.reading.labels import POLES, label_key
from fastsda._files.reading.limits import SAMPLE_ROWS
from fastsda._files.reading.options import NONE
from fastsda._files.reading.table import Block, Cells, ParsedTable
from fastsda._files.reading.text import Text

_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*(?:,\s)?")  # Some data sets put a comma after it.
_LABELLED = re.compile(r'(?<![^\s"])__label__[^\s,;|]+,?(?!\S)')
_COMMENTS = " __comment__"  # doccano's
_BLANK: Cells = {"label": None, "text": ""}
_WORD_FIRST = re.compile(r"\s*+(?P<label>[+-]?\w++):? ++(?P<text>.*[^\r\n])[\r\n]*", re.DOTALL)
_WORD_LAST = re.compile(r"(?P<text>.*\S) ++(?P<label>[+-]?\w++)\s*+", re.DOTALL)
_ROWS_OF_A_CLASS = 4
_MAX_CLASSES = 50


def is_fasttext(text: Text) -> bool:
    lines = [line for line in text.head[: 2**16].splitlines() if line.strip()] or [""]
    is_labelled = [bool(_LABELLED.search(line)) for line in lines]
    if lines[0].lstrip('"').startswith(("__label__", " ")):  # doccano leaves a space where there is no label.
        return any(_LABELLED.match(line.lstrip('" \t')) for line in lines)
    return 2 * sum(is_labelled) > len(lines) and (is_labelled[0] or not re.search("[\t,;|]", lines[0]))


def read_fasttext(text: Text) -> ParsedTable:
    def quoted() -> Iterator[Block]:
        for block in read_delimited(text, Dialect(NONE, '"'), plain=True).blocks():
            yield Block(block.numbers, list(map(_fasttext_cells, block.column("text"))))

    is_quoted = re.search(r'^"(__label__| )', text.head, re.MULTILINE)  # doccano writes its lines as CSV.
    blocks = quoted if is_quoted else partial(text.rows, lambda line, _: [_fasttext_cells(line)], _BLANK)
    return ParsedTable("fastText lines", blocks, list(_BLANK))


def _fasttext_cells(line: str) -> Cells:
    line = line.partition(_COMMENTS)[0]
    labels = list(dict.fromkeys(label.removesuffix(",") for label in _LABEL.findall(line)))
    return {"label": labels[0] if len(labels) == 1 else labels or None, "text": _LABEL.sub("", line).strip()}


def read_labelled_lines(text: Text) -> ParsedTable | None:
    """None unless the same end of every line has one of a few words that no sentence would have there."""
    lines = [line for line in text.head.split("\n", SAMPLE_ROWS)[:-1] if line.strip()]
    for pattern, where in (_WORD_FIRST, "first"), (_WORD_LAST, "last"):
        if all(map(pattern.fullmatch, lines)) and _are_labels([*filter(None, map(pattern.fullmatch, lines))]):
            option = text.source.reading.option("separator")
            text.source.notes.guess(f"Took each line's {where} word for a label. Change with {option} none.")
            rows = partial(text.rows, partial(_split, pattern), _BLANK)
            return ParsedTable("labelled lines", rows, list(_BLANK), has_header=False)
    return None


def _split(pattern: re.Pattern[str], line: str, number: int) -> list[Cells]:
    found = pattern.fullmatch(line)
    return [_BLANK | (found.groupdict() if found else {"text": line.rstrip("\r\n")})]


def _are_labels(lines: list[re.Match[str]]) -> bool:
    words = {line["label"] for line in lines}
    if not 2 <= len(words) <= min(len(lines) / _ROWS_OF_A_CLASS, _MAX_CLASSES):
        return False
    if all(isinstance(key, int) or key in POLES for key in map(label_key, words)):
        return True
    begins_a_sentence = (line.start("text") > 0 and line["text"][0].isupper() for line in lines)
    return (
        all(word[1:] and (word.islower() or word.isupper()) for word in words)
        and share(begins_a_sentence) > 0.5
    )
