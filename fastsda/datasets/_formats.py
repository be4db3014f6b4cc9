"""Parsers of the published file formats. Each refuses a line that it does not fully understand."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from io import BytesIO
from itertools import count
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from sklearn.datasets import load_svmlight_file


class LineFormat(NamedTuple):
    """The shape of a line: in words, for error messages, and as a regular expression."""

    description: str
    pattern: str


TEXT = LineFormat("text without a tab", r"(?P<text>[^\t]*)")
LABEL_TEXT = LineFormat("0 or 1, a tab, then text", r"(?P<label>[01])\t(?P<text>[^\t]*)")
TEXT_LABEL = LineFormat("text, a tab, then 0 or 1", r"(?P<text>[^\t]*)\t(?P<label>[01])")
TEXT_SIGN = LineFormat("text, a tab, then -1 or 1", r"(?P<text>[^\t]*)\t(?P<label>-?1)")
TERM_COUNTS = LineFormat(
    "term:count pairs, then #label#:positive or #label#:negative",
    r"(?P<pairs>(?:[^ :]++:[1-9][0-9]*+ )*+) *#label#:(?P<label>positive|negative)",
)


def match_lines(name: str, content: str, line_format: LineFormat) -> Iterator[re.Match[str]]:
    """Match every line of the file called `name`."""
    pattern = re.compile(line_format.pattern)
    # Not splitlines(): it also breaks at U+0085 and its like, which occur inside reviews.
    lines = content.removesuffix("\n").split("\n") if content else []
    for number, line in enumerate(lines, start=1):
        if not (match := pattern.fullmatch(line)):
            raise ValueError(f"{name}, line {number}: expected {line_format.description}, got {line[:80]!r}.")
        yield match


def parse_labeled(name: str, content: str, line_format: LineFormat) -> list[tuple[str, int]]:
    """Return a (text, 0 or 1) pair for each line."""
    return [
        (row["text"].strip(), int(row["label"] == "1")) for row in match_lines(name, content, line_format)
    ]


def parse_unlabeled(name: str, content: str) -> list[str]:
    """Return the text of each line."""
    return [row["text"].strip() for row in match_lines(name, content, TEXT)]


def parse_svmlight(name: str, content: bytes, n_features: int) -> tuple[sp.csr_array, np.ndarray]:
    """Return the counts and the labels of a file with indices from 0 and labels -1 and 1."""
    try:
        X, y = load_svmlight_file(BytesIO(content), n_features=n_features, dtype=np.float32, zero_based=True)
    except ValueError as error:
        raise ValueError(f"{name}: expected svmlight format with {n_features} features: {error}") from error
    if not np.isin(y, (-1, 1)).all():
        raise ValueError(f"{name}: expected the labels -1 and 1, got {np.unique(y)}.")
    return _csr(X.data, X.indices, X.indptr, n_features), (y == 1).astype(np.int64)


def parse_term_counts(
    contents: Mapping[str, bytes],
) -> tuple[sp.csr_array, np.ndarray, np.ndarray, list[str]]:
    """Stack files over one vocabulary; return the counts, each row's label and file, and the terms."""
    column_of: defaultdict[str, int] = defaultdict(count().__next__)
    columns: list[int] = []
    counts: list[int] = []
    row_ends = [0]
    labels = []
    origins = []
    for name, content in contents.items():
        for row in match_lines(name, content.decode(), TERM_COUNTS):
            # The line is known to be well formed, so its pairs need no loop in Python.
            fields = row["pairs"].replace(":", " ").split(" ")
            columns.extend(map(column_of.__getitem__, fields[:-1:2]))
            counts.extend(map(int, fields[1::2]))
            row_ends.append(len(columns))
            labels.append(row["label"] == "positive")
            origins.append(name)
    X = _csr(counts, columns, row_ends, len(column_of))
    return X, np.array(labels, dtype=np.int64), np.array(origins), list(column_of)


def _csr(data: ArrayLike, indices: ArrayLike, indptr: ArrayLike, n_features: int) -> sp.csr_array:
    row_ends = np.asarray(indptr, dtype=np.int32)
    parts = np.asarray(data, dtype=np.float32), np.asarray(indices, dtype=np.int32), row_ends
    return sp.csr_array(parts, shape=(len(row_ends) - 1, n_features))
