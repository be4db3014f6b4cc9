"""What pandas, Polars, Hugging Face and Spark write, they read back with the new columns beside it."""

import shutil
from datetime import date
from decimal import Decimal
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cli_support import fastsda, folder, original_folder  # noqa: F401
from support import run_python

from fastsda.datasets import read_reviews

pytestmark = pytest.mark.usefixtures("folder")

TEXTS = ["the thing is great", "the thing is awful", "great again"]
LABELS = ["positive", "negative", "positive"]


def label(given, output, options=""):
    fastsda(f"predict model.fsda {given} -o {output} {options}")
    return output


@pytest.mark.parametrize("format", ["parquet", "feather"])
def test_pandas(format):
    frame = pd.DataFrame(
        {
            "text": TEXTS,
            "month": pd.period_range("2024-01", periods=3, freq="M"),
            "size": pd.Categorical(["s", "l", None], ["s", "m", "l"], ordered=True),
            "count": pd.array([1, None, 3], "Int64"),
            "at": pd.date_range("2024-03-30", periods=3, tz="UTC"),
            "wait": pd.to_timedelta([1, 2, 3], "h"),
        },
        pd.Index([7, 3, 9], name="id"),
    )
    getattr(frame, f"to_{format}")(f"in.{format}")
    read = getattr(pd, f"read_{format}")
    found = read(label(f"in.{format}", f"out.{format}"))
    pd.testing.assert_frame_equal(found[frame.columns], read(f"in.{format}"))
    assert found["prediction"].tolist() == LABELS
    kept = read(label(f"in.{format}", f"top.{format}", "--keep month --top 67% --of positive"))
    assert kept["month"].tolist() == frame["month"].tolist()[::2]


def test_a_frame_whose_columns_are_numbered():
    pq.write_table(pa.Table.from_pandas(pd.DataFrame(TEXTS)), "in.parquet")
    assert pd.read_parquet(label("in.parquet", "out.parquet"))["prediction"].tolist() == LABELS


@pytest.mark.parametrize(("given", "format"), [("ipc", "ipc"), ("ipc", "parquet"), ("parquet", "parquet")])
def test_polars(given, format):
    frame = pl.DataFrame(
        {
            "text": TEXTS,
            "shop": pl.Series(["a", "b", None], dtype=pl.Categorical),
            "size": pl.Series(["s", "l", "s"], dtype=pl.Enum(["s", "m", "l"])),
            "tags": pl.Series([["a"], [], None], dtype=pl.List(pl.Categorical)),
            "user": [{"name": "x", "key": b"1"}] * 3,
            "day": [date(2024, 1, 2)] * 3,
            "price": pl.Series([Decimal("1.50")] * 3, dtype=pl.Decimal(38, 2)),
        }
    )
    getattr(frame, f"write_{given}")("in")
    output = "out.arrow" if format == "ipc" else "out.parquet"
    for options, rows in ("", slice(None)), ("--top 67% --of positive", slice(None, None, 2)):
        found = getattr(pl, f"read_{format}")(Path(label("in", output, options)).read_bytes())
        assert found["prediction"].to_list() == LABELS[rows]
        assert found.select(frame.columns).rows() == frame[rows].rows()
        # Polars 1.3 has an Enum's categories only in its dictionary, where --top keeps those that occur.
        typed = frame.drop("size") if options and pl.__version__.startswith("1.3.") else frame
        assert found.select(typed.columns).schema == typed.schema


@pytest.mark.parametrize("output", ["out.parquet", "out.arrow"])
def test_parts_that_differ_only_in_their_encodings(output):
    types = [pa.string(), pa.string_view(), pa.dictionary(pa.int8(), pa.string())]
    Path("parts").mkdir()
    for number, (text, type) in enumerate(zip(TEXTS, types, strict=True)):
        table = pa.table({"text": pa.array([text], type), "tags": pa.array([[text]], pa.list_(type))})
        with pa.ipc.new_file(f"parts/{number}.arrow", table.schema) as writer:
            writer.write_table(table)
    pl.DataFrame({"text": pl.Series(TEXTS, dtype=pl.Categorical), "tags": [[t] for t in TEXTS]}).write_ipc(
        "parts/3.arrow"
    )
    assert read_reviews(label("parts", output), label="prediction").X == TEXTS * 2


@pytest.mark.slow
def test_hugging_face():
    datasets = pytest.importorskip("datasets")
    rows = datasets.Dataset.from_dict({"text": TEXTS, "label": LABELS}).class_encode_column("label")
    rows.save_to_disk("saved")
    datasets.load_from_disk("saved").map(lambda row: row)
    assert any(Path("saved").glob("cache-*.arrow"))
    found = datasets.Dataset.from_parquet(label("saved", "out.parquet"), cache_dir="cache")
    assert list(found["prediction"]) == found.features["label"].int2str(list(found["label"])) == LABELS


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("java"), reason="needs Java")
def test_spark():
    pytest.importorskip("pyspark")
    process = run_python(f"""
        import datetime, os
        from pyspark.sql import SparkSession
        from fastsda._cli import main

        os.chdir({str(Path.cwd())!r})
        spark = SparkSession.builder.master("local[1]").config("spark.ui.enabled", False).getOrCreate()
        rows = ", ".join(f"({{k}}, '{{text}}')" for k, text in enumerate({TEXTS!r}))
        spark.sql(f'''
            select id, text, timestamp '9999-12-30 10:00:00' until, timestamp_ntz '2024-01-02 03:04:05' local,
            array(timestamp '2500-01-01') times, map('a', 1.50) prices, struct(date '2024-01-02' day) s
            from values {{rows}} as t(id, text)
        ''').repartition(2).write.parquet("in")
        given = spark.read.parquet("in").sort("id")
        for output in "out.parquet", "out/":
            assert main(["predict", "model.fsda", "in", "-o", output]) == 0
            found = spark.read.parquet(output).sort("id")
            assert found.dtypes[:-2] == given.dtypes, found.dtypes
            assert found.select(given.columns).collect() == given.collect()
            print([row.prediction for row in found.collect()])
    """)
    assert process.stdout == f"{LABELS}\n" * 2, process.stderr
