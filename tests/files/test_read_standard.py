"""The standard parse wins, repairs are counted, and the user may overrule any guess."""

import io
import re
import zipfile

import openpyxl
import pytest
from file_support import ReviewFile

from fastsda._files import Block, Output, read_reviews

TEXTS = [
    f"The {thing} was {word} on that day" for thing in ("lamp", "desk", "rug") for word in ("poor", "fine")
]
LABELS = ["spam", "ham"] * 3


def lines(template):
    return "".join(
        template.format(text=t, label=y, stars=1 + 4 * (y == "ham")) + "\n"
        for t, y in zip(TEXTS, LABELS, strict=True)
    )


@pytest.fixture
def read(tmp_path):
    def read(contents, name="reviews.csv", **options):
        (tmp_path / name).write_bytes(contents.encode())
        return read_reviews(tmp_path / name, **options)

    return read


def has_note(reviews, pattern):
    return any(re.search(pattern, note) for note in reviews.notes)


@pytest.mark.parametrize(
    ("header", "name", "options"),
    [
        ("text,rating\n", "a.txt", {}),
        ("Meinung,Urteil\n", "a.txt", {}),
        ("", "a.csv", {}),
        ("", "a.txt", {"separator": ","}),
    ],
)
def test_quoted_line_breaks_whose_lines_resemble_rows(read, header, name, options):
    rows = '"Sizes 3,4\nand 6 all fit",5\nAn awful lid,1\nA nice pan,5\n"Broke on days 1,2\nand 3",1\n'
    reviews = read(header + rows, name, **options)
    assert reviews.X == ["Sizes 3,4\nand 6 all fit", "An awful lid", "A nice pan", "Broke on days 1,2\nand 3"]
    assert not has_note(reviews, "quotes")


def test_a_stray_quote_far_below_shows_that_the_first_ones_were_strays(read):
    rows = ['"Opened here', 'A screen of 15"', *["Plain words " * 20] * 1500, '"Great" is the word']
    reviews = read("text\tlabel\n" + "".join(f"{text}\t1\n" for text in rows), "a.tsv")
    assert rows == reviews.X
    assert has_note(reviews, "quotes for ordinary characters.*--quote")


@pytest.mark.parametrize(
    ("row", "text", "note"),
    [
        ('"A "big" pan, really",pos', 'A "big" pan, really', "2 rows whose quotes"),
        ('"A \\"big\\" pan, really",pos', 'A "big" pan, really', "2 rows whose quotes"),
        ('"Big" is the word,pos', '"Big" is the word', "2 rows whose quotes"),
        ('"Never closed,pos', '"Never closed', "2 rows whose quotes"),
        ("text,label", None, "the header again in 2 rows"),
    ],
)
def test_each_repair_is_counted_with_its_first_line(read, row, text, note):
    reviews = read(f'text,label\n"Two\nlines",neg\n{row}\nPlain,neg\n{row}\n')
    assert [each for each in ("Two\nlines", text, "Plain", text) if each] == reviews.X
    assert has_note(reviews, note + ".* line 4")


def test_a_repair_counts_once_however_often_the_file_is_read(tmp_path):
    (tmp_path / "a.csv").write_bytes(b"text,label\nA big pan\nA lid,pos\n")
    file = ReviewFile(tmp_path / "a.csv")
    assert list(file) == list(file)
    assert (
        file.notes[-1] == "Took the cells that short rows lack to be empty, in 1 row. The first is at line 2."
    )


def test_line_ends_may_be_mixed(read):
    assert read("label,text\npos,One\nneg,Two\r\npos,Three\r\r\nneg,Four\r").X == [
        "One",
        "Two",
        "Three",
        "Four",
    ]


def test_a_lone_carriage_return_stays_in_its_text(read):
    assert read("text,label\nA big\rpan,pos\nA lid,neg\n").X == ["A big\rpan", "A lid"]
    assert read('text\nA big\rpan\n"Two\nlines"\n').X == ["A big\rpan", "Two\nlines"]
    with pytest.raises(ValueError, match="line 2 has 3 cells"):
        read("label,text\npos,One\rneg,Two\npos,Three\n")


def test_a_backslash_escapes_a_quote_as_spark_writes_it(read):
    rows = ['"A 5\\", flat pan",pos', '"It said \\"new\\",\nand was not",neg', "C:\\temp is full,neg"]
    assert read("\n".join(["text,label", *rows])).X == [
        'A 5", flat pan',
        'It said "new",\nand was not',
        "C:\\temp is full",
    ]


def test_a_quote_that_no_rule_explains_names_its_line_and_the_option(read):
    with pytest.raises(ValueError, match=r"line 3 has a quote.*--quote none"):
        read('text,label\n"Good, yes",pos\n"Big" and, well,"cheap,pos\n')


