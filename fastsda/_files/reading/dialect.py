"""Tell CSV, TSV and their relatives from each other, and from files of one document a line."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain, dropwhile
from typing import Any, NamedTuple

from fastsda._files.reading.header import MAX_TITLE_ROWS, Rows, find_known_header, is_short, share
from fastsda._files.reading.labels import is_typical_label
from fastsda._files.reading.limits import MAX_FIELD_CHARS, SAMPLE_BYTES, SAMPLE_ROWS
from fastsda._files.reading.names import is_known
from fastsda._files.reading.notes import NoRowsError
from fastsda._files.reading.options import NONE, SEPARATORS
from fastsda._files.reading.source import ByteSource
from fastsda._files.reading.text import Text

HIDDEN_CR = "\udffd"  # The csv module refuses a carriage return in a cell without quotes.

_BY_SUFFIX = {".csv": ",", ".tsv": "\t"}
_EXCEL_HINT = re.compile(r'"?sep=([^\w\r\n"])"?[\r\n]')
_SPACED_NAMES = re.compile(r'"[^"\n]*"( "[^"\n]*")*\r?\n"[^"\n]*" ["\d-]')  # As R's write.table begins.
_MAJORITY = 0.7
_NEARLY_ALL = 0.9


@dataclass(frozen=True)
class Dialect:
    """How a file writes its cells."""

    separator: str
    quote: str
    padded: bool = False  # Whether spaces stand between a separator and a quote.
    width: int = 1  # The usual number of cells in a row.
    first_line: int = 1

    def reader(self, lines: Iterable[str], **options: Any) -> Any:
        # The limit belongs to the whole process, so it is only ever raised. Ours is checked before it.
        csv.field_size_limit(max(csv.field_size_limit(), 3 * MAX_FIELD_CHARS))
        quote = None if self.quote == NONE else self.quote
        options = {"quotechar": quote, "skipinitialspace": self.padded, "strict": True} | options
        return csv.reader(map(_hide_cr, lines), delimiter=self.separator, **options)

    def fits(self, line: str) -> bool:
        """Whether a line is a whole row, if its quotes are ordinary characters."""
        return line.count(self.separator) == self.width - 1


class _Evidence(NamedTuple):
    """For one separator, the weightiest first."""

    is_table: bool
    is_standard: bool  # It parses strictly, with one width.
    known_names: int
    agreement: float  # The share of rows that have the commonest width.
    has_labels: bool
    is_strict: bool
    fits_suffix: bool


def guess_dialect(text: Text) -> Dialect | None:
    """None stands for one document a line."""
    source = text.source
    reading = text.source.reading
    hint = _EXCEL_HINT.match(text.head)
    is_cut = len(source.head) >= SAMPLE_BYTES
    *ended, last = text.head.split("\n")
    head = [line + "\n" for line in ended] + ([] if is_cut and ended else [last])
    if not (head := list(filter(str.strip, head[bool(hint) :]))):
        if source.is_live or is_cut:
            return None
        raise NoRowsError("the file is empty.")
    quote = reading.character("quote") or '"'
    given = reading.character("separator") or (hint and hint[1])
    is_declared = bool(given) or source.suffix in _BY_SUFFIX or reading.header is True
    separators = [given] if given else list(SEPARATORS.values())
    if not given and _SPACED_NAMES.match(text.head):
        separators.append(" ")
    dialects = [Dialect(each, quote, first_line=2 if hint else 1) for each in separators if each != quote]
    trials = [_trial(dialect, head[:SAMPLE_ROWS], source, is_declared, is_cut) for dialect in dialects]
    evidence, dialect = max(trials, key=lambda trial: trial[0])

    # One line of a conversation is too little to judge by: there, only names or options make a table.
    is_unasked = source.is_live and not (is_declared or any(map(str.isdecimal, reading.text_names)))
    is_table = evidence.is_table and not (is_unasked and not _is_header(head[0], dialect, source))
    if is_unasked and not is_table and any(each in head[0] for each in separators):
        option = reading.option("separator")
        source.notes.guess(
            f"The first line has no known header. If these are rows of a table, pass {option}."
        )
    if given == NONE or not (given or is_table):
        first = head[0].strip().strip(quote)
        is_named = is_known(first, reading.text_names, ()) if is_unasked else is_known(first, reading.wanted)
        is_column = (is_named and reading.header) or reading.header is True or (is_declared and not given)
        return replace(dialect, separator=NONE, padded=False, width=1) if is_column else None
    has_names = evidence.known_names or all(map(str.isidentifier, head[0].strip().split(dialect.separator)))
    seems_bare = reading.quote is None and _has_bare_quotes(dialect, head)
    is_standard = seems_bare and (is_declared or has_names) and _is_strict(dialect, head, is_cut)
    if is_standard and dialect.separator == "\t":  # Many programs write TSV without quoting.
        source.notes.guess(
            "Read the quotes as the standard says, though each line looks like a row. If they are ordinary "
            f"characters, pass {reading.option('quote')} none."
        )
    elif seems_bare and not is_standard:
        source.notes.guess(f"Took the quotes for ordinary characters. Change with {reading.option('quote')}.")
        return replace(dialect, quote=NONE)
    return dialect


def _trial(
    dialect: Dialect, lines: list[str], source: ByteSource, declared: bool, is_cut: bool
) -> tuple[_Evidence, Dialect]:
    reading = source.reading
    separator = dialect.separator
    is_cut = is_cut or len(lines) == SAMPLE_ROWS
    plain = [line.rstrip("\r\n").split(separator) for line in lines]
    # A space after each separator is a sign of prose, or of a table that was typed by hand.
    is_spaced = share(all(c[:1] in " " for c in cells[1:]) for cells in plain if any(cells[1:])) > 0.8
    dialect = replace(dialect, padded=is_spaced and f"{separator} {dialect.quote}" in "".join(lines))
    rows = [cells for cells in dialect.reader(lines, strict=False) if cells]
    if not (is_strict := _is_strict(dialect, lines, is_cut)):
        rows = max(rows, plain, key=lambda rows: (_commonest_width(rows)[1], len(rows)))
    elif is_cut and len(rows) > 1:
        rows.pop()
    width, agreement = _commonest_width(rows)
    may_be_prose = separator in ",;"
    fits_suffix = separator == _BY_SUFFIX.get(source.suffix)
    is_regular = width > 1 and agreement >= _MAJORITY and (len(rows) > 1 or declared or not may_be_prose)
    is_standard = is_strict and is_regular and all(len(cells) == width for cells in rows)
    may_have_header = len(rows) > (2 if is_spaced else 1)
    body = [cells for cells in rows[may_have_header:] if len(cells) == width and is_regular]
    columns = list(zip(*body, strict=True))
    has_labels = any(share(map(is_typical_label, column)) >= _NEARLY_ALL for column in columns)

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
        is_table = is_regular and width == 2 and all(key.isdecimal() for key in columns[0])  # R's row names.
    elif not may_be_prose or (is_standard and fits_suffix):
        is_table = True
    else:
        has_quotes = is_strict and rows != plain[: len(rows)]
        has_names = all(map(str.isidentifier, rows[0])) and not all(is_short(cell) for cell in chain(*body))
        is_table = not is_spaced and (declared or has_quotes or has_names or any(map(_holds_keys, columns)))
    is_standard = is_standard and not is_spaced
    evidence = _Evidence(is_table, is_standard, known, agreement, has_labels, is_strict, fits_suffix)
    return evidence, replace(dialect, width=max(len(names), width) if known else width)


def _is_header(line: str, dialect: Dialect, source: ByteSource) -> bool:
    names = next(dialect.reader([line], strict=False))
    known = [is_known(name, source.reading.wanted) for name in names]
    is_terse = all(re.fullmatch(r"|\S+( \S+)?", name) for name in names)
    return sum(known) > 1 or (any(known) and is_terse and len(names) > 1)


def _is_strict(dialect: Dialect, lines: list[str], is_cut: bool) -> bool:
    """Whether the quotes follow the rules. Lines that were cut from a file may end inside quotes."""
    try:
        for _ in dialect.reader(lines):
            pass
    except csv.Error as error:
        return is_cut and "end of data" in str(error)
    return True


def _has_bare_quotes(dialect: Dialect, lines: list[str]) -> bool:
    """Whether no row below the titles needs quotes, and most stand where no writer would put them."""
    body = list(dropwhile(lambda line: not dialect.fits(line), lines))
    if not (body and all(map(dialect.fits, body))):
        return False
    quote, separator = dialect.quote, dialect.separator
    cells = [
        cell.strip() for line in lines if quote in line for cell in line.split(separator) if quote in cell
    ]
    is_proper = (2 * quote in cell or (len(cell) > 1 and cell[0] == cell[-1] == quote) for cell in cells)
    return any(cell.startswith(quote) for cell in cells) and share(is_proper) < 0.5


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
        return share(map(is_short, column)) >= _NEARLY_ALL
    return share(" " not in cell and any(map(str.isdigit, cell)) for cell in column) >= _NEARLY_ALL


def _hide_cr(line: str) -> str:
    return line.replace("\r", HIDDEN_CR, line.rstrip("\r\n").count("\r")) if "\r" in line else line
