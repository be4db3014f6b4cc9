"""JSON, svmlight, Blitzer's two formats and archives."""

import bz2
import gzip
import json
import zipfile
from functools import partial

import numpy as np
import pyarrow as pa
import pytest
from file_support import ReviewFile
from scipy.sparse import csr_array

from fastsda._files import read_reviews
from fastsda._files.reading import limits

TEXTS = ["A lovely café", "Dull, and\ntoo long"]
ROWS = [{"reviewText": TEXTS[0], "overall": 5.0}, {"reviewText": TEXTS[1], "overall": 1.0}]
CSV = "text,label\nGood one,pos\nBad one,neg\n"


def lines(values, **options):
    return "".join(json.dumps(value, **options) + "\n" for value in values)


@pytest.fixture
def write(tmp_path):
    def write(contents, name="reviews"):
        path = tmp_path / name
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return path

    return write


LAYOUTS = {
    "lines": lines(ROWS),
    "lines with lists": lines({**row, "tokens": [{"text": "a"}, {"text": "b"}]} for row in ROWS),
    "nested": lines({"review": {"text": row["reviewText"], "rating": row["overall"]}} for row in ROWS),
    "pretty objects": lines(ROWS, indent=2),
    "pages": lines({"page": n, "results": [row]} for n, row in enumerate(ROWS)),
    "array": json.dumps(ROWS),
    "pretty array": json.dumps(ROWS, indent=2),
    "wrapped": json.dumps({"message": "ok", "links": [{"url": "a"}], "data": {"items": ROWS}}),
    "columns": json.dumps({"reviewText": TEXTS, "overall": [5, 1], "helpful": [[0, 1], [2, 2]]}),
    "pandas columns": json.dumps({"reviewText": dict(enumerate(TEXTS)), "overall": {0: 5, 1: 1}}),
    "pandas index": json.dumps(dict(zip(["r1", "r2"], ROWS, strict=True))),
    "pandas split": json.dumps({"columns": list(ROWS[0]), "data": [list(row.values()) for row in ROWS]}),
    "array of arrays": json.dumps([list(row.values()) for row in ROWS]),
    "array on each line": lines(list(row.values()) for row in ROWS),
}


