"""Choose the reader for a file, by its contents more than by its name."""

import re
from collections.abc import Collection

from fastsda._files.reading.counts import is_svmlight, is_terms, read_svmlight, read_terms
from fastsda._files.reading.delimited import read_delimited
from fastsda._files.reading.json_records import is_json, read_json
from fastsda._files.reading.source import Source, is_zip
from fastsda._files.reading.table import Table
from fastsda._files.reading.tagged import is_tagged, read_tagged
from fastsda._files.reading.text import decode
from fastsda._files.reading.xlsx import read_xlsx

_UNPACK, _EXPORT = "Unpack it first.", "Save the reviews as CSV, JSON Lines or .xlsx."
_FOREIGN_FORMATS = [
    (rb"\xd0\xcf\x11\xe0", "an old .xls workbook, or one with a password", _EXPORT),
    (rb"PAR1\x15", "a Parquet file", _EXPORT),
    (rb"%PDF-", "a PDF file", _EXPORT),
    (rb"SQLite format 3\x00", "an SQLite database", _EXPORT),
    (rb"\{\\rtf", "an RTF document", _EXPORT),
    (rb"BZh\d1AY", "a bzip2 archive", _UNPACK),
    (rb"\xfd7zXZ", "an xz archive", _UNPACK),
    (rb"\x28\xb5\x2f\xfd", "a Zstandard archive", _UNPACK),
    (rb"7z\xbc\xaf", "a 7-Zip archive", _UNPACK),
    (rb"Rar!\x1a", "a RAR archive", _UNPACK),
    (rb"(?s).{256}\x00ustar", "a tar archive", _UNPACK),
]
_MARKUP = re.compile(r"\s*<(\?xml|!doctype|html|table)\b", re.IGNORECASE)


def read_table(source: Source, encoding: str | None, wanted: Collection[str], notes: list[str]) -> Table:
    """Recognise a format. `wanted` holds the column names that the user gave."""
    if is_zip(source):
        return read_xlsx(source, wanted, notes)
    magic = source.head(512)
    for pattern, name, cure in _FOREIGN_FORMATS:
        if re.match(pattern, magic):
            raise ValueError(f"this is {name}, which cannot be read. {cure}")

    text = decode(source, encoding, notes)
    head = text.head()
    if not head.strip("\x1a \t\r\n").strip():
        raise ValueError("the file is empty.")
    if is_json(text, head):
        return read_json(text, wanted, notes)
    if is_tagged(head):
        return read_tagged(text)
    if _MARKUP.match(head):
        raise ValueError(f"this is an HTML or XML document, which cannot be read. {_EXPORT}")
    if is_svmlight(text, head):
        return read_svmlight(text)
    if is_terms(head):
        return read_terms(text)
    return read_delimited(text, wanted, notes)