@pytest.mark.parametrize(
    "texts",
    [
        ["Great,loved it", "Bad,hated it", "Fine,I suppose", "Slow,but it came"],
        ["Good, I liked it", "No, never again", "Yes, really", "Sadly, it broke"],
        ["Overall, great", "Sadly, broken", "Nice, but dear"],
        ["很好,我喜欢", "太差了,不推荐", "还行,可以用"],
        ["If you wonder, just ask", "Yes, it is that bad"],
        ["Yes, it works"],
        ["  Indented", "It uses __label__x as a tag", "Another"],
        ["It broke; twice", "It works; so far"],
        ["One\rline", "Another", "A third"],
    ],
)
def test_one_review_a_line_whatever_commas_it_holds(read, texts):
    reviews = read("\n".join(texts) + "\n", "reviews.txt")
    assert (texts, None) == (reviews.X, reviews.y)


@pytest.mark.parametrize(
    ("header", "template"),
    [
        ("text,label,neg,neu,pos", "{text},{label},0.5,0.25,0.25"),
        ("text,label,good", "{text},{label},yes"),
        ("Review,Class,2024", "{text},{label},"),
        ("Review,Class,1,2", "{text},{label},1,2"),
        ("v1,v2,,", "{label},{text},,"),
        ("v1,v2,Unnamed: 2", "{label},{text},"),
    ],
)
def test_names_may_be_numbers_or_sentiments(read, header, template):
    reviews = read(header + "\n" + lines(template))
    assert (reviews.X, reviews.y.tolist()) == (TEXTS, LABELS)


@pytest.mark.parametrize("header", ["Review,Urteil,2024", "Meinung,Urteil,2024", "Meinung,Urteil,neg"])
def test_a_header_with_few_known_names_and_a_number(read, header):
    assert read(header + "\n" + lines("{text},{stars},"), label="2").X == TEXTS


@pytest.mark.parametrize("header", ["Bewertung,Positive", "Opinion,No", "good,bad", "Meinung,2024"])
def test_a_header_of_unknown_words_and_a_value_that_its_column_lacks(read, header):
    assert read(header + "\n" + lines("{text},{stars}") * 2).X == TEXTS * 2


@pytest.mark.parametrize("name", ["0", "opinion"])
def test_a_series_of_pandas(read, name):
    assert read(f",{name}\n" + "".join(f"{i},{text}\n" for i, text in enumerate(TEXTS))).X == TEXTS


@pytest.mark.parametrize("names", ["score.x,score.y", "label,label.1"])
def test_the_twin_columns_of_r_and_pandas_need_a_choice(read, names):
    with pytest.raises(ValueError, match="could each be the label"):
        read(f"text,{names}\n" + lines("{text},{stars},{stars}"))


@pytest.mark.parametrize("names", ["coordX,coordY", "kind.x,kind.y"])
def test_a_name_that_ends_in_y_is_no_label(read, names):
    assert read(f"text,{names}\n" + lines("{text},{stars},{stars}")).y is None


def test_quotes_that_pair_up_across_the_rows_of_a_tsv_file_are_read_as_the_standard_says(read):
    contents = 'label\ttext\npos\t"Great pan\nneg\tAwful\npos\tA lid of 5"\nneg\tBad\n'
    reviews = read(contents, "a.tsv")
    assert reviews.X == ["Great pan\nneg\tAwful\npos\tA lid of 5", "Bad"]
    assert has_note(reviews, "each line looks like a row.*--quote none")
    assert read(contents, "a.tsv", quote="none").X == ['"Great pan', "Awful", 'A lid of 5"', "Bad"]


@pytest.mark.parametrize("encoding", ["mac_roman", "cp1252"])
@pytest.mark.parametrize(
    "text", ["It’s fine", "It’s great – don’t buy “that”", "A nice café pan", "Il libro è bello"]
)
def test_a_tiny_file_from_a_mac_or_from_windows_names_the_option(tmp_path, encoding, text):
    (tmp_path / "a.txt").write_bytes(text.encode(encoding))
    assert has_note(read_reviews(tmp_path / "a.txt"), "Decoded as .* --encoding")
    assert [text] == read_reviews(tmp_path / "a.txt", encoding=encoding).X


def test_a_dash_that_is_taken_for_a_blank_is_named(read):
    assert has_note(read("text,label\nOne,a\nTwo,-\nThree,b\n"), "'-' on line 3.* for a blank")


def test_a_long_spill_does_not_rival_the_text(read):
    spill = f"ham,It began here,{'and it went on ' * 30}\n"
    assert [*TEXTS, "It began here"] == read("v1,v2,Unnamed: 2\n" + lines("{label},{text},") + spill).X


