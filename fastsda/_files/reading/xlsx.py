"""Excel workbooks."""

import warnings
from collections.abc import Collection
from typing import Any

from fastsda._files.reading.grid import Record, find_known_header, grid_table
from fastsda._files.reading.limits import sample_of
from fastsda._files.reading.source import Source
from fastsda._files.reading.table import Table, is_blank
from fastsda._files.reading.wording import listed, shown

_MAX_SHEET_ROWS = 2**20  # Excel's own limit.


def read_xlsx(source: Source, wanted: Collection[str], notes: list[str]) -> Table:
    """Read the first visible sheet whose header we know, or else the longest."""
    sheets = _load_sheets(source)
    if not sheets:
        raise ValueError("the workbook is empty.")

    def merit(title: str) -> tuple[bool, int]:
        header = find_known_header([cells for _, cells in sample_of(sheets[title])], wanted)
        return (False, len(sheets[title])) if header is None else (True, 0)

    title = max(sheets, key=merit)
    records = sheets.pop(title)
    if sheets:
        notes.append(f"Read the sheet {shown(title)}, and not {listed(sheets)}.")
    width = max(len(cells) for _, cells in records)
    return grid_table("an Excel workbook", records.__iter__, wanted, notes, unit="row", width=width)


def _load_sheets(source: Source) -> dict[str, list[Record]]:
    import openpyxl

    contents = source.in_memory()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # About styles and extensions, which we skip.
        try:
            workbook = openpyxl.load_workbook(contents, read_only=True, data_only=True)
            visible = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
            return {sheet.title: records for sheet in visible if (records := _records(sheet))}
        except MemoryError:
            raise
        except Exception as error:  # openpyxl lets through whatever a damaged part happens to raise.
            raise ValueError(f"the workbook is damaged ({error}). Save it again, or as CSV.") from error


def _records(sheet: Any) -> list[Record]:
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # Some programs declare a wrong size, which would cut the table short.
    records: list[Record] = []
    for number, values in enumerate(sheet.iter_rows(max_row=_MAX_SHEET_ROWS, values_only=True), 1):
        # Excel stores a carriage return as `_x000D_`.
        cells = [unescape(value) if isinstance(value, str) else value for value in values]
        while cells and is_blank(cells[-1]):
            cells.pop()
        if cells:
            records.append((number, cells))
    return records
