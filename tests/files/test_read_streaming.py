"""Pipes, batches, constant memory and faults that come late."""

import gzip
import io
import re
import tracemalloc
from itertools import chain, repeat

import numpy as np
import pyarrow as pa
import pytest
from file_support import ReviewFile
from support import run_python

from fastsda._files import LabelTally, collect, read_reviews

TEXT = b"some plain words " * 70
HUNDRED_ROWS = (TEXT + b",1\n") * 100


class Pipe(io.RawIOBase):
    """A stream that cannot seek, and that holds one chunk at a time."""

    def __init__(self, chunks):
        self.chunks = iter(chunks)

    def read(self, size):
        return next(self.chunks, b"")


@pytest.mark.parametrize(
    ("header", "line"),
    [
        (b"text,label\n", b'"%s",1\n' % TEXT),
        (TEXT + b"\n", TEXT + b"\n"),
        (b"\n", b'{"text": "%s"}\n' % TEXT),
        (b"\n", b"1 4:1 #%s\n" % TEXT),
    ],
    ids=["csv", "lines", "jsonl", "svmlight"],
)
@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
@pytest.mark.slow
def test_memory_is_constant(header, line, pack, monkeypatch):
    monkeypatch.setattr("fastsda._files.reading.source.CHUNK_BYTES", 2**17)
    file = ReviewFile(Pipe(chain([pack(header)], repeat(pack(line * 50), 200))))
    tracemalloc.start()
    try:
        held = pa.total_allocated_bytes()
        sizes = [(len(batch), pa.total_allocated_bytes() - held) for batch in file.batches(100)]
        count, peak = sum(n for n, _ in sizes), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert count >= 10_000
    assert peak < 3_000_000  # Of 12 MB.
    assert max(size for _, size in sizes) < 3_000_000


def test_a_pipe_that_gives_a_byte_at_a_time():
    contents = gzip.compress("text;label\ncafé noir;1\nthé vert;0\n".encode("utf-16"))
    assert collect(LabelTally(ReviewFile(Pipe(bytes([byte]) for byte in contents)))).X == [
        "café noir",
        "thé vert",
    ]


def test_a_path_is_read_again_but_a_pipe_is_not(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"One\nTwo\n")
    file = ReviewFile(tmp_path / "a.txt")
    assert list(file) == list(file) != []

    file = ReviewFile(Pipe([b"One\nTwo\n"]))
    assert len(list(file)) == 2
    with pytest.raises(ValueError, match="only once"):
        list(file)


@pytest.mark.parametrize(
    ("fault", "message"),
    [(b"a,b,1\n", "has 3 cells"), (b'"a"b,"c,1\n', "has a quote")],
)
def test_late_fault_names_its_line(fault, message):
    file = ReviewFile(Pipe([b"text,label\n", *[HUNDRED_ROWS] * 50, fault, TEXT + b",1\n"]))
    with pytest.raises(ValueError, match=f"standard input: line 5002 {message}"):
        list(file)


@pytest.mark.parametrize(
    ("row", "text", "note"),
    [
        (b"A short row\n", "A short row", "short rows .* 1 row.* line 2002"),
        (b'"Great" is the word,1\n', '"Great" is the word', "1 row whose quotes.* line 2002"),
        (b'"Never closed,1\n', '"Never closed', "1 row whose quotes.* line 2002"),
        (b"A nice caf\xe9,1\n", "A nice café", "Decoded as cp1252.*--encoding"),
    ],
)
def test_a_late_oddity_is_read_as_an_early_one_is(row, text, note):
    file = ReviewFile(Pipe([b"text,label\n", *[HUNDRED_ROWS] * 20, row, *[HUNDRED_ROWS] * 10]))
    documents = [row.document for row in file]
    assert (documents[2000], len(documents)) == (text, 3001)
    assert re.search(note, file.told.repairs[0])


@pytest.mark.parametrize("chunk", [1, 50, 2**20])
def test_each_row_knows_its_line_wherever_the_pieces_end(chunk, tmp_path, monkeypatch):
    monkeypatch.setattr("fastsda._files.reading.source.CHUNK_BYTES", chunk)
    rows = b'"a\nb","c\r\n\nd"\nplain,row\n'
    (tmp_path / "a.csv").write_bytes(b'Title\n"the\nid",text\n' + rows * 5 + b"\n" + rows)
    assert [row.number for row in ReviewFile(tmp_path / "a.csv")] == [
        4,
        8,
        9,
        13,
        14,
        18,
        19,
        23,
        24,
        28,
        30,
        34,
    ]


def test_only_reading_a_file_imports_pyarrow():
    process = run_python("""
        import sys
        from fastsda._files import Reviews, read_reviews

        print("pyarrow" in sys.modules)
    """)
    assert process.stdout == "False\n", process.stderr


def test_batches_keep_rows_without_text():
    file = ReviewFile(io.BytesIO(b"id,text,id,\n1,Good,a,x\n2,,b,\n3,Bad,c,\n"), labelled=False)
    first, second = file.batches(2)
    assert file.columns == ["id", "text", "id_2", "column 4"]
    assert (first.X.to_pylist(), second.X.to_pylist()) == (["Good"], ["Bad"])
    assert (first.block.column("id"), first.spread(np.array([7])).to_pylist()) == (["1", "2"], [7, None])


@pytest.mark.parametrize("name", ["missing.csv", "."])
def test_unreadable_path(tmp_path, name):
    with pytest.raises(OSError, match=tmp_path.name):
        read_reviews(tmp_path / name)
