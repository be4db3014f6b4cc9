"""Seeded damage to our own files gives a result or a ValueError that names the file, and nothing else.

For a longer run: FASTSDA_FUZZ_ROUNDS=2000 python -m pytest tests/files/test_fuzz.py
"""

import bz2
import gzip
import io
import json
import os
import sys
import zipfile
from random import Random

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from file_support import ReviewFile
from models.make import FOLDER
from support import run_python

from fastsda import load
from fastsda._files import Grouping, Output
from fastsda._persistence.container import read_arrays, write_arrays
from fastsda.datasets import read_reviews

ROUNDS = int(os.environ.get("FASTSDA_FUZZ_ROUNDS", "25"))

ROWS = [("A great pan, très bon", 5), ('It "broke"\nat once', 1), ("Not bad at all", 4), ("Awful lid", 2)]
OBJECTS = [{"text": text, "rating": stars, "user": {"tags": ["a"]}} for text, stars in ROWS]
CSV = "text,rating\r\n" + "".join('"{}",{}\r\n'.format(text.replace('"', '""'), n) for text, n in ROWS)
CHOICE = {"from_name": "topic", "type": "choices", "value": {"choices": ["a"]}}
TASK = {"data": {"text": "A great pan"}, "annotations": [{"result": [CHOICE], "was_cancelled": False}]}
TOKENS = [bytes([byte]) for byte in b'\0\xff\n\r\t ",;:\\[]{}<>#-'] + [
    *(b"\xef\xbb\xbf", b"\xff\xfe", b"\xc2\xb2", b"\\ud800", b"null", b"true", b"NaN", b"1e999", b"sep=\n"),
    *(b"9" * 30, b"9" * 400, b"9" * 5000, b"[" * 2000),
]
VALUES = [None, True, -1, 2**70, 1e999, "", "x", "0", [], [[]], [-1], [2**62, 2**62], {}, {"kind": "array"}]
RUNS = [
    *(
        ("text,label\n", pattern)
        for pattern in [
            '"',
            '"a,',
            'a","b\n',
            'a","b\nc\n',
            '"a\n',
            "a,b\r",
            "a\r",
            ",",
            " ",
            '\\"',
            '"\n",',
            '"a\\\n',
        ]
    ),
    *(
        ("", pattern)
        for pattern in ["1", "1:1 ", "a:", "#", "\n", "{}", '"a" ', "\ufeff", "a\t", "__label__a ", "a ", "?"]
    ),
    *(("text,label\na,", pattern) for pattern in ["1", "a#", "(", "<a>", "[", "a b "]),
    *(("text,label\na,[", pattern) for pattern in ["1 ", "'", "' '", "np.a(", " "]),
    *(("<review>\n", pattern) for pattern in ["<a>", "<a></a>\n", "&"]),
    ('{"', "'"),
    ("__label__a", " "),
    ("1 a", " "),
    ("text\tlabel\n", '"a\tb\n'),
]


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return buffer.getvalue()


def workbook_parts():
    workbook = openpyxl.Workbook()
    for row in [("text", "rating"), *ROWS]:
        workbook.active.append(row)
    workbook.save(buffer := io.BytesIO())
    with zipfile.ZipFile(buffer) as archive:
        # Without the time of writing, which would change what a seed does.
        return {name: archive.read(name) for name in archive.namelist() if name != "docProps/core.xml"}


def columnar(open_writer):
    table = pa.Table.from_pylist(OBJECTS)
    with open_writer(buffer := io.BytesIO(), table.schema) as writer:
        writer.write_table(table)
    return buffer.getvalue()


