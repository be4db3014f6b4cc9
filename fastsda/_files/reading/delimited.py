"""Tell CSV, TSV and their relatives from each other, and from files of one document a line."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, compress
from typing import NamedTuple

from fastsda._files.reading.dialect import KEPT_CR, Dialect, Parser, hide_cr
from fastsda._files.reading.grid import (
    MAX_TITLE_ROWS,
    Rows,
    find_header,
    find_known_header,
    grid_table,
    is_short,
)
from fastsda._files.reading.labels import is_typical_label
from fastsda._files.reading.limits import SAMPLE_ROWS
from fastsda._files.reading.names import is_known
from fastsda._files.reading.options import NONE, SEPARATORS
from fastsda._files.reading.source import Source
from fastsda._files.reading.table import Block, Table
from fastsda._files.reading.text import Text

_BY_SUFFIX = {".csv": ",", ".tsv": "\t"}
_NAMES = {separator: name for name, separator in SEPARATORS.items()}
_EXCEL_HINT = re.compile(r'"?sep=([^\w\r\n"])"?[\r\n]')
_MOST, _NEARLY_ALL = 0.7, 0.9


class _Evidence(NamedTuple):
    """For one separator, the weightiest first."""

    is_table: bool
    is_standard: bool  # It parses strictly, with one width.
    known_names: int
    agreement: float  # The share of rows that have the commonest width.
    has_labels: bool
    is_strict: bool
    fits_suffix: bool


def read_delimited(text: Text) -> Table:
    source, reading, hint = text.source, text.source.reading, _EXCEL_HINT.match(text.head)
    n_hints = int(bool(hint))
    if not (lines := source.sample(filter(str.strip, block) for _, block in text.blocks())[n_hints:]):
        raise ValueError("the file is empty.")
    quote, given = reading.character("quote") or '"', reading.character("separator") or (hint and hint[1])
    is_declared = bool(given) or source.suffix in _BY_SUFFIX or reading.header is True
    separators = [given] if given else [separator for separator in _NAMES if separator != quote]
    trials = [_trial(Dialect(separator, quote), lines, source, is_declared) for separator in separators]
    evidence, dialect = max(trials, key=lambda trial: trial[0])

    if given != NONE and (given or evidence.is_table):
        name = f"{_NAMES.get(dialect.separator, repr(dialect.separator))}-separated text"
        is_declared = is_declared or find_header(list(map(dialect.split, lines)), source) is not None
    else:
        is_named = reading.header == "auto" and is_known(lines[0].strip().strip(quote), reading.wanted)
        if not (is_named or reading.header is True or (is_declared and not given)):
            return Table("one document a line", lambda: _documents(text), ["text"], has_header=False)
        name, dialect, is_declared = "a single column", Dialect(NONE, quote), True
    return grid_table(name, lambda: iter(Parser(text, dialect, is_declared, skip=n_hints)), source)


def _documents(text: Text) -> Iterator[Block]:
    for first, lines in text.blocks():
        numbers = [number for number, line in enumerate(lines, first) if line.strip()]
        texts = [lines[number - first].rstrip("\r\n") for number in numbers]
        for number in compress(numbers, ("\r" in line for line in texts)):
            text.source.notes.repair(KEPT_CR, number)
        yield Block(numbers, {"text": texts})


def _trial(dialect: Dialect, lines: list[str], source: Source, declared: bool) -> tuple[_Evidence, Dialect]:
    reading, separator, is_cut = source.reading, dialect.separator, len(lines) >= SAMPLE_ROWS - 1
    plain = [dialect.split(line) for line in lines]
    # A space after each separator is a sign of prose, or of a table that was typed by hand.
    is_spaced = _share(all(c[:1] in " " for c in cells[1:]) for cells in plain if any(cells[1:])) > 0.8
    dialect = replace(dialect, padded=is_spaced and f"{separator} {dialect.quote}" in "".join(lines))
    rows = [cells for cells in dialect.reader(map(hide_cr, lines), strict=False) if cells]
    if not (is_strict := dialect.is_strict(lines, is_cut)):
        rows = max(rows, plain, key=lambda rows: (_commonest_width(rows)[1], len(rows)))
    elif is_cut and len(rows) > 1:
        rows.pop()
    width, agreement = _commonest_width(rows)
    may_be_prose, fits_suffix = separator in ",;", separator == _BY_SUFFIX.get(source.suffix)
    is_regular = width > 1 and agreement >= _MOST and (len(rows) > 1 or declared or not may_be_prose)
    is_standard = is_strict and is_regular and all(len(cells) == width for cells in rows)
    may_have_header = len(rows) > (2 if is_spaced else 1)
    body = [cells for cells in rows[may_have_header:] if len(cells) == width and is_regular]
    columns = list(zip(*body, strict=True))
    has_labels = any(_share(map(is_typical_label, column)) >= _NEARLY_ALL for column in columns)

    header = None if reading.header is False else find_known_header(rows, reading.wanted)
    names = [] if header is None or len(rows[header]) < 2 else rows[header]
    known = sum(is_known(name, reading.wanted) for name in names)
    if known == 1:  # One known word is not enough in prose, such as "Overall, a fine book".
        is_terse = all(len(name.split()) <= 2 for name in names)
        if is_spaced:
            known = is_regular and is_terse and (declared or has_labels or names[0].islower())
        else:
            known = is_regular or (header == 0 and is_terse)

    if known or has_labels:
        is_table = True
    elif not is_regular or (len(rows[0]) == 1 and is_known(rows[0][0], reading.wanted)):
        is_table = False
    elif not may_be_prose or (is_standard and fits_suffix):
        is_table = True
    else:
        has_quotes = is_strict and rows != plain[: len(rows)]
        has_names = all(map(str.isidentifier, rows[0])) and not all(is_short(cell) for cell in chain(*body))
        is_table = not is_spaced and (declared or has_quotes or has_names or any(map(_holds_keys, columns)))
    is_standard = is_standard and not is_spaced
    evidence = _Evidence(is_table, is_standard, known, agreement, has_labels, is_strict, fits_suffix)
    return evidence, replace(dialect, width=len(names) if known else width)


def _commonest_width(rows: Rows) -> tuple[int, float]:
    """Return the commonest width below any title rows, and the share of rows that have it."""
    titles = next((index for index, cells in enumerate(rows[:MAX_TITLE_ROWS]) if len(cells) > 1), 0)
    body = rows[titles:] if 2 * titles <= len(rows) - 1 else rows
    width, count = Counter(map(len, body)).most_common(1)[0]
    return width, count / len(body)


def _holds_keys(column: tuple[str, ...]) -> bool:
    """Whether a column has classes that recur, or identifiers, as the halves of sentences have not."""
    if len(column) < 3:  # Too few to recur.
        return all(re.fullmatch("[a-z_]+( [a-z]+)?", cell) for cell in column)
    if 2 * len(set(column)) <= len(column) + 1:
        return _share(map(is_short, column)) >= _NEARLY_ALL
    return _share(" " not in cell and any(map(str.isdigit, cell)) for cell in column) >= _NEARLY_ALL


def _share(answers: Iterable[bool]) -> float:
    counts = Counter(answers)
    return counts[True] / max(counts.total(), 1)
