"""CSV, TSV, workbooks and plain lines, as people save them."""

import csv
import datetime
import io
import re
import zipfile

import openpyxl
import pytest
from file_support import ReviewFile
from hypothesis import given, settings
from hypothesis import strategies as st

from fastsda._files import read_reviews

TEXTS = ["A lovely book, read twice", 'The "best" café; avoid it', "Broke on day two.\nNever again", "Fine"]
LABELS = ["positive", "negative", "negative", "positive"]
ROWS = [["id", "text", "label"], *([7 + n, *row] for n, row in enumerate(zip(TEXTS, LABELS, strict=True)))]


def table(rows=ROWS, **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return buffer.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(contents, name="reviews.csv", **options):
        path = tmp_path / name
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return read_reviews(path, **options)

    return read


VARIANTS = {
    "clean": table(),
    "tabs": table(delimiter="\t"),
    "semicolons": table(delimiter=";"),
    "pipes": table(delimiter="|"),
    "all quoted": table(quoting=csv.QUOTE_ALL),
    "crlf": table(lineterminator="\r\n"),
    "cr": table().replace("\n", "\r"),
    "no last line end": table().rstrip(),
    "dos end of file": table() + "\x1a",
    "excel hint": "sep=;\n" + table(delimiter=";"),
    "titles": "Reviews\nExported on Monday, by Ann\n\n" + table(),
    "padded titles": "Reviews,,\nYear,2024,\n,,\n" + table(),
    "blank rows": table([ROWS[0], [], *ROWS[1:3], ["", "", ""], *ROWS[3:], []]),
    "trailing separators": table([[*row, ""] for row in ROWS]),
    "joined files": table(ROWS[:3]) + "\ufeff" + table([ROWS[0], *ROWS[3:]]),
    "pandas index": table([["", *ROWS[0][1:]], *ROWS[1:]]),
    "numbered columns": table([[0, 1, 2], *ROWS[1:]]),
    "unknown names": table([["Nr", "Meinung", "Urteil"], *ROWS[1:]]),
    "no header": table(ROWS[1:]),
    "backslashes": table().replace('""', '\\"'),
    "unescaped quotes": table().replace('""', '"'),
    "spaces after commas": "".join(", ".join(table([[c]]).strip() for c in row) + "\n" for row in ROWS),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_variant_gives_the_clean_result(read, variant):
    reviews = read(VARIANTS[variant])
    assert reviews.X == TEXTS
    assert reviews.y.tolist() == LABELS


@pytest.mark.parametrize(
    "text", ["Two\r\nlines", "cafe\u0301", "no\xa0break", "  spaced ", "A<br />&amp;", "N\0"]
)
def test_a_text_is_handed_over_as_it_is_written(read, text):
    assert read(table([*ROWS, [0, text, "positive"]])).X[-1] == text


@pytest.mark.parametrize(
    "encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be", "cp1252"]
)
@pytest.mark.parametrize("told", [False, True])
def test_encodings(read, encoding, told):
    assert read(table().encode(encoding), encoding=encoding if told else None).X == TEXTS


@pytest.mark.parametrize(
    ("encoding", "texts"),
    [
        ("cp1252", ["It’s a cliché – and costs £5", "Größe und Qualität sind schön", "Très déçu, à éviter"]),
        ("cp1250", ["Książka była świetna, polecam każdemu", "Słaba jakość, żałuję że kupiłem ten sprzęt"]),
        ("cp1251", ["Отличная книга, прочитал за один вечер", "Плохое качество, сломалось на второй день"]),
        ("iso8859-2", ["Czajnik śmierdzi plastikiem, a rączka pękła", "Świetny sprzęt, działa cicho"]),
        ("cp866", ["Отличная книга, прочитал за один вечер", "Плохое качество, сломалось на второй день"]),
        ("cp932", ["とても面白い本でした。おすすめです。", "二日で壊れてしまいました。残念です。"]),
        ("iso2022_jp", ["とても面白い本でした。おすすめです。", "二日で壊れてしまいました。残念です。"]),
        ("gb18030", ["这本书非常好看，我推荐给大家。", "质量很差，用了两天就坏了，不会再买。"]),
    ],
)
def test_legacy_encoding_is_guessed_and_reported(read, encoding, texts):
    reviews = read(table([["text"], *([text] for text in texts * 5)]).encode(encoding))
    assert texts * 5 == reviews.X
    assert any(encoding in note and "--encoding" in note for note in reviews.notes)


@pytest.mark.parametrize("first", ["Só 1", "Ã© is how it came", "5 µ"])
def test_a_large_file_is_not_judged_by_its_first_odd_byte(read, first):
    texts = [first, *["plain words " * 100] * 1000, *["Très déçu, à éviter – ça coûte 5 €"] * 9]
    assert texts == read(table([["text"], *zip(texts)]).encode("cp1252")).X


def test_a_first_odd_byte_that_is_damage_leaves_the_rest_in_utf8(read):
    reviews = read(b"text\ncut \xe2\x80 short\n" + ("plain words\n" * 9000 + "naïve café\n" * 3).encode())
    assert (reviews.X[0], reviews.X[-1]) == ("cut \ufffd short", "naïve café")


def test_a_file_is_checked_for_utf8_to_its_end(read):
    reviews = read(b"text\n" + (b"plain words " * 100 + b"\n") * 1000 + b"caf\xe9\n")
    assert reviews.X[-1] == "café"


@pytest.mark.parametrize(("n_sound", "encoding"), [(1, "utf-8"), (5000, None)])
def test_damaged_utf8_keeps_its_accents(read, n_sound, encoding):
    reviews = read(
        ("text\n" + "naïve café\n" * n_sound).encode() + b"cut \xe2\x80 short\n", encoding=encoding
    )
    assert reviews.X[-2:] == ["naïve café", "cut \ufffd short"]
    assert any("U+FFFD" in note for note in reviews.notes)


def test_bytes_that_a_given_encoding_lacks_are_counted(read):
    reviews = read(table().encode("cp1252"), encoding="utf-8")
    assert reviews.X[1] == TEXTS[1].replace("é", "\ufffd")
    assert any(re.search("1 byte .*--encoding.*line 3", note) for note in reviews.notes)


@pytest.mark.parametrize(("encoding", "message"), [("cp1252", "is in utf-16"), ("hex", "not a known")])
def test_wrong_encoding(read, encoding, message):
    with pytest.raises(ValueError, match=message):
        read(table().encode("utf-16"), encoding=encoding)


@pytest.mark.parametrize("separator", ["\t", ","])
@pytest.mark.parametrize(
    "texts",
    [
        ['"Never closed', "Plain words here", "More plain words", "And some more"],
        ['"Opened here', "Plain words here", 'The screen is 15"', "And some more"],
        ['"Great" is the word', 'A 5" nail', '" I love it.', 'He said "no" twice'],
    ],
)
def test_stray_quotes_swallow_no_rows(read, separator, texts):
    reviews = read("".join(f"{text}{separator}{n % 2}\n" for n, text in enumerate(texts)), "reviews.txt")
    assert texts == reviews.X
    assert reviews.y.tolist() == [0, 1, 0, 1]


def test_quoted_lines_that_resemble_rows_stay_one_text(read):
    assert read('text,label\n"Good, yes\nreally",pos\nBad,neg\n').X == ["Good, yes\nreally", "Bad"]


@settings(deadline=None, max_examples=150, derandomize=True)
@given(st.lists(st.text('ab ,;\t"\n\\', max_size=12), min_size=1, max_size=6), st.sampled_from(",;\t"))
def test_valid_csv_is_read_as_the_csv_module_wrote_it(texts, separator):
    contents = table([["text", "label"], *([text, "pos"] for text in texts)], delimiter=separator)
    assert [row.cells["text"] for row in ReviewFile(io.BytesIO(contents.encode()), quote='"')] == texts


def test_label_first_without_a_header(read):
    reviews = read("1\tgood , very good\n0\tbad \x85 very bad\n", "books.train")
    assert reviews.X == ["good , very good", "bad \x85 very bad"]
    assert reviews.y.tolist() == [1, 0]


def test_a_label_that_is_also_a_column_name_makes_no_header(read):
    reviews = read(
        "".join(f"I liked book {n} a lot\treview\nIs parcel {n} lost\tquestion\n" for n in range(3))
    )
    assert reviews.y.tolist() == ["review", "question"] * 3


@pytest.mark.parametrize(
    "lines",
    [
        ["Great, loved it", "Bad, hated it", "Fine, I suppose"],
        ["Overall, a fine book that I liked", "Nothing to add"],
        ['"Wow"', '"Never closed', "[Verified] Good"],
        ["[Verified] Good", "{sic} Bad"],
        ["Good book", "Bad book", "Review|my thoughts", "No more"],
        ["10:30 and still no parcel"],
    ],
)
def test_one_document_a_line(read, lines):
    reviews = read("\n\n".join(lines), "reviews.txt")
    assert lines == reviews.X
    assert reviews.y is None


def test_a_single_column(read):
    reviews = read(table([["Review"], *([text] for text in TEXTS), [""]]) + "Bare, with a comma\n")
    assert [*TEXTS, "Bare, with a comma"] == reviews.X
    assert reviews.n_no_text == 1


def test_rows_may_leave_out_their_last_cells(read):
    reviews = read("text,label,remark\nGood one,pos\nBad one,neg,late\n")
    assert reviews.y.tolist() == ["pos", "neg"]
    assert any("short rows" in note and "line 2" in note for note in reviews.notes)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("text,label\nGood,pos\nBad, very bad,neg\n", "reviews.csv: line 3 has 3 cells.*double quotes"),
        ("id,text,label\n1,Good,pos\n2,Bad and\nbroken,neg\n", "line 3 has 2 cells"),
        ("", "empty"),
        (" \n\n", "empty"),
        ("sep=;\n", "empty"),
        (",,,\n,,,\n", "no rows"),
        ("text,label\n", "no rows"),
        (bytes(range(256)) * 20, "binary"),
        (b"\xd0\xcf\x11\xe0" + bytes(100), "workbook is damaged"),
        (b"PAR1\x15\x04", "Parquet"),
        ("<!DOCTYPE html><html></html>", "HTML"),
    ],
)
def test_refusals_name_the_cause(read, contents, message):
    with pytest.raises(ValueError, match=message):
        read(contents)


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def test_workbook_with_a_cover_sheet_and_titles(read):
    data = [["Reviews"], [], *([None, *row] for row in ROWS)]
    reviews = read(workbook(Cover=[["About this file"]] * 20, Data=data), "reviews.xlsx")
    assert reviews.X == TEXTS
    assert reviews.y.tolist() == LABELS
    assert "Read the sheet 'Data', and not 'Cover'." in reviews.notes


