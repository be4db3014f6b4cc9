"""Documents that come as counts: svmlight, and Blitzer's ``term:count ... #label#:positive``."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING

import numpy as np

from fastsda._files.reading.limits import MAX_COUNT_DIGITS, MAX_FEATURE_INDEX
from fastsda._files.reading.notes import shown
from fastsda._files.reading.table import Cells, ParsedTable
from fastsda._files.reading.text import Text

if TYPE_CHECKING:
    from scipy.sparse import csr_array

COUNTS, LABEL = "counts", "label"

_NUMBER = r"[+-]?(?:\d++\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
_SVMLIGHT_LINE = re.compile(rf"(?:(?>{_NUMBER})\s+)?(?:qid:\d+\s+)?(?:\d+:(?>{_NUMBER})(?:\s+|$))++(?:#.*)?")
_TERM = re.compile(r".+:\d+")
_LABEL_MARK = "#label#:"
_LINES_TO_RECOGNISE = 5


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
