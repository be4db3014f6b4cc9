"""Dates as exports write them. dateutil reads those in words and figures, and numbers are counts of time."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc

from fastsda._files.reading.notes import shown

_ZONE = r"(Z|UTC|GMT)?([+-]\d\d(:?\d\d)?)?( ?[A-Z]{2,3}T\b)?"
_TIME = r"T?\d{1,2}:\d\d(:\d\d([.,]\d+)?)? ?([AaPp]\.?[Mm]\.?)? ?" + _ZONE
_IN_FIGURES = re.compile(r"\s*(\d{1,2})[./-] ?(\d{1,2})[./-] ?\d{2,4}\b")
_NUMBER = re.compile(r"\s*(\d{5,16})(\.\d*)?\s*")
_EXCEL_EPOCH, _UNIX_EPOCH = date(1899, 12, 30), date(1970, 1, 1)

#: For each period, the parts of a date that decide it.
PERIODS = {"day": 3, "week": 3, "month": 2, "quarter": 2, "year": 1}


def without_times(cells: pa.Array) -> pa.Array:
    """So that few different cells are left to parse. A time stays in the zone in which it is written."""
    if pc.all(pc.match_like(cells, "____-__-__%")).as_py():  # the usual case, and several times as quick
        return pc.utf8_slice_codeunits(cells, 0, 10)
    return pc.replace_substring_regex(cells, rf"^(\d{{5}})\.\d+$|{_TIME}", r"\1")


def orders_shown(cells: Iterable[str]) -> set[str]:
    """Which of "day-first" and "month-first" some cell must be, and "either" if one could be both."""
    found = set()
    for match in filter(None, map(_IN_FIGURES.match, cells)):
        first, second = map(int, match.groups())
        if first != second:
            found.add("day-first" if first > 12 else "month-first" if second > 12 else "either")
    return found


def period_of(cell: str, period: str, *, day_first: bool) -> str:
    """A name that sorts in the order of time, such as 2026-03 or 2026-W10."""
    day = _date_of(cell, PERIODS[period], day_first)
    if period == "week":
        return "{:04}-W{:02}".format(*day.isocalendar())
    if period == "quarter":
        return f"{day.year:04}-Q{(day.month + 2) // 3}"
    return day.isoformat()[: 1 + 3 * PERIODS[period]]


def _date_of(cell: str, n_parts: int, day_first: bool) -> date:
    from dateutil.parser import parse

    with suppress(ValueError, OverflowError):
        if (match := _NUMBER.fullmatch(cell)) and (n_digits := len(match[1])) != 8:  # not as in 20260305
            if n_digits == 5:
                return _EXCEL_EPOCH + timedelta(int(match[1]))
            if n_digits in (9, 10, 12, 13):
                return _UNIX_EPOCH + timedelta(seconds=int(match[1]) // (1000 if n_digits > 10 else 1))
        else:
            # dateutil fills in what a cell lacks, which shows if it is given two ways to.
            is_day_first = day_first and bool(_IN_FIGURES.match(cell))
            one, other = (
                parse(cell[:100], default=datetime(k, k, k), dayfirst=is_day_first, ignoretz=True)
                for k in (1, 3)
            )
            if one.timetuple()[:n_parts] == other.timetuple()[:n_parts]:
                return one.date()
    raise ValueError(f"{shown(cell)} is not a whole date. Write it as 2026-03-05, or empty that cell.")
