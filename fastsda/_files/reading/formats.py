"""Choose the reader for a file, by its contents more than by its name."""

import re

from fastsda._files.reading.columnar import read_arrow_file, read_arrow_stream, read_parquet
from fastsda._files.reading.corpora import (
    TAGGED,
    is_fasttext,
    is_svmlight,
    is_terms,
    read_fasttext,
    read_labelled_lines,
    read_svmlight,
    read_tagged,
    read_terms,
)
from fastsda._files.reading.delimited import read_delimited
from fastsda._files.reading.dialect import Dialect, guess_dialect
from fastsda._files.reading.json_rows import is_json, is_json_lines, read_json, read_json_lines
from fastsda._files.reading.options import NONE
from fastsda._files.reading.source import ByteSource
from fastsda._files.reading.table import ParsedTable
from fastsda._files.reading.text import Text
from fastsda._files.reading.workbook import read_workbook

_BINARY_FORMATS = [
    (rb"PK\x03\x04|\xd0\xcf\x11\xe0", read_workbook),
    (rb"PAR1\x15", read_parquet),
    (rb"ARROW1\0", read_arrow_file),
    (rb"\xff{4}...\0", read_arrow_stream),
]
_UNPACK = "Unpack it first."
_EXPORT = "Save the reviews as CSV, JSON Lines or .xlsx."
_FOREIGN_FORMATS = [
    (rb"\x89PNG|\xff\xd8\xff|GIF8[79]a", "an image", _EXPORT),
    (rb"%PDF-", "a PDF file", _EXPORT),
    (rb"SQLite format 3\x00", "an SQLite database", _EXPORT),
    (rb"\{\\rtf", "an RTF document", _EXPORT),
    (rb"\xfd7zXZ|7z\xbc\xaf|Rar!\x1a|.{256}\x00ustar", "an xz, 7-Zip, RAR or tar archive", _UNPACK),
]
#: Each would pass for one document a line.
_FOREIGN_TEXTS = [
    (r"\s*<(\?xml|!doctype|html|table)\b", "an HTML or XML document", _EXPORT),
    (r"(\s*+%.*)*+\s*@relation\s", "an ARFF file", _EXPORT),
    (r"(\s*+(--|/\*).*)*+\s*(?-i:CREATE TABLE|INSERT INTO|DROP TABLE|PRAGMA|SET \w+ ?=)", "SQL", _EXPORT),
    (r"From \S+ +\w{3} \w{3} [ \d]\d \d\d:", "a mailbox", _EXPORT),
    (
        r"\s*(((var|let|const) \w+|\w+(\.\w+)+) *=|export default)\s*[\[{]",
        "JavaScript",
        "Delete what stands before the first bracket, and save the rest as .json.",
    ),
]


def read_table(source: ByteSource) -> ParsedTable:
    for pattern, read in _BINARY_FORMATS:
        if re.match(pattern, source.head, re.DOTALL):
            return read(source)
    for pattern, name, cure in _FOREIGN_FORMATS:
        if re.match(pattern, source.head, re.DOTALL):
            raise ValueError(f"this is {name}, which cannot be read. {cure}")

    text = Text(source)
    is_guessed = source.reading.separator is None
    if is_json(text):
        return read_json_lines(text) if is_json_lines(text) else read_json(text)
    if is_guessed and (table := _read_marked(text)):
        return table
    if dialect := guess_dialect(text):
        return read_delimited(text, dialect)
    return (is_guessed and read_labelled_lines(text)) or read_delimited(text, Dialect(NONE, NONE), plain=True)


def _read_marked(text: Text) -> ParsedTable | None:
    """The formats that marks in their lines give away."""
    if TAGGED.match(text.head):
        return read_tagged(text)
    for pattern, name, cure in () if text.source.is_live else _FOREIGN_TEXTS:
        if re.match(pattern, text.head, re.IGNORECASE):
            raise ValueError(f"this is {name}, which cannot be read. {cure}")
    if is_fasttext(text):
        return read_fasttext(text)
    if is_svmlight(text):
        return read_svmlight(text)
    return read_terms(text) if is_terms(text.head) else None