SAMPLES = {
    "a.csv": CSV.encode(),
    "utf16.csv": CSV.encode("utf-16"),
    "a.tsv": b"A great pan\t1\nAn awful lid\t0\nNot bad at all\t1\n",
    "a.txt": "A great pan\nTrès bon\nAn awful lid\n".encode("cp1252"),
    "a.jsonl": "".join(json.dumps(row) + "\n" for row in OBJECTS).encode(),
    "a.json": json.dumps({"data": OBJECTS}).encode(),
    "columns.json": json.dumps(
        {"text": {"0": "Great pan", "1": "Bad lid"}, "label": {"0": 1, "1": 0}}
    ).encode(),
    "a.svm": b"1 1:2 5:0.5 # note\n-1 qid:3 2:1 7:1e-3\n",
    "processed.review": b"great:2 a_pan:1 #label#:positive\nawful:1 lid:3 #label#:negative\n",
    "raw.review": b"<review>\n<rating>\n5.0\n</rating>\n<review_text>\nGreat pan\n</review_text>\n</review>\n"
    * 2,
    "stray.tsv": b'text\tlabel\n"Great" pan\t1\nA 5" lid\t0\n"Never closed\t1\n',
    "spark.csv": b'text,label\n"A \\"great\\" pan,\nreally",1\n"An "awful" lid",0\nShort\n',
    "survey.csv": b'Id,Q1\nID,Why?\n"{""ImportId"":""a""}",\n1,A great pan\n2,An awful lid\n',
    "labelled.txt": b"1 A great pan\n0 An awful lid\n" * 4,
    "lists.csv": b"text,labels\nGreat pan,['a' 'b']\nBad lid,[0 2]\nFine,[{'name': 'a'}]\nOdd,<a><b>\n",
    "slots.csv": b"text,Labels,Labels\nA great pan,a,b\nAn awful lid,b,\n",
    "ticks.jsonl": b'{"text": "Great", "labels": [0, 1, 0]}\n{"text": "Bad", "labels": [1, 1, 0]}\n',
    "jis.txt": "とても面白い本でした。\nA great pan\n".encode("iso2022_jp"),
    "spacy.jsonl": b'{"text": "Great", "cats": {"a": 1.0, "b": 0}}\n' * 2,
    "a.csv.bz2": bz2.compress(CSV.encode()),
    "a.csv.zst": pa.compress(CSV.encode(), "zstd", asbytes=True),
    "a.parquet": columnar(pq.ParquetWriter),
    "a.arrow": columnar(pa.ipc.new_file),
    "a.arrows": columnar(pa.ipc.new_stream),
    "fasttext.txt": b'__label__a A great pan\n"__label__b An awful, awful lid"\n',
    "prodigy.jsonl": b'{"text": "Great", "accept": ["a"], "answer": "accept"}\n' * 2,
    "tasks.json": json.dumps([TASK, TASK]).encode(),
    "a.csv.gz": gzip.compress(CSV.encode(), mtime=0),
    "deflate.zip": zipped({"a.csv": CSV}),
    "bzip2.zip": zipped({"a.csv": CSV}, zipfile.ZIP_BZIP2),
    "lzma.zip": zipped({"a.csv": CSV}, zipfile.ZIP_LZMA),
    "a.xlsx": zipped(workbook_parts()),
}


def damaged(content, rng):
    content = bytearray(content)
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(content) + 1)
        stop = start + rng.choice([0, 1, 1, 4, 30])
        same_length = rng.randbytes(stop - start)
        content[start:stop] = rng.choice(
            [b"", same_length, same_length, content[start:stop] * 2, rng.choice(TOKENS), rng.choice(TOKENS)]
        )
    return bytes(content[: rng.randrange(len(content) + 1)] if rng.random() < 0.1 else content)


def with_one_value_changed(text, rng):
    def places(node):
        for key in range(len(node)) if isinstance(node, list) else node if isinstance(node, dict) else ():
            yield node, key
            if not isinstance(node, list) or key < 2:  # or nearly every place would be in a vocabulary
                yield from places(node[key])

    tree = json.loads(text)
    everywhere = list(places(tree))
    (node, key), (other, other_key) = rng.choice(everywhere), rng.choice(everywhere)
    if rng.random() < 0.2:
        del node[key]
    else:
        node[key] = rng.choice([*VALUES, json.loads(json.dumps(other[other_key]))])
    return json.dumps(tree).encode()


def refusals(attempt, path, write):
    """Try the file of each seed. An error other than ValueError fails the test."""
    messages = []
    for seed in range(ROUNDS):
        write(Random(seed))
        try:
            attempt(path)
        except ValueError as error:
            messages.append(str(error))
        except Exception as error:
            error.add_note(f"With seed {seed}.")
            raise
    return messages


def unclear(messages, path):
    """Those that lack the file's name, or that are Python's and not a sentence of ours."""
    return [message for message in messages if not (message.startswith(str(path)) and message.endswith("."))]


def read_and_write_back(path):
    file = ReviewFile(path, labelled=False)
    batches = ((batch.block, []) for batch in file.batches())
    output = Output(path.with_name("out.csv"))
    output.write(batches, columns=file.columns, added=[], fixed_columns=file.fixed_columns)
    read_reviews(path)


@pytest.mark.parametrize("name", SAMPLES)
def test_readers(name, tmp_path):
    path = tmp_path / name
    path.write_bytes(SAMPLES[name])
    read_and_write_back(path)
    messages = refusals(read_and_write_back, path, lambda rng: path.write_bytes(damaged(SAMPLES[name], rng)))
    assert not unclear(messages, path)


