"""Choose the reader for a file, by its contents more than by its name."""

import re

from fastsda._files.reading.counts import is_svmlight, is_terms, read_svmlight, read_terms
from fastsda._files.reading.delimited import read_delimited
from fastsda._files.reading.fasttext import is_fasttext, read_fasttext
from fastsda._files.reading.folder import read_folder
from fastsda._files.reading.json_records import is_json, read_json
from fastsda._files.reading.parquet import read_parquet
from fastsda._files.reading.source import ZIP_MAGIC, Source
from fastsda._files.reading.table import Table
from fastsda._files.reading.tagged import TAGGED, read_tagged
from fastsda._files.reading.text import Text
from fastsda._files.reading.xlsx import read_xlsx

_UNPACK, _EXPORT = "Unpack it first.", "Save the reviews as CSV, JSON Lines or .xlsx."
_FOREIGN_FORMATS = [
    (rb"\xd0\xcf\x11\xe0", "an old .xls workbook, or one with a password", _EXPORT),
    (rb"\x89PNG|\xff\xd8\xff|GIF8[79]a", "an image", _EXPORT),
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


def read_table(source: Source) -> Table:
    if source.path is not None and source.path.is_dir():
        return read_folder(source.path, source)
    if source.head.startswith(ZIP_MAGIC):
        return read_xlsx(source)
    if source.head.startswith(b"PAR1\x15"):
        return read_parquet(source)
    for pattern, name, cure in _FOREIGN_FORMATS:
        if re.match(pattern, source.head):
            raise ValueError(f"this is {name}, which cannot be read. {cure}")

    text = Text(source)
    if is_json(text):
        return read_json(text)
    if source.reading.separator is not None:
        return read_delimited(text)
    if TAGGED.match(text.head):
        return read_tagged(text)
    if _MARKUP.match(text.head):
        raise ValueError(f"this is an HTML or XML document, which cannot be read. {_EXPORT}")
    if is_fasttext(text):
        return read_fasttext(text)
    if is_svmlight(text):
        return read_svmlight(text)
    return read_terms(text) if is_terms(text.head) else read_delimited(text)
