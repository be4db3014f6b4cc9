"""A column of dates, which has one format.

Its first date suggests the formats, `strptime` applies them, and each further date rules out those that do
not fit it. A time stays in the zone in which it is written, so only the date around it is read.
"""

import calendar
import re
from contextlib import suppress
from datetime import date, datetime, timedelta
from itertools import pairwise

import pyarrow as pa
import pyarrow.compute as pc
from dateutil.parser import parserinfo

from fastsda._files.reading.labels import MARKS, label_key
from fastsda._files.reading.notes import shown

_PERIODS = ["day", "week", "month", "quarter", "year"]
_BLANKS = {None, "nat", *MARKS}
_MAX_CHARS = 200
_MAX_REMEMBERED = 100_000  # Counts of seconds are all different.

#: Each match keeps its group, and leaves an @ for the time of day.
_TIMES = [
    r"^(\d{4}-\d\d-\d\d)\D.*",
    r"^((?:19|20)\d{6})(?:[01]\d|2[0-3])(?:[0-5]\d){0,2}(?:\.0*)?$",
    r"^(\d{5,})\.\d*$",
    r"^(\d{4})\.0$",
    r"(^|\D)\d{1,2}:\d\d(?::\d\d(?:[.,:]\d+)?)?",
]
_TIME_AND_OFFSET = re.compile(r"@(?:[a-z ]*[+-]\d{1,4}(?![\d/.]))?")
_TOKEN = re.compile(r"\d+|[^\W\d_年月년월]+")
_month_number = parserinfo().month

#: The fields of the formats that are tried. Beside a month's name, %b stands for %m.
_FIELDS = ["%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%y %m %d", "%Y %m", "%m %Y", "%Y"]
_RULED_OUT = {"day-first": "%m.?%d.?%[Yy]|%y", "month-first": "%d|%y", "year-first": "%d|%m.?%d"}
_COMPACT_YEARS = range(1900, 2100)  # Any digits would do for a year, where nothing parts it from the rest.

_QUARTER = "quarter"
_QUARTERS = [re.compile(r"(?P<year>\d{4})\W?q(?P<n>[1-4])"), re.compile(r"q(?P<n>[1-4])\W?(?P<year>\d{4})")]

#: For each count of time, its epoch, its units in a day, and the numbers that are taken for one.
_COUNTS = {
    "serial": (date(1899, 12, 30), 1, range(10**4, 10**5)),
    **{
        f"Unix {name}": (date(1970, 1, 1), 86_400 * 1000**k, range(10**8 * 1000**k, 2**32 * 1000**k))
        for k, name in enumerate(["s", "ms", "us", "ns"])
    },
}


class DateColumn:
    """Give `add` each different cell of `shortened`, and then ask for their `periods`.

    `order` is "day-first", "month-first" or "year-first", and `format` is in the codes of `strptime`.
    """

    def __init__(self, period: str, order: str | None, format: str | None) -> None:
        if format is not None and not (re.search("%[YyG]", format) and _can_tell(format, period)):
            raise ValueError(
                f"--date-format {shown(format)} does not tell each date's {period}. Write it in the codes of "
                "strptime, such as '%d/%m/%Y'."
            )
        self._period = period
        self._order = order
        self._given = format
        self._formats = None if format is None else [format]
        self._readings: dict[str, dict[str, str]] = {}  # Each cell's period, by format. A blank has none.

    def shortened(self, cells: pa.Array) -> pa.Array:
        """Without the times of day, so that few different cells are left."""
        if self._given is not None and re.search("%[HIX]", self._given):
            return cells
        if pc.all(pc.match_like(cells, "____-__-__%")).as_py():  # The usual case, and several times as quick.
            return pc.utf8_slice_codeunits(cells, 0, 10)
        return pc.replace_substring_regex(cells, "|".join(_TIMES), r"\1\2\3\4\5@")

    def add(self, cell: str) -> None:
        """The message of a ValueError says what is wrong with the cell, and lacks the subject."""
        if cell in self._readings:
            return
        if not cell.isdecimal() and label_key(cell) in _BLANKS:
            self._readings[cell] = {}
            return
        texts = [_date_in(cell)] if self._given is None else _runs_of_words(cell, len(self._given.split()))
        readings = {
            format: _name(day, self._period)
            for format in self._formats or _formats_for(texts[0], self._period, self._order)
            for text in reversed(texts)
            if (day := _read(text, format))
        }
        if not readings:
            raise ValueError(self._complaint())
        self._formats = list(readings)
        self._readings[cell] = readings

    def unsettled(self, cells: list[str]) -> str | None:
        """The first cell whose period differs between the formats that are left."""
        if not self._formats or len(self._formats) == 1:
            return None
        return next((cell for cell in cells if len(self.possible_periods(cell)) > 1), None)

    def possible_periods(self, cell: str) -> list[str]:
        readings = self._readings[cell]
        return sorted({readings[format] for format in self._formats or () if readings})

    def periods(self, cells: list[str]) -> list[str | None]:
        """Names that sort in the order of time, such as 2026-03 or 2026-W10. None stands for a blank."""
        format = self._formats[0] if self._formats else ""
        found = [self._readings[cell].get(format) for cell in cells]
        if len(self._readings) > _MAX_REMEMBERED:
            self._readings.clear()
        return found

    def _complaint(self) -> str:
        if self._given is not None:
            return f"does not fit --date-format {shown(self._given)}. Correct either, or empty that cell."
        if self._formats is not None:
            return (
                f"does not fit the format of the other dates, {' or '.join(self._formats)}. Correct or empty "
                "that cell, or check --dates. Only English names of months are known."
            )
        return (
            f"is not a whole date{f' that is {self._order}' if self._order else ''}. Pass its format, as in "
            "--date-format '%d/%m/%Y', or write it as 2026-03-05. Only English names of months are known."
        )


