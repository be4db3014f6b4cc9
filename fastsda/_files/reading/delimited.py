"""CSV, TSV and their relatives, and files of one document a line."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice

from fastsda._files.reading.dialect import NO_SEPARATOR, Dialect, shapes
from fastsda._files.reading.grid import MAX_TITLE_ROWS, Record, find_known_header, grid_table
from fastsda._files.reading.labels import is_typical_label
from fastsda._files.reading.limits import sample_of
from fastsda._files.reading.names import is_known
from fastsda._files.reading.table import NumberedCells, Table
from fastsda._files.reading.text import Line, Text

_SEPARATORS = {"\t": "tab", ",": "comma", ";": "semicolon", "|": "pipe"}
_EXCEL_HINT = re.compile(r'"?sep=([^\w\r\n"])"?[\r\n]')
_MIN_AGREEMENT = 0.7  # The share of rows that must have one width, where no header settles the matter.


def read_delimited(text: Text, wanted: Collection[str], notes: list[str]) -> Table:
    """Find the separator, if there is one, and the table."""
    hint = _EXCEL_HINT.match(text.head())

    def lines() -> Iterator[Line]:
        return islice(text.lines(), 1 if hint else 0, None)

    def records() -> Iterator[Record]:
        return dialect.records(lines())

    def documents() -> Iterator[NumberedCells]:
        return ((number, {"text": line.rstrip("\r\n")}) for number, line in lines() if line.strip())

    sample = sample_of(line for line in lines() if line[1].strip())
    if not sample:
        raise ValueError("the file is empty.")
    candidates = [_dialect(separator, sample, wanted) for separator in (hint[1] if hint else _SEPARATORS)]
    evidence, dialect = max(candidates, key=lambda candidate: candidate[0])
    if any(evidence):
        name = _SEPARATORS.get(dialect.separator, repr(dialect.separator))
        return grid_table(f"{name}-separated text", records, wanted, notes)

    dialect = Dialect(NO_SEPARATOR, width=1)
    first_cell = next(dialect.records(sample))[1][0]
    if text.source.suffix in (".csv", ".tsv") or is_known(first_cell, wanted):
        return grid_table("a single column", records, wanted, notes)
    return Table("one document a line", documents, ["text"], has_header=False)


def _dialect(
    separator: str, sample: list[Line], wanted: Collection[str]
) -> tuple[tuple[int, float], Dialect]:
    """Try a separator. The evidence for it is the known names in the header, then the rows that agree."""
    plain = [line.rstrip("\r\n").split(separator) for _, line in sample]
    padded = _is_padded(plain)
    dialect = Dialect(separator, _commonest_width(plain)[0], padded, _has_bare_quotes(plain))
    unquoted = (dialect.split(line) for _, line in sample if '"' not in line)
    dialect = replace(dialect, familiar=frozenset().union(*map(shapes, unquoted)))

    # Quoted text may hold separators, so the true width is known only once the quotes are read.
    rows = [cells for _, cells in replace(dialect, bare_quotes=False).records(sample)]
    width, agreement = _commonest_width(rows)
    is_regular = width > 1 and agreement >= _MIN_AGREEMENT
    header = find_known_header(rows, wanted)
    names = [] if header is None else rows[header]
    known = sum(is_known(name, wanted) for name in names)
    # One known word is not enough in prose, such as "Overall, a fine book".
    if padded:
        is_header = is_regular and all(map(_is_short, names))
    else:
        is_header = is_regular or (header == 0 and all(map(_is_short, names)))
    if len(names) > 1 and (known > 1 or is_header):
        return (known, agreement), replace(dialect, width=len(names))
    is_prose = separator in ",;" and padded and not _has_labels(rows)
    return (0, agreement if is_regular and not is_prose else 0), replace(dialect, width=width)


def _is_short(name: str) -> bool:
    return len(name.split()) <= 2


def _commonest_width(rows: list[list[str]]) -> tuple[int, float]:
    """Return the commonest width below any title rows, and the share of rows that have it."""
    titles = next((index for index, cells in enumerate(rows[:MAX_TITLE_ROWS]) if len(cells) > 1), 0)
    body = rows[titles:] if 2 * titles <= len(rows) - 1 else rows
    width, count = Counter(map(len, body)).most_common(1)[0]
    return width, count / len(body)


def _is_padded(rows: list[list[str]]) -> bool:
    """Whether nearly every line has a space after each separator: prose, or a table typed by hand."""
    split = [cells for cells in rows if any(cells[1:])]
    padded = sum(all(cell.startswith(" ") or not cell for cell in cells[1:]) for cells in split)
    return padded > 0.8 * len(split)


def _has_bare_quotes(rows: list[list[str]]) -> bool:
    """Whether no row needs quoting, and some quote stands where no CSV writer would put it."""
    if _commonest_width(rows)[1] < 1:
        return False
    cells = (cell.strip() for cells in rows for cell in cells if '"' in cell)
    return any('"' in cell.replace('""', "")[1:-1] and not cell.startswith('"') for cell in cells)


def _has_labels(rows: list[list[str]]) -> bool:
    """Whether the first or the last column holds labels, a header apart."""
    return any(sum(is_typical_label(cells[end]) for cells in rows) > len(rows) / 2 for end in (0, -1))
