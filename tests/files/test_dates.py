"""A column of dates has one format, which all its cells settle together."""

import io
from datetime import UTC, date, datetime, timedelta

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cli_support import write_csv

from fastsda._files import Grouping, ReviewFile

MOMENTS = [datetime(2024, 1, 1, 0, 7) + timedelta(days=5 * k, hours=k, minutes=7 * k) for k in range(66)]
DAYS = [moment.date().isoformat() for moment in MOMENTS]


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def periods_in(file, period="day", order=None, format=None):
    file = ReviewFile(file, labelled=False, text="text")
    grouping = Grouping(file, "when", period, order, format)
    return [names[place] for names, places in map(grouping.of, file.batches(size=4)) for place in places]


def periods(cells, *options, **named):
    write_csv("a.csv", ["text", "when"], [("A fine pan", cell) for cell in cells])
    return periods_in("a.csv", *options, **named)


def written(format):
    return [moment.strftime(format) for moment in MOMENTS]


@pytest.mark.parametrize(
    "cell",
    [
        *("2026-03-14", "2026-03-14T23:30:00-05:00", "2026-03-14 08:00:00.123Z", "2026/3/14", "20260314"),
        *("14/03/2026", "3/14/26 11:59 PM", "14.03.2026 10:00", "March 14, 2026", "14-Mar-26"),
        *("14 march 2026", "14th of March, 2026", "2026年3月14日", "2026. 3. 14 오후 8:43:26", "20260314.0"),
        *("Sat, 14 Mar 2026 10:00:00 +0000", "Sat Mar 14 10:00:00 +0000 2026", "Mar 14, 2026 at 9:05 am PST"),
        *("46095", "46095.75", "1773489600", "1773489600.5", "1773489600000", "1773489600000000"),
    ],
)
def test_a_date_as_exports_write_it(cell):
    assert periods([cell, "", "n/a"]) == ["2026-03-14", None, None]


@pytest.mark.parametrize(
    "format",
    [
        *("%a %d/%m/%Y", "%A, %m/%d/%Y", "%d. %m. %Y", "%H:%M %d-%m-%Y", "%d/%b/%y %I:%M %p"),
        *("%Y%m%d%H", "%Y%m%d%H%M", "%Y%m%d%H%M%S", "%Y%m%dT%H%M%SZ", "%d%m%Y", "%d/%b/%Y:%H:%M:%S +0100"),
        *("%Y/%m/%d %I:%M:%S %p GMT+1", "%d.%m.%Y %H.%M", "%d/%m/%Y %Hh%M", "%m/%d/%Y %H:%M America/Lima"),
        *("%a %b %d %Y %H:%M:%S GMT-0500 (Eastern Standard Time)", "%a %b %d %H:%M:%S CEST %Y"),
        *("Reviewed in Canada on %B %d, %Y", "%b. %d, %Y, %I %p", "%H:%M +02:00 %d %B %Y"),
    ],
)
def test_a_column_in_one_format(format):
    assert periods(written(format)) == DAYS


@pytest.mark.parametrize(
    ("format", "order"),
    [("%y/%m/%d", "year"), ("%d/%m/%y", "day"), ("%m-%d-%y", "month"), ("%y%m%d", "year")],
)
def test_a_short_year_needs_the_order_unless_a_date_shows_it(format, order):
    assert periods(written(format), order=f"{order}-first") == DAYS
    with pytest.raises(ValueError, match=r"could be in .* Pass --dates .* or --date-format"):
        periods(written(format)[:3])


def test_any_later_date_settles_the_order_of_day_and_month():
    unclear = ["Wed 03/04/2026"] * 9
    assert periods([*unclear, "13/04/2026"])[0] == periods(unclear, order="day-first")[0] == "2026-04-03"
    assert periods([*unclear, "04/13/2026"])[0] == "2026-03-04"
    assert periods(unclear, "year")[0] == "2026"
    with pytest.raises(ValueError, match="'Wed 03/04/2026' could be in 2026-03-04 or 2026-04-03"):
        periods(unclear)


def test_a_pipe_cannot_be_searched_for_the_order():
    with pytest.raises(ValueError, match="Pass --dates"):
        periods_in(io.BytesIO(b"text,when\n" + b"A pan,03/04/2026\n" * 5 + b"A pan,13/04/2026\n"))


