"""Workbooks of Excel and LibreOffice."""

import re
import zipfile
from collections.abc import Sequence
from typing import IO, Any

from fastsda._files.reading.header import find_known_header, sheet_table
from fastsda._files.reading.limits import MAX_EMPTY_CELLS, SAMPLE_ROWS
from fastsda._files.reading.notes import listed, shown
from fastsda._files.reading.source import CHUNK_BYTES, ByteSource, naming_damage
from fastsda._files.reading.table import ParsedTable, is_blank

_Sheet = dict[int, Sequence[Any]]
_MAX_EXACT_INTEGER = 2**53
_SHEET_PART = re.compile(r"xl/worksheets/[^/]*\.xml")
_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,7})"')
_FILLED_COLUMN = re.compile(rb' r="([A-Z]{1,3}+)[^<>/]*+><(?!/)')
_LAST_FILLED_ROW = re.compile(rb'.* r="[A-Z]+(\d{1,7})"[^<>/]*+><(?!/)', re.DOTALL)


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

    with source.seekable() as contents, naming_damage("workbook"):
        corner = _far_corner(contents)
    if corner:
        raise ValueError(
            f"a sheet reaches as far as the cell {corner}, and nearly all of it is empty. Delete the stray "
            "cells in that row and column, or save the table as CSV."
        )
    visible = (calamine.SheetTypeEnum.WorkSheet, calamine.SheetVisibleEnum.Visible)
    with source.seekable() as contents, naming_damage("workbook"):
        try:
            workbook = calamine.CalamineWorkbook.from_filelike(contents)
        except calamine.PasswordError:
            raise NotImplementedError("it needs a password") from None
        titles = [sheet.name for sheet in workbook.sheets_metadata if (sheet.typ, sheet.visible) == visible]
        sheets = {title: workbook.get_sheet_by_name(title, load_merged_cells=False) for title in titles}
        return {title: rows for title, sheet in sheets.items() if sheet.height and (rows := _rows(sheet))}


def _far_corner(contents: IO[bytes]) -> str | None:
    """That of a sheet which is mostly empty. calamine would take memory for each of its cells."""
    if not zipfile.is_zipfile(contents):
        return None
    with zipfile.ZipFile(contents) as archive:
        for part in filter(lambda part: _SHEET_PART.fullmatch(part.filename), archive.infolist()):
            most = MAX_EMPTY_CELLS + part.file_size  # A filled cell takes some bytes.
            with archive.open(part) as sheet:
                chunk = sheet.read(2**12)
                if (declared := _DIMENSION.search(chunk)) and _area(*declared.groups()) <= most:
                    continue
                column, row = b"A", b"1"  # What is declared counts cells that have only a format.
                while chunk:
                    column = max({column, *_FILLED_COLUMN.findall(chunk)}, key=lambda x: (len(x), x))
                    row = last[1] if (last := _LAST_FILLED_ROW.match(chunk)) else row
                    chunk = (more := sheet.read(CHUNK_BYTES)) and chunk[-200:] + more
            if _area(column, row) > most:
                return (column + row).decode()
    return None


def _area(column: bytes, row: bytes) -> int:
    return int(row) * sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(column)))


def _rows(sheet: Any) -> _Sheet:
    rows: _Sheet = {}
    margin = [None] * sheet.start[1]  # calamine begins with the first column that has a cell.
    for number, cells in enumerate(sheet.iter_rows(preserve_errors=True, empty_as_none=True), 1):
        while cells and is_blank(cells[-1]):
            cells.pop()
        rows[number] = cells and margin + [cell if type(cell) is str else _plain(cell) for cell in cells]
    while rows and not rows[len(rows)]:
        rows.popitem()
    return rows


def _plain(cell: Any) -> Any:
    """A workbook keeps every number as a float, and an error such as #N/A as a thing apart."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < _MAX_EXACT_INTEGER:
        return int(cell)
    return getattr(cell, "value", cell)