@pytest.mark.parametrize("n_above", [2, 200])
def test_a_nearly_empty_column_rivals_neither_text_nor_label(read, n_above):
    spill = "ham,It began here, and the rest of this message spilled over into the next column,\n"
    reviews = read("v1,v2,,\n" + lines("{label},{text},,") * n_above + spill)
    assert [*TEXTS * n_above, "It began here"] == reviews.X
    assert reviews.y.tolist() == [*LABELS * n_above, "ham"]


@pytest.mark.parametrize(
    ("template", "options"),
    [
        ("{text}@{label}", {"separator": "@"}),
        ("{text}\t{label}", {"separator": "\\t"}),
        ('{label} "{text}"', {"separator": "space"}),
        ("{label};'{text}'", {"quote": "'"}),
        ("'{label}'~'{text}'", {"separator": "~", "quote": "'", "header": False}),
    ],
)
def test_separator_and_quote(read, template, options):
    reviews = read(lines(template), "a.txt", **options)
    assert (reviews.X, reviews.y.tolist()) == (TEXTS, LABELS)


def test_a_tiny_table_without_header_or_suffix(read):
    assert read("You have won a prize,spam\nSee you at six,ham\n", "a.txt").y.tolist() == ["spam", "ham"]


def test_a_first_text_that_is_a_usual_name(read):
    assert read("Review,pos\nA bad one,neg\nA good one,pos\n").X == ["Review", "A bad one", "A good one"]


def test_no_separator_and_no_quote(read):
    assert read("1,Good\n0,Bad\n", separator="none").X == ["1,Good", "0,Bad"]
    assert read('text,label\n"Good",1\n"Bad,0\n', quote="none").X == ['"Good"', '"Bad']
    assert read('text\n"Good"\n', quote="none").X == ['"Good"']


def test_header_yes_and_no(read):
    assert read("Meinung\nGut\nSchlecht\n").X == ["Meinung", "Gut", "Schlecht"]
    assert read("Meinung\nGut\nSchlecht\n", header=True).X == ["Gut", "Schlecht"]
    assert read("Meinung\nGut, ja\nSchlecht\n", "a.txt", header=True).X == ["Gut, ja", "Schlecht"]
    assert read("Review\nGood\n", header=False).X == ["Review", "Good"]
    assert read("Review,class\nIt is a good one,other\n", header=False).y.tolist() == ["class", "other"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"separator": "::"}, "--separator must be one character"),
        ({"quote": "\n"}, "--quote must be one character"),
        ({"separator": '"'}, "must differ"),
        ({"header": "maybe"}, "header must be"),
    ],
)
def test_unusable_options(read, options, message):
    with pytest.raises(ValueError, match=message):
        read("text\nGood\n", **options)


def test_the_escapes_of_a_workbook(tmp_path):
    """Excel keeps its texts in a shared table, which openpyxl does not write."""
    book = openpyxl.Workbook()
    book.active.append([1])
    book.save(buffer := io.BytesIO())
    main = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    with zipfile.ZipFile(buffer) as old, zipfile.ZipFile(tmp_path / "a.xlsx", "w") as new:
        for name in set(old.namelist()) - {"xl/sharedStrings.xml"}:
            part = old.read(name).decode().replace('t="n"><v>1', 't="s"><v>0')
            new.writestr(
                name,
                part.replace(
                    "</Types>", f'<Override PartName="/xl/sharedStrings.xml" ContentType="{kind}"/></Types>'
                ),
            )
        new.writestr(
            "xl/sharedStrings.xml",
            f'<sst xmlns="{main}"><si><t>_xD83D__xDE00_ img_x005F_x1080_a x005F_</t></si></sst>',
        )
    texts = read_reviews(tmp_path / "a.xlsx").X
    assert texts == ["😀 img_x1080_a x005F_"]

    Output(tmp_path / "b.xlsx").write(
        [(Block([1], [{"text": texts[0]}]), [])], columns=["text"], added=[], fixed_columns=True
    )
    assert texts == read_reviews(tmp_path / "b.xlsx").X


def test_we_and_openpyxl_both_read_our_workbooks(tmp_path):
    texts = ["img_x1080_a", "a _x1080_x0720_ b", "res_x1920.png", "snake_case", "two\nlines", "=1_x0041_"]
    block = Block(range(7), [{"text": text} for text in [*texts, "two\r\nlines"]])
    Output(tmp_path / "a.xlsx").write([(block, [])], columns=["text"], added=[], fixed_columns=True)
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    assert [cell.value for cell in book.active["A"]] == ["text", *texts, "two\nlines"]
    assert read_reviews(tmp_path / "a.xlsx").X[:6] == texts