def test_a_table_that_starts_at_c3_keeps_its_columns():
    file = ReviewFile(io.BytesIO(workbook(Data=[[], [], *([None, None, *row] for row in ROWS)])), text="4")
    assert file.columns == ["column 1", "column 2", *ROWS[0]]
    assert [row.document for row in file] == TEXTS


@pytest.mark.parametrize("is_declared", [True, False])
def test_a_far_cell_is_refused_unless_it_has_only_a_format(read, is_declared):
    def saved(book):
        book.save(whole := io.BytesIO())
        with zipfile.ZipFile(whole) as old, zipfile.ZipFile(buffer := io.BytesIO(), "w") as new:
            for name in old.namelist():
                new.writestr(name, re.sub(b"<dimension[^>]*>", rb"\g<0>" * is_declared, old.read(name)))
        return buffer.getvalue()

    book = openpyxl.load_workbook(io.BytesIO(workbook(Data=ROWS)))
    book["Data"]["Z1048576"].number_format = "0.00"
    assert read(saved(book)).X == TEXTS
    book["Data"]["Z1048576"] = "x"
    with pytest.raises(ValueError, match=r"as far as the cell Z1048576.*Delete"):
        read(saved(book))


def test_workbook_cells_keep_their_types():
    day = datetime.datetime(2024, 3, 1, 12)
    [row] = ReviewFile(io.BytesIO(workbook(Data=[["text", "day", "stars"], [1984, day, 5]])), text="text")
    assert row.cells == {"text": 1984, "day": day, "stars": 5}
    assert (row.document, row.label) == ("1984", "5")


def test_a_date_out_of_range_and_an_error_cell_are_kept():
    book = openpyxl.Workbook()
    for row in ["text", "day"], ["A lovely book", 10**7], [], ["A dull book", "#N/A"]:
        book.active.append(row)
    book.active["B2"].number_format = "yyyy-mm-dd"
    book.save(buffer := io.BytesIO())
    rows = ReviewFile(io.BytesIO(buffer.getvalue()), labelled=False)
    assert [(row.number, row.cells["day"]) for row in rows] == [(2, 10**7), (3, None), (4, "#N/A")]


def test_a_workbook_of_libreoffice(read):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = [("text", "label"), ("A lovely book", "pos"), ("A dull book", "neg")]
    sheet = "".join(f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>" for row in rows)
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="Data">{sheet}</table:table>')
    reviews = read(buffer.getvalue(), "reviews.ods")
    assert list(zip(reviews.X, reviews.y, strict=True)) == rows[1:]


@pytest.mark.parametrize(
    ("contents", "message"), [(workbook(), "empty"), (workbook()[:-50], "damaged")], ids=["empty", "cut"]
)
def test_unusable_workbook(read, contents, message):
    with pytest.raises(ValueError, match=message):
        read(contents, "reviews.xlsx")