def test_a_wrong_value_in_an_export(tmp_path):
    path = tmp_path / "tasks.json"

    def write(rng):
        path.write_bytes(with_one_value_changed(SAMPLES["tasks.json"], rng))

    assert not unclear(refusals(read_and_write_back, path, write), path)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits on a process")
def test_long_runs_of_one_pattern_under_a_cap_on_time_and_memory(tmp_path):
    """Work that grew as the square of these inputs would pass the cap, which ends the process."""
    process = run_python(f"""
        import itertools, pathlib, resource, psutil
        from fastsda._files import ReviewFile, read_reviews

        room = psutil.Process().memory_info().vms + 2**30
        resource.setrlimit(resource.RLIMIT_AS, (room, room))
        resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
        path = pathlib.Path({str(tmp_path / "a.txt")!r})
        for opening, pattern in {RUNS!r}:
            path.write_text(opening + pattern * (100_000 // len(pattern)), newline="")
            try:
                read_reviews(path)
            except ValueError as error:
                assert str(error).startswith(str(path)) and str(error).endswith("."), error
        print("done")
    """)
    assert process.stdout == "done\n", process.stderr


def test_the_sheet_inside_a_workbook(tmp_path):
    path, parts, sheet = tmp_path / "a.xlsx", workbook_parts(), "xl/worksheets/sheet1.xml"

    def write(rng):
        path.write_bytes(zipped(parts | {sheet: damaged(parts[sheet], rng)}))

    assert not unclear(refusals(read_and_write_back, path, write), path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"text": "a", "id": %s}\n' % (b"9" * 5000), "thousands of digits"),
        (b"great:%s #label#:positive\n" % (b"9" * 400), "at most 15 digits"),
        (SAMPLES["deflate.zip"][:40] + SAMPLES["deflate.zip"][44:], "damaged"),
        (SAMPLES["bzip2.zip"][:50] + bytes(9) + SAMPLES["bzip2.zip"][59:], "damaged"),
        (SAMPLES["lzma.zip"][:50] + bytes(9) + SAMPLES["lzma.zip"][59:], "damaged"),
    ],
    ids=["long integer", "long count", "zip offsets", "bzip2", "lzma"],
)
def test_what_longer_runs_found(content, message, tmp_path):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        read_reviews(tmp_path / "file")


@pytest.mark.parametrize("kind", ["msda-rank", "sda", "classifier-three-classes", "classifier-frozen"])
class TestModelFiles:
    @pytest.fixture(autouse=True)
    def files(self, kind, tmp_path):
        self.original, self.path = FOLDER / f"format1-{kind}.fsda", tmp_path / "model.fsda"

    def refusals(self, write):
        return refusals(lambda path: load(path, mmap=False), self.path, write)

    def test_no_damage_goes_unnoticed(self):
        content = self.original.read_bytes()

        def write(rng):
            while (changed := damaged(content, rng)) == content:
                pass
            self.path.write_bytes(changed)

        messages = self.refusals(write)
        assert len(messages) == ROUNDS
        assert not unclear(messages, self.path)

    def test_a_wrong_header(self):
        content = self.original.read_bytes()
        end = 8 + int.from_bytes(content[:8], "little")

        def write(rng):
            header = with_one_value_changed(content[8:end], rng)
            self.path.write_bytes(len(header).to_bytes(8, "little") + header + content[end:])

        messages = self.refusals(write)
        assert len(messages) == ROUNDS
        assert not unclear(messages, self.path)

    def test_a_wrong_tree_with_a_right_checksum(self):
        arrays = read_arrays(self.original, mmap=False)
        del arrays["checksum"]

        def write(rng):
            tree = np.frombuffer(with_one_value_changed(arrays["model"].tobytes(), rng), np.uint8)
            with self.path.open("wb") as file:
                write_arrays(file, arrays | {"model": tree})

        assert not unclear(self.refusals(write), self.path)


@pytest.mark.parametrize("format", [None, "%d/%m/%Y"])
def test_dates(format, tmp_path):
    path = tmp_path / "a.csv"
    cells = [b"Sat 14/03/2026 8:43 PM GMT+1", b"March 14th 2026", b"202603141000", b"1773489600", b"2026Q1"]

    def group(path):
        file = ReviewFile(path, labelled=False, text="text")
        grouping = Grouping(file, "when", "quarter", None, format)
        for batch in file.batches():
            with file.naming_errors():
                grouping.of(batch)

    def write(rng):
        cell = rng.choice(cells)
        path.write_bytes(b"text,when\nA pan,%s\nA lid,%s\n" % (damaged(cell, rng), damaged(cell, rng)))

    assert not unclear(refusals(group, path, write), path)
