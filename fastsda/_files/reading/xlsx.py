"""Excel workbooks."""

import re
import warnings
from collections.abc import Sequence
from typing import Any

from fastsda._files.reading.grid import find_known_header, sheet_table
from fastsda._files.reading.limits import MAX_SHEET_ROWS, SAMPLE_ROWS
from fastsda._files.reading.notes import listed, shown
from fastsda._files.reading.source import Source, naming_damage
from fastsda._files.reading.table import Table, is_blank

_Sheet = dict[int, Sequence[Any]]
#: The units of UTF-16 that programs escape, as in `_x000D_`. Any other, as in `img_x1080_a`, is plain text
#: from a program that escapes nothing.
ESCAPED_UNIT = "(?i:00[0189][0-9A-F]|0020|00[57]F|D[89A-F][0-9A-F]{2}|FFF[EF])"
_ESCAPES = re.compile(f"(?:_x{ESCAPED_UNIT}_)+")


def read_xlsx(source: Source) -> Table:
    """Read the first visible sheet whose header we know, or else the longest."""
    with source.seekable() as contents, naming_damage("workbook"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # About styles and extensions, which we skip.
        sheets = _load_sheets(contents)
    if not sheets:
        raise ValueError("the workbook is empty.")

    def merit(title: str) -> tuple[bool, int]:
        header = find_known_header(list(sheets[title].values())[:SAMPLE_ROWS], source.reading.wanted)
        return (False, len(sheets[title])) if header is None else (True, 0)

    records = sheets.pop(title := max(sheets, key=merit))
    if sheets:
        source.notes.guess(f"Read the sheet {shown(title)}, and not {listed(sheets)}.")
    source.notes.place = "row {}".format
    return sheet_table("an Excel workbook", records, source)


def _load_sheets(contents: Any) -> dict[str, _Sheet]:
    from openpyxl.cell.text import Text
    from openpyxl.reader.excel import ExcelReader
    from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS
    from openpyxl.xml.functions import iterparse

    class Reader(ExcelReader):
        def read_strings(self) -> None:
            """openpyxl's own drops `x005F_`, after which an escaped underscore would begin an escape."""
            if part := self.package.find(SHARED_STRINGS):
                for _, node in iterparse(self.archive.open(part.PartName[1:])):
                    if node.tag == f"{{{SHEET_MAIN_NS}}}si":
                        self.shared_strings.append(Text.from_tree(node).content)
                        node.clear()

    reader = Reader(contents, read_only=True, data_only=True)
    reader.read()
    visible = [sheet for sheet in reader.wb.worksheets if sheet.sheet_state == "visible"]
    return {sheet.title: records for sheet in visible if (records := _records(sheet))}


def _records(sheet: Any) -> _Sheet:
    sheet.reset_dimensions()  # Some programs declare a wrong size, which would cut the table short.
    records: _Sheet = {}
    for number, values in enumerate(sheet.iter_rows(max_row=MAX_SHEET_ROWS, values_only=True), 1):
        cells = [_ESCAPES.sub(_unescaped, value) if isinstance(value, str) else value for value in values]
        while cells and is_blank(cells[-1]):
            cells.pop()
        if cells:
            records[number] = cells
    return records


def _unescaped(escapes: re.Match[str]) -> str:
    return bytes.fromhex(re.sub("[_x]", "", escapes[0])).decode("utf-16-be", "replace")
