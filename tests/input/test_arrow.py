"""Texts that are read where they lie, in Arrow's buffers."""

import gc
import pickle
import random

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from fastsda._input.texts import arrow_texts, read_texts
from fastsda._kernels.arrow import read_column
from fastsda._kernels.texts import Texts
from fastsda._text import ReviewVectorizer

TEXTS = ["short", None, "", "a text that is too long to lie in its view", "déçu 好 😀", "short", None] * 3
PLAIN = [text or "" for text in TEXTS]
KINDS = [pa.string(), pa.large_string(), pa.string_view()]


def dictionary(index_type, kind=KINDS[0]):
    values = list(dict.fromkeys(TEXTS))  # a null may be among the indices, or among the values
    indices = [None if row == 1 else values.index(text) for row, text in enumerate(TEXTS)]
    return pa.DictionaryArray.from_arrays(pa.array(indices, index_type), pa.array(["x", *values], kind)[1:])


COLUMNS = {
    **{str(kind): pa.array(TEXTS, kind) for kind in KINDS},
    **{f"dictionary of {kind}": dictionary(pa.int32(), kind) for kind in KINDS},
    **{f"{u}int{n} indices": dictionary(f"{u}int{n}") for u in ("", "u") for n in (8, 16, 32, 64)},
}


@pytest.mark.parametrize("name", COLUMNS)
def test_each_layout_whole_sliced_and_chunked(name):
    column = COLUMNS[name]
    for start, end in [(0, 21), (3, 17), (9, 10), (5, 5), (21, 21)]:
        assert list(arrow_texts(column[start:end])) == PLAIN[start:end]
    assert list(arrow_texts(pa.chunked_array([column[:0], column[:9], column[9:]])[2:])) == PLAIN[2:]


@pytest.mark.parametrize(
    "column",
    [
        pl.Series(TEXTS),
        pl.Series(TEXTS, dtype=pl.Categorical),
        pl.concat([pl.Series(["x", *TEXTS[:4]]), pl.Series(TEXTS[4:])], rechunk=False)[1:],
        pl.DataFrame({"text": TEXTS}),
        pd.Series(TEXTS, dtype="string[pyarrow]"),
        pd.Series(TEXTS, dtype=pd.ArrowDtype(pa.large_string())).array,
        pd.DataFrame({"text": TEXTS}, dtype="string[pyarrow]"),
        pa.table({"text": ["x", *TEXTS]})[1:],
        pa.record_batch({"text": ["x", *TEXTS]})[1:],
        pa.array([{"text": "x"}, *(None if text is None else {"text": text} for text in TEXTS)])[1:],
    ],
    ids=lambda column: type(column).__name__,
)
def test_other_libraries_columns(column):
    assert list(arrow_texts(column)) == PLAIN


@pytest.mark.parametrize("column", [pa.nulls(3), pl.Series([None] * 3), pd.Series([np.nan] * 3), [pd.NA] * 3])
def test_a_column_of_nothing_but_nulls_is_empty_texts(column):
    assert list(read_texts(column)) == [""] * 3


@pytest.mark.parametrize(
    "other",
    [pa.array([1]), pa.array([b"a"]), pl.DataFrame({"a": ["x"], "b": ["y"]}), pd.Series(["a"], dtype=object)],
)
def test_what_is_no_arrow_column_of_strings_is_left_alone(other):
    assert arrow_texts(other) is None


def test_texts_keep_their_buffers_alive_and_then_let_them_go():
    gc.collect()
    before = pa.total_allocated_bytes()
    texts = Texts.join([arrow_texts(pa.array(TEXTS * 100))[np.array([3, 4])], Texts(["é", None])[::-1]])
    assert pa.total_allocated_bytes() > before
    assert list(texts) == list(pickle.loads(pickle.dumps(texts))) == [*TEXTS[3:5], "", "é"]
    del texts
    assert pa.total_allocated_bytes() == before


def spoilt(column, buffer, place, value):
    """A copy of the column with one 32-bit number changed, after pyarrow has checked it."""
    copy = pa.concat_arrays([column])
    np.frombuffer(copy.buffers()[buffer], np.int32)[place] = value
    return copy


@pytest.mark.parametrize(
    ("name", "place", "value"),
    [
        *(("string", 4, value) for value in (-1, 0, 2**31 - 1)),
        *(("large_string", place, value) for place in (8, 9) for value in (-1, 2**31 - 1)),
        *(("string_view", place, value) for place in (12, 14, 15) for value in (-1, 2**31 - 1)),
        *(("int32 indices", 0, value) for value in (-1, 5, 2**31 - 1)),
    ],
)
def test_an_offset_a_length_or_an_index_out_of_range_is_refused(name, place, value):
    with pytest.raises(ValueError, match="damaged"):
        read_column(spoilt(COLUMNS[name], 1, place, value))


def test_a_last_offset_past_its_buffer_is_refused():
    with pytest.raises(ValueError, match=r"offset|larger"):
        read_texts(spoilt(COLUMNS["string"], 1, 4, 10**6)[:4])


def test_a_stream_that_fails_says_why():
    def batches():
        yield pa.record_batch({"text": ["a"]})
        raise ValueError("the disk is gone")

    with pytest.raises(OSError, match="the disk is gone"):
        read_texts(pa.RecordBatchReader.from_batches(pa.schema({"text": pa.string()}), batches()))


def test_any_bytes_give_the_terms_of_their_decoding():
    pieces = [
        b"good",
        b" ",
        b"x" * 15,
        b"N'T",
        b"&amp;",
        b":)",
        *(each.encode() for each in "éÉ好😀\u0301ı각"),
    ]
    broken = [
        b"\x80",
        b"\xc3",
        b"\xc0\xaf",
        b"\xe0\x80\x80",
        b"\xed\xa0\x80",
        b"\xf4\x90\x80\x80",
        b"\xff",
        b"\0",
    ]
    rng = random.Random(0)
    cells = [b"".join(rng.choices(pieces + broken * (k % 2), k=k)) for k in range(40) for _ in range(30)]
    texts = [cell.decode(errors="replace") for cell in cells]
    column, vectorizer = pa.array(cells).view(pa.string()), ReviewVectorizer(min_df=1).fit(texts)
    assert (vectorizer.transform(column) != vectorizer.transform(texts)).nnz == 0
    assert ReviewVectorizer(min_df=1).fit(column).words_ == vectorizer.words_
