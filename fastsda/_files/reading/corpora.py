"""The line formats of research corpora: svmlight, fastText, lines with a word for the label, and Blitzer's.

Blitzer's counts are ``term:count ... #label#:positive``. His ``<review>`` blocks look like XML, but no XML
parser accepts them: they have no root element, and hold bare ``&`` and ``<`` and control characters.
"""

import html
import math
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING

import numpy as np

from fastsda._files.reading.delimited import read_delimited
from fastsda._files.reading.dialect import Dialect
from fastsda._files.reading.header import share
from fastsda._files.reading.labels import POLES, label_key
from fastsda._files.reading.limits import MAX_COUNT_DIGITS, MAX_FEATURE_INDEX, SAMPLE_ROWS, check_field
from fastsda._files.reading.notes import shown
from fastsda._files.reading.options import NONE
from fastsda._files.reading.table import Block, Cells, ParsedTable, blocks_of, in_runs, named_cells
from fastsda._files.reading.text import Text

if TYPE_CHECKING:
    from scipy.sparse import csr_array

COUNTS, LABEL = "counts", "label"

_NUMBER = r"[+-]?(?:\d++\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
_SVMLIGHT_LINE = re.compile(rf"(?:(?>{_NUMBER})\s+)?(?:qid:\d+\s+)?(?:\d+:(?>{_NUMBER})(?:\s+|$))++(?:#.*)?")
_TERM = re.compile(r".+:\d+")
_LABEL_MARK = "#label#:"
_LINES_TO_RECOGNISE = 5

_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*(?:,\s)?")  # Some data sets put a comma after it.
_LABELLED = re.compile(r'(?<![^\s"])__label__[^\s,;|]+,?(?!\S)')
_COMMENTS = " __comment__"  # doccano's
_BLANK: Cells = {"label": None, "text": ""}
_WORD_FIRST = re.compile(r"\s*+(?P<label>[+-]?\w++):? ++(?P<text>.*[^\r\n])[\r\n]*", re.DOTALL)
_WORD_LAST = re.compile(r"(?P<text>.*\S) ++(?P<label>[+-]?\w++)\s*+", re.DOTALL)
_ROWS_OF_A_CLASS = 4
_MAX_CLASSES = 50

_OPEN, _CLOSE = "<review>", "</review>"
TAGGED = re.compile(r"\s*(<\?xml[^>]*>\s*)?(<reviews>\s*)?<review>")
_WRAPPER = re.compile(r"<\?xml[^>]*>|</?reviews>|")
_TAG = re.compile(r"<(\w+)>")
# Stricter than html.unescape, which would find an entity in "print&copy".
_ENTITY = re.compile(r"&#?\w{1,30};")


def is_svmlight(text: Text) -> bool:
    if text.source.suffix in (".svmlight", ".svm", ".libsvm"):
        return True
    lines = [line for line in _first_lines(text.head) if not re.fullmatch(rf"#.*|{_NUMBER}", line)]
    is_pairs = [bool(_SVMLIGHT_LINE.fullmatch(line)) for line in lines]
    return 2 * sum(is_pairs) > len(lines) and any(line.split()[1:] for line in lines)  # Not a lone "12:30".


def is_terms(head: str) -> bool:
    lines = [_tokens(line) for line in _first_lines(head)]
    if lines and lines[0][-1].startswith(_LABEL_MARK):
        return all(_TERM.fullmatch(token) for token in lines[0][:-1][:1])
    return any(len(line) > 1 for line in lines) and all(map(_TERM.fullmatch, chain.from_iterable(lines)))


def read_svmlight(text: Text) -> ParsedTable:
    def parse(line: str, number: int) -> Iterator[Cells]:
        if words := line.partition("#")[0].split(maxsplit=1):
            label = None if ":" in words[0] else words[0]
            yield {LABEL: label, COUNTS: line.strip().removeprefix(label or "").strip()}

    return ParsedTable("svmlight", partial(text.rows, parse), [LABEL, COUNTS], kind="matrix")


def read_terms(text: Text) -> ParsedTable:
    def parse(line: str, number: int) -> Iterator[Cells]:
        counts, _, label = line.strip(" \t\r\n").partition(_LABEL_MARK)
        yield {COUNTS: counts.rstrip(" \t"), LABEL: label or None}

    return ParsedTable("term counts", partial(text.rows, parse), [COUNTS, LABEL], kind="terms")


def parse_features(counts: str, place: str) -> dict[int, float]:
    """Read the ``index:value`` pairs of an svmlight line."""
    features: dict[int, float] = {}
    for pair in counts.partition("#")[0].split():
        name, _, number = pair.partition(":")
        if name == "qid":
            continue
        try:
            index, value = int(name), float(number)
        except ValueError:
            index, value = -1, math.nan
        if not 0 <= index <= MAX_FEATURE_INDEX or not math.isfinite(value) or index in features:
            raise ValueError(
                f"{place} has {shown(pair)}, but svmlight needs index:value, with a finite value and an "
                f"index from 0 to {MAX_FEATURE_INDEX:,} that occurs once in the line."
            )
        features[index] = value
    return features


def parse_terms(counts: str, place: str) -> dict[str, int] | None:
    """Read ``term:count`` pairs. A term may hold colons of its own."""
    terms: dict[str, int] = {}
    for pair in _tokens(counts):
        term, colon, count = pair.rpartition(":")
        if not colon or not count.isdecimal() or len(count) > MAX_COUNT_DIGITS:
            raise ValueError(
                f"{place} has {shown(pair)}, but this format needs term:count, with a count of at most "
                f"{MAX_COUNT_DIGITS} digits."
            )
        terms[term] = terms.get(term, 0) + int(count)
    return terms or None


def to_matrix(rows: Sequence[dict[int, float]], n_features: int | None = None) -> "csr_array":
    """Stack svmlight rows. Index i is always column i, so that any two files agree."""
    from scipy.sparse import csr_array

    indptr = np.cumsum([0, *map(len, rows)])
    indices = np.fromiter(chain.from_iterable(rows), np.int32, indptr[-1])
    values = np.fromiter(chain.from_iterable(row.values() for row in rows), np.float64, indptr[-1])
    if indptr[-1] <= np.iinfo(np.int32).max:
        indptr = indptr.astype(np.int32)  # Or SciPy widens the indices, which liblinear refuses.
    matrix = csr_array((values, indices, indptr), shape=(len(rows), int(indices.max(initial=0)) + 1))
    matrix.sort_indices()
    if n_features is not None:
        matrix.resize(len(rows), n_features)  # type: ignore[call-arg, arg-type]  # wrong in the stubs
    return matrix


def _first_lines(head: str) -> list[str]:
    return [line[0].rstrip() for line in islice(re.finditer(r"\S[^\r\n]*", head), _LINES_TO_RECOGNISE)]


def _tokens(line: str) -> list[str]:
    # Not str.split(), since terms hold no-break spaces and control characters.
    return [token for token in line.replace("\t", " ").split(" ") if token]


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
    labels = list(dict.fromkeys(label.removesuffix(",") for label in _FASTTEXT_LABEL.findall(line)))
    return {
        "label": labels[0] if len(labels) == 1 else labels or None,
        "text": _FASTTEXT_LABEL.sub("", line).strip(),
    }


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