@pytest.mark.parametrize("name", ["reviews.json", "reviews"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_json_layouts(write, layout, name):
    reviews = read_reviews(write(LAYOUTS[layout], name))
    assert reviews.X == TEXTS
    assert reviews.y.tolist() == ["positive", "negative"]


@pytest.mark.parametrize("contents", [json.dumps(TEXTS), lines(TEXTS), json.dumps({"reviews": TEXTS})])
def test_json_of_strings(write, contents):
    assert read_reviews(write(contents, "reviews.json")).X == TEXTS


def test_a_single_json_row(write):
    assert read_reviews(write(lines([{**ROWS[0], "helpful": [1, 2]}]))).X == ["A lovely café"]


def test_json_oddities(write):
    contents = (
        '{"text": "cut \\ud83d", "a": 1, "a": 2}\n{"text": NaN}\n{"text": ["One\\u00a0x", "Two"]}\n{}\n'
    )
    rows = list(ReviewFile(write(contents), labelled=False))
    assert [row.document for row in rows] == ["cut \ufffd", None, "One\xa0x\nTwo", None]
    assert (rows[0].cells["a"], rows[0].cells["a_2"]) == (1, 2)


REFUSALS = {
    "line 3 is not valid JSON": lines(ROWS) + '{"reviewText": "cut',
    "line 1 is not valid JSON.*```": f"```json\n{lines(ROWS)}```\n",
    "line 1 is not valid JSON.*double quotes": "{'text': 'Python'}\n{'text': 'again'}\n",
    "line 3 is '5'": lines([*ROWS, 5]),
    "several lists of rows: 'train' and 'test'": json.dumps({"train": ROWS, "test": ROWS}),
    "differ in length": json.dumps({"text": TEXTS, "label": [1]}),
    "limit of 100 levels": "[" * 100_000,
    "line 3 is nested": lines(ROWS) + '{"a":' * 101 + "1" + "}" * 101,
    "line 3 has '2:x'": "1 1:1\n1 1:2\n1 2:x\n",
    "line 3 has '2:nan'": "1 1:1\n1 1:2\n1 2:nan\n",
    "line 1 has '9999999999:1'": "1 9999999999:1\n",
    "line 2 has 'bad'": "good:1 #label#:positive\nbad #label#:negative\n",
    "line 1 has no </review>": "<review>\n<review_text>\nCut",
    "damaged or cut short": gzip.compress(CSV.encode())[:-10],
    "nested more than 3": gzip.compress(gzip.compress(gzip.compress(gzip.compress(b"a")))),
    "more than 16,384 columns": "text,label" + ",x" * 20_000 + "\n",
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusals_name_the_cause(write, message):
    with pytest.raises(ValueError, match=message):
        read_reviews(write(REFUSALS[message]))


def test_svmlight(write):
    path = write("# made by hand\n+1 3:2 0:1.5\n-1\n-1 qid:4 1:1 # a remark\n")
    reviews = read_reviews(path)
    assert isinstance(reviews.X, csr_array)
    assert reviews.X.has_canonical_format
    assert reviews.X.indices.dtype == np.int32
    assert reviews.X.toarray().tolist() == [[1.5, 0, 0, 2], [0, 0, 0, 0], [0, 1, 0, 0]]
    assert reviews.y.tolist() == [1, -1, -1]
    batches = ReviewFile(path).batches(1, n_features=2)
    assert [batch.X.toarray().tolist() for batch in batches] == [[[1.5, 0]], [[0, 0]], [[0, 1]]]


def test_counts_have_no_columns_to_choose(write):
    with pytest.raises(ValueError, match="Leave out --text"):
        read_reviews(write("1 1:1\n"), text="text")


def test_term_counts(write):
    reviews = read_reviews(write('"good:2 at_10:30:1 #label#:positive\na\x1a\xa0b:1 #label#:negative\n'))
    assert reviews.X == [{'"good': 2, "at_10:30": 1}, {"a\x1a\xa0b": 1}]
    assert reviews.y.tolist() == ["positive", "negative"]


def test_term_counts_without_labels(write):
    reviews = read_reviews(write("good:2 book:1\nbad:1\n"))
    assert (reviews.X, reviews.y) == ([{"good": 2, "book": 1}, {"bad": 1}], None)


def test_review_blocks(write):
    block = (
        "<review>\n<unique_id>\nx\n</unique_id>\n<unique_id>\n7\n</unique_id>\n<rating>\n{}\n</rating>\n"
        "<title>\nMy title\n</title>\n<review_text>\n{}\n</review_text>\n</review>\n"
    )
    path = write(
        block.format("5.0", "R&B <b> print&copy &quot;x&quot;\x1a\n\nMore") + block.format("1.0", "Bad")
    )
    reviews = read_reviews(path)
    assert reviews.X == ['R&B <b> print&copy "x"\x1a\n\nMore', "Bad"]
    assert reviews.y.tolist() == ["positive", "negative"]
    assert read_reviews(path, text=["title", "review_text"]).X[1] == "My title\nBad"


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return path


@pytest.mark.parametrize(
    "compress", [gzip.compress, bz2.compress, partial(pa.compress, codec="zstd", asbytes=True)]
)
def test_compression_is_recognised_without_its_extension(write, compress):
    contents = CSV.encode("utf-16")
    packed = compress(contents[:30]) + compress(contents[30:])
    assert read_reviews(write(packed)).X == ["Good one", "Bad one"]
    with pytest.raises(ValueError, match="damaged or cut short"):
        read_reviews(write(packed[:-6]))


def test_zip_with_clutter(tmp_path):
    members = {"data/": "", "data/a.csv": CSV, "__MACOSX/data/._a.csv": "x", ".DS_Store": "x", "README": "x"}
    assert read_reviews(zipped(tmp_path / "a.zip", members)).X == ["Good one", "Bad one"]


@pytest.mark.parametrize(
    ("members", "message"),
    [({"a.csv": CSV, "b.csv": CSV}, "several files"), ({}, "no data file"), ({"mimetype": "x"}, "office")],
)
def test_unusable_zip(tmp_path, members, message):
    with pytest.raises(ValueError, match=message):
        read_reviews(zipped(tmp_path / "a.zip", members))


def test_archives_that_expand_too_far(write, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "EXPANSION_ALLOWANCE_BYTES", 2**21)
    contents = (b"word " * 200 + b"\n") * 2**15
    for path in write(gzip.compress(b"text\n" + contents)), zipped(tmp_path / "a.zip", {"a.txt": contents}):
        with pytest.raises(ValueError, match="expands more than 200 times"):
            read_reviews(path)


@pytest.mark.slow
@pytest.mark.parametrize(
    "template", ["text,label\n{},pos\n", 'text,label\n"a\n{}",pos\n', '[{{"text": "{}"}}]']
)
def test_field_size(write, template):
    assert len(read_reviews(write(template.format("word " * 100_000))).X[0]) > 499_000
    with pytest.raises(ValueError, match="limit of 10,000,000 characters"):
        read_reviews(write(template.format("x" * 10_000_001)))
