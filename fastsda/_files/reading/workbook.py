"""Workbooks of Excel and LibreOffice."""

from collections.abc import Sequence
from typing import Any

from fastsda._files.reading.header import find_known_header, sheet_table
from fastsda._files.reading.limits import SAMPLE_ROWS
from fastsda._files.reading.notes import listed, shown
from fastsda._files.reading.source import ByteSource, naming_damage
from fastsda._files.reading.table import ParsedTable, is_blank

_Sheet = dict[int, Sequence[Any]]
_MAX_EXACT_INTEGER = 2**53


def read_workbook(source: ByteSource) -> ParsedTable:
    """Read the first visible sheet whose header we know, or else the longest."""
    if not (sheets := _load_sheets(source)):
        raise ValueError("the workbook is empty.")

    def merit(title: str) -> tuple[bool, int]:
        rows = list(filter(None, sheets[title].values()))
        is_known = find_known_header(rows[:SAMPLE_ROWS], source.reading.wanted) is not None
        return is_known, 0 if is_known else len(rows)

    records = sheets.pop(title := max(sheets, key=merit))
    if sheets:
        source.notes.guess(f"Read the sheet {shown(title)}, and not {listed(sheets)}.")
    source.notes.place = "row {}".format
    return sheet_table("a workbook", records, source)


def _load_sheets(source: ByteSource) -> dict[str, _Sheet]:
    import python_calamine as calamine

    visible = (calamine.SheetTypeEnum.WorkSheet, calamine.SheetVisibleEnum.Visible)
    with source.seekable() as contents, naming_damage("workbook"):
        try:
            workbook = calamine.CalamineWorkbook.from_filelike(contents)
        except calamine.PasswordError:
            raise NotImplementedError("it needs a password") from None
        titles = [sheet.name for sheet in workbook.sheets_metadata if (sheet.typ, sheet.visible) == visible]
        sheets = {title: workbook.get_sheet_by_name(title, load_merged_cells=False) for title in titles}
        return {title: rows for title, sheet in sheets.items() if sheet.height and (rows := _rows(sheet))}


def _rows(sheet: Any) -> _Sheet:
    rows: _Sheet = {}
    for number, cells in enumerate(sheet.iter_rows(preserve_errors=True, empty_as_none=True), 1):
        while cells and is_blank(cells[-1]):
            cells.pop()
        rows[number] = list(map(_plain, cells))
    while rows and not rows[len(rows)]:
        rows.popitem()
    return rows


def _plain(cell: Any) -> Any:
    """A workbook keeps every number as a float, and an error such as #N/A as a thing apart."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < _MAX_EXACT_INTEGER:
        return int(cell)
    return getattr(cell, "value", cell)