@pytest.mark.parametrize(
    ("cells", "odd"),
    [
        (["13/04/2026", *["03/04/2026"] * 5], "04/13/2026 10:00"),
        (["2026-03-14"], "14/03/2026"),
        (["2026-03-14"], "2026-02-30"),
        (["13/04/2026"], "13.04.2026"),
        (["202603141000"], "202613141000"),
        (["1773489600"], "20260314"),
        (["11 nov. 2024"], "6 déc. 2024"),
    ],
)
def test_a_cell_in_another_format_is_quoted_as_it_is_written(cells, odd):
    with pytest.raises(
        ValueError, match=f"line {len(cells) + 2}, in 'when', '{odd}' does not fit the format"
    ):
        periods([*cells, odd])


@pytest.mark.parametrize(
    "cell",
    [
        "1 janv. 2024",
        "1 мая 2024",
        "3 days ago",
        "Week 3 2024",
        "14 March",
        "7",
        "1 mai 24 10.30",
        "5 on 3/19/2024",
    ],
)
def test_what_is_no_date_names_the_option(cell):
    with pytest.raises(ValueError, match=f"'{cell}' is not a whole date.*--date-format.*English"):
        periods([cell], "month")


def test_an_order_that_the_dates_deny():
    with pytest.raises(ValueError, match="not a whole date that is day-first"):
        periods(["04/13/2026"], order="day-first")
    assert periods(["2026-04-03"], order="day-first") == ["2026-04-03"]


@pytest.mark.parametrize(
    ("in_file", "given"),
    [
        ("%Y-%d-%m %H:%M", "%Y-%d-%m"),
        ("%Y-%d-%mT%H:%M", "%Y-%d-%mT%H:%M"),
        ("%y/%m/%d, %I:%M %p", "%y/%m/%d"),
        ("%Y-%j", "%Y-%j"),
        ("5 stars on %B %d, %Y.", "%B %d, %Y"),
    ],
)
def test_a_given_format_may_describe_a_part_of_the_cell(in_file, given):
    assert periods(written(in_file), format=given) == DAYS


@pytest.mark.parametrize(
    ("given", "message"),
    [("%d/%m/%Y", "'2026-03-14' does not fit --date-format"), ("yyyy-mm-dd", "strptime"), ("%Y-%m", "day")],
)
def test_a_given_format_is_strict(given, message):
    with pytest.raises(ValueError, match=message):
        periods(["2026-03-14"], format=given)


def test_each_period():
    found = [periods(["2027-01-01"], period)[0] for period in ("week", "month", "quarter", "year")]
    assert found == ["2026-W53", "2027-01", "2027-Q1", "2027"]
    for cell in "March 2026", "2026-03", "03/2026", "202603":
        assert periods([cell], "month") == ["2026-03"]
        with pytest.raises(ValueError, match="not a whole date"):
            periods([cell])
    assert periods(["2026Q2"], "quarter") == periods(["Q2 2026"], "quarter") == ["2026-Q2"]


@pytest.mark.parametrize(
    "cell", [date(2026, 3, 14), datetime(2026, 3, 14, 23), datetime(2026, 3, 14, tzinfo=UTC), 1773480000000.0]
)
def test_dates_that_have_a_type(cell):
    pq.write_table(pa.table({"text": ["A fine pan"] * 2, "when": [cell, None]}), "a.parquet")
    assert periods_in("a.parquet") == ["2026-03-14", None]


@pytest.mark.parametrize("frequency", ["Y", "Q", "Q-MAR", "M", "W", "W-WED", "D", "h", "min", "s"])
def test_the_periods_of_pandas(frequency):
    cells = pd.Series([*MOMENTS[::20], None]).dt.to_period(frequency)
    pd.DataFrame({"text": "A fine pan", "when": cells}).to_parquet("a.parquet")
    *names, blank = periods_in("a.parquet", None)
    assert blank is None
    assert [name[:10] for name in names] == [str(cell)[:10] for cell in cells[:-1]]
    assert periods_in("a.parquet", "year")[:-1] == [str(cell)[:4] for cell in cells[:-1]]
