"""Parquet and Arrow, and tables in many files."""

import gzip
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from file_support import ReviewFile

from fastsda._files import read_reviews

GOOD, BAD = "A fine pan and cheap", "It broke at once"
TABLE = pa.table({"text": [GOOD, BAD], "label": ["pos", "neg"]})


@pytest.fixture
def make(tmp_path):
    def make(files):
        for name, contents in files.items():
            (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(contents, pa.Table):
                pq.write_table(contents, path)
            else:
                path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return tmp_path

    return make


def pairs(reviews):
    return list(zip(reviews.X, reviews.y.tolist(), strict=True))


@pytest.mark.parametrize("open_writer", [pa.ipc.new_file, pa.ipc.new_stream, pq.ParquetWriter])
@pytest.mark.parametrize("type", [pa.string(), pa.large_string(), pa.dictionary(pa.int8(), pa.string())])
def test_each_columnar_format_and_kind_of_string(tmp_path, open_writer, type):
    table = TABLE.set_column(0, "text", TABLE["text"].cast(type))
    with open_writer(str(tmp_path / "a"), table.schema) as writer:
        writer.write_table(table)
    assert pairs(read_reviews(tmp_path / "a")) == [(GOOD, "pos"), (BAD, "neg")]


@pytest.mark.parametrize("name", ["label", "topic"])
def test_the_class_names_of_hugging_face(make, name):
    features = {"text": {"_type": "Value"}, name: {"names": ["neg", "pos"], "_type": "ClassLabel"}}
    columns = {"text": [GOOD, "Held out", BAD], name: [1, -1, 0], "stars": [1, 2, 3]}
    table = pa.table(columns, metadata={"huggingface": json.dumps({"info": {"features": features}})})
    folder = make({"data/train-00000-of-00001.parquet": table, "README.md": "x", "dataset_info.json": "{}"})
    reviews = read_reviews(folder)
    assert (pairs(reviews), reviews.n_no_label) == ([(GOOD, "pos"), (BAD, "neg")], 1)


@pytest.mark.parametrize(
    "metadata", ["{", "[]", '{"info": {"features": {"label": {"_type": "ClassLabel"}}}}']
)
def test_other_metadata_is_passed_over(make, metadata):
    assert read_reviews(make({"a.parquet": TABLE.replace_schema_metadata({"huggingface": metadata})})).X == [
        GOOD,
        BAD,
    ]


CLUTTER = {"_SUCCESS": "", ".part-0.csv.crc": b"\0\1", "_temporary/0/part-9.csv": "x", "_metadata": b"PAR1"}
PARTS = {
    "spark": {
        "part-00000-c000.csv": f"text,label\n{GOOD},pos\n",
        "part-00001-c000.csv": f"text,label\n{BAD},neg\n",
    },
    "no header": {"part-00000": f"{GOOD}\tpos\n", "part-00001": "", "part-00002": f"{BAD}\tneg\n"},
    "a header alone": {"0.part": "text,label\n", "1.part": f"text,label\n{GOOD},pos\n{BAD},neg\n"},
    "dask": {"part.2.parquet": TABLE[:1], "part.3.parquet": TABLE[:0], "part.10.parquet": TABLE[1:]},
    "reordered": {"a.csv": f"text,label\n{GOOD},pos\n", "b.csv": f"label,text\nneg,{BAD}\n"},
    "json": {
        f"{n}.json.gz": gzip.compress(json.dumps(row).encode()) for n, row in enumerate(TABLE.to_pylist())
    },
    "partitioned": {"day=1/label=pos/a.csv": f"text\n{GOOD}\n", "day=2/label=neg/a.csv": f"text\n{BAD}\n"},
}


@pytest.mark.parametrize("layout", PARTS)
def test_a_folder_of_parts_is_one_table(make, layout):
    assert pairs(read_reviews(make(PARTS[layout] | CLUTTER))) == [(GOOD, "pos"), (BAD, "neg")]


def test_tables_beside_the_folders_of_classes_are_no_parts(make):
    files = {"pos/1.txt": GOOD, "neg/1.txt": BAD} | {f"out{n}.csv": "text\nOld output\n" for n in range(3)}
    assert pairs(read_reviews(make(files))) == [(BAD, "neg"), (GOOD, "pos")]


def test_a_pattern_picks_the_parts(make):
    folder = make({"train-0.parquet": TABLE[:1], "train-1.parquet": TABLE[1:], "test-0.parquet": TABLE})
    with pytest.raises(ValueError, match=r"several splits, 'test' and 'train'.*pattern"):
        read_reviews(folder)
    assert read_reviews(folder / "train*").X == [GOOD, BAD]
    with pytest.raises(FileNotFoundError, match="no file matches"):
        read_reviews(folder / "dev*")


def test_a_file_may_be_named_like_a_pattern(make):
    assert read_reviews(make({"a[1].parquet": TABLE, "a1.parquet": TABLE[:1]}) / "a[1].parquet").X == [
        GOOD,
        BAD,
    ]


def test_partition_columns_and_types_that_differ(make):
    parts = {
        "shop=a%2Fb/0.parquet": pa.table({"text": [GOOD], "note": [None], "price": [1]}),
        "shop=__HIVE_DEFAULT_PARTITION__/0.parquet": pa.table({"text": [BAD], "note": ["x"], "price": [0.5]}),
    }
    assert [row.cells for row in ReviewFile(make(parts), labelled=False)] == [
        {"text": BAD, "note": "x", "price": 0.5, "shop": None},
        {"text": GOOD, "note": None, "price": 1.0, "shop": "a/b"},
    ]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("id,price\n1,2\n", "'b.csv': it is .* 'id' and 'price', and 'a.csv' is .* 'text' and 'stars'"),
        (f"{BAD},1\n", "'b.csv': it is "),
        ("text,stars\nBad, very bad,1\n", "'b.csv': line 2 has 3 cells"),
        ("text,stars\nBad,eleven\n", "line 2 of 'b.csv' has the label 'eleven'"),
    ],
)
def test_a_fault_names_its_part(make, second, message):
    with pytest.raises(ValueError, match=message):
        read_reviews(make({"a.csv": f"text,stars\n{GOOD},5\n{BAD},1\n", "b.csv": second}))