def _date_in(cell: str) -> str:
    """Its year, month and day in their own order. Words around all three, such as a weekday, are dropped."""
    if cell.isdecimal():
        return cell[:_MAX_CHARS]
    text = _TIME_AND_OFFSET.sub(" ", cell[:_MAX_CHARS].lower()).strip()
    tokens = list(_TOKEN.finditer(text))
    fields = [token for token in tokens if token[0].isdecimal() or _month_number(token[0])][:3]
    if fields and fields[0].start() == 0 and fields[0][0].isdecimal() and len(fields[0][0]) >= 8:
        return fields[0][0]
    if len(fields) < min(3, len(tokens)) or not fields:
        return text
    names = [calendar.month_abbr[_month_number(field[0]) or 0] for field in fields]
    if any(names):
        return " ".join(name or field[0] for name, field in zip(names, fields, strict=True))
    marks = {text[left.end() : right.start()].strip(" 年月년월") for left, right in pairwise(fields)}
    is_one_date = len(marks) == 1 and marks <= {"", ".", "/", "-"}
    return (marks.pop() or " ").join(field[0] for field in fields) if is_one_date else text


def _runs_of_words(cell: str, length: int) -> list[str]:
    """A format that the user gives may describe a part of the cell."""
    words = cell[:_MAX_CHARS].replace("T@", " ").replace("@", " ").split()
    runs = [" ".join(words[start : start + length]) for start in range(len(words))]
    return [*runs, *(run.strip(".,;:()[]") for run in runs)]


def _formats_for(text: str, period: str, order: str | None) -> list[str]:
    """Those that fit. A number is a count of time only if no plain date fits it."""
    mark = found[0] if (found := re.search("[ ./-]", text)) else ""
    formats = [fields.replace(" ", mark) for fields in _FIELDS]
    if any(map(str.isalpha, text)):  # Nobody puts a short year before a month's name.
        formats = [_QUARTER, *(each.replace("%m", "%b") for each in formats if not each.startswith("%y"))]
    elif order is not None:
        formats = [each for each in formats if not re.match(_RULED_OUT[order], each)]
    plain = [format for format in formats if _read(text, format)]
    return [format for format in plain or _COUNTS if _can_tell(format, period)]


def _can_tell(format: str, period: str) -> bool:
    if format in _COUNTS or re.search("%[djuw]", format):
        return True
    finest = "month" if re.search("%[mbB]", format) else "quarter" if format == _QUARTER else "year"
    return _PERIODS.index(finest) <= _PERIODS.index(period)


def _read(text: str, format: str) -> date | None:
    if format in _COUNTS:
        epoch, units, numbers = _COUNTS[format]
        return epoch + timedelta(int(text) // units) if text.isdecimal() and int(text) in numbers else None
    if format == _QUARTER:
        found = _QUARTERS[text.startswith("q")].fullmatch(text)
        return found and _read(f"{found['year']} {3 * int(found['n'])}", "%Y %m")
    with suppress(ValueError, re.error):
        moment = datetime.strptime(text, format)
        # strptime would take one digit for a field that has two.
        if not text.isdecimal() or (moment.year in _COMPACT_YEARS and moment.strftime(format) == text):
            return moment.date()
    return None


def _name(day: date, period: str) -> str:
    if period == "week":
        return "{:04}-W{:02}".format(*day.isocalendar())
    if period == "quarter":
        return f"{day.year:04}-Q{(day.month + 2) // 3}"
    return day.isoformat()[: {"day": 10, "month": 7, "year": 4}[period]]
