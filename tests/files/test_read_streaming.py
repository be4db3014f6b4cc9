"""Pipes, batches, constant memory and faults that come late."""

import gzip
import io
import re
import tracemalloc
from itertools import chain, repeat

import pytest

from fastsda._files import LabelTally, ReviewFile, collect, read_reviews

TEXT = b"some plain words " * 70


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
def test_memory_is_constant(header, line, pack):
    file = ReviewFile(Pipe(chain([pack(header)], repeat(pack(line * 50), 200))))
    tracemalloc.start()
    try:
        count = sum(len(batch.rows) for batch in file.batches(100))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert count >= 10_000
    assert peak < 3_000_000  # Of 12 MB.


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
    [(b"a,b,1\n", "has 3 cells"), (b"a\n", "has 1 cell")],
)
def test_late_fault_names_its_line(fault, message):
    file = ReviewFile(Pipe([b"text,label\n", *[TEXT + b",1\n"] * 2000, fault, TEXT + b",1\n"]))
    with pytest.raises(ValueError, match=f"standard input: line 2002 {message}"):
        list(file)


def test_a_late_byte_that_a_pipe_cannot_decode_is_counted():
    reviews = read_reviews(Pipe([b"text,label\n", *[TEXT + b",1\n"] * 2000, b"caf\xe9,1\n"]))
    assert reviews.X[-1] == "caf\ufffd"
    assert any(re.search("1 byte .*--encoding.*line 2002", note) for note in reviews.notes)


def test_batches_keep_rows_without_text():
    file = ReviewFile(io.BytesIO(b"id,text,id,\n1,Good,a,x\n2,,b,\n3,Bad,c,\n"), labelled=False)
    first, second = file.batches(2)
    assert file.columns == ["id", "text", "id_2", "column 4"]
    assert (first.X, second.X) == (["Good"], ["Bad"])
    block, values = first.beside(["pos"])
    assert (list(block.column("id")), values) == (["1", "2"], [["pos", None]])


@pytest.mark.parametrize("name", ["missing.csv", "."])
def test_unreadable_path(tmp_path, name):
    with pytest.raises(OSError, match=tmp_path.name):
        read_reviews(tmp_path / name)