def test_each_skipped_file_is_named_apart_from_markers(make):
    others = {"_old.csv": "text\nOld\n", "README.md": "x", "notes.txt": "x"}
    reviews = read_reviews(make(PARTS["spark"] | CLUTTER | others))
    assert reviews.X == [GOOD, BAD]
    assert "Skipped 'README.md', '_old.csv' and 'notes.txt'." in reviews.notes


def test_the_state_of_hugging_face_lists_the_parts(make):
    state = json.dumps({"_data_files": [{"filename": "data-0.arrow"}]})
    folder = make({"train/state.json": state, "train/data-0.arrow": TABLE, "train/cache-1.arrow": TABLE})
    for given in folder, folder / "train", folder / "train" / "*.arrow":
        assert read_reviews(given).X == [GOOD, BAD]
    assert "Skipped 'train/cache-1.arrow'." in read_reviews(folder).notes
    (folder / "train" / "data-0.arrow").unlink()
    with pytest.raises(ValueError, match=r"lists 'data-0\.arrow', which the folder lacks"):
        read_reviews(folder)


@pytest.mark.parametrize("given", [".", "t", "t/day=1", "t/*/*.parquet"])
def test_a_delta_table_is_refused(make, given):
    folder = make({"t/_delta_log/0.json": "{}", "t/day=1/a.parquet": TABLE, "t/day=1/b.parquet": TABLE})
    with pytest.raises(ValueError, match="is a Delta table"):
        read_reviews(folder / given)
