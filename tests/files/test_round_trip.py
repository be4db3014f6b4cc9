"""Whatever the csv module, pandas or we write is read back exactly.

For a longer run: FASTSDA_FUZZ_ROUNDS=2000 python -m pytest tests/files/test_round_trip.py
"""

import csv
import os
from random import Random

import pandas as pd
import pytest
from file_support import ReviewFile

from fastsda._files import Block, Output

ROUNDS = int(os.environ.get("FASTSDA_FUZZ_ROUNDS", "25"))

WORDS = [
    "good",
    "pan",
    "Review",
    "text",
    "3",
    "15",
    "no",
    "café",
    "e\u0301",
    "😀",
    "好",
    "_x0041_",
    "_x000D_",
    "_x005F",
    "@ann",
    "=1",
]
MARKS = [
    *" ,;\t|\"'\n\\\r\xa0\x85\x0c\u2028",
    ", ",
    '""',
    '",',
    ',"',
    '"\n',
    "\r\n",
    "\n\n",
    ",1\n",
    ";pos\n",
]
HEADERS = [
    ["text"],
    ["text", "label"],
    ["label", "text"],
    ["id", "Review", "rating", "note"],
    ["Meinung", "rating"],
]


def random_table(rng):
    """Few kinds of mark in each, as a separator that every text holds is the hardest to rule out."""
    marks, header = rng.sample(MARKS, rng.randint(1, 4)), rng.choice(HEADERS)

    def cell(name, row):
        if name in ("label", "rating"):
            return rng.choice(["pos", "neg"] if name == "label" else ["1", "5"])
        if name == "id":
            return str(row)
        pieces = [rng.choice(WORDS + marks * 4) + rng.choice(["", " "]) for _ in range(rng.randint(0, 5))]
        pieces.insert(rng.choice([0, 1, 5]), "it works")
        return "".join(pieces)

    return header, [[cell(name, row) for name in header] for row in range(rng.choice([1, 2, 4, 40]))]


def by_csv(path, header, rows, rng):
    style = {
        "delimiter": "\t" if path.suffix == ".tsv" else rng.choice(",,;|"),
        "quoting": rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    }
    with path.open("w", newline="", encoding=rng.choice(["utf-8", "utf-8-sig", "utf-16"])) as file:
        csv.writer(file, **style).writerows([header, *rows])


def by_pandas(path, header, rows, rng):
    frame = pd.DataFrame(rows, columns=header)
    if path.suffix == ".parquet":
        frame.to_parquet(path)
    elif path.suffix.startswith(".json"):
        frame.to_json(path, orient="records", lines=path.suffix == ".jsonl", force_ascii=rng.random() < 0.5)
    else:
        # Before Python 3.13 a carriage return gets no quotes, so one at a line's end is part of that end.
        for row in rows:
            row[-1] = row[-1].rstrip("\r")
        separator = "\t" if path.suffix == ".tsv" else rng.choice(",;")
        pd.DataFrame(rows, columns=header).to_csv(path, sep=separator, index=False, lineterminator="\n")


def by_us(path, header, rows, rng):
    block = Block(range(len(rows)), [dict(zip(header, row, strict=True)) for row in rows])
    Output(path, raw=True).write([(block, [])], columns=header, added=[], fixed_columns=True)


def read_back(path, **options):
    return (file := ReviewFile(path, labelled=False, **options)), list(file)


@pytest.mark.parametrize(
    ("write", "suffix"),
    [
        *((by_csv, suffix) for suffix in (".csv", ".tsv", ".txt")),
        *((by_pandas, suffix) for suffix in (".csv", ".tsv", ".json", ".jsonl", ".parquet")),
        *((by_us, suffix) for suffix in (".csv", ".tsv", ".json", ".jsonl", ".parquet", ".arrow", ".csv.gz")),
        pytest.param(by_us, ".xlsx", marks=pytest.mark.slow),
    ],
)
def test_cells_and_documents_come_back(write, suffix, tmp_path, monkeypatch):
    path = tmp_path / f"reviews{suffix}"
    for seed in range(ROUNDS):
        rng = Random(seed)
        monkeypatch.setattr("fastsda._files.reading.source.CHUNK_BYTES", rng.choice([7, 100, 2**17]))
        header, rows = random_table(rng)
        write(path, header, rows, rng)
        text = next(name for name in header if name in ("text", "Review", "Meinung"))
        file, read = read_back(path, text=text if "note" in header else None)
        if suffix == ".xlsx":
            rows = [[cell.replace("\r\n", "\n").replace("\r", "\n") for cell in row] for row in rows]
        assert file.columns == header, seed
        assert [[str(cell) for cell in row.cells.values()] for row in read] == rows, seed
        assert [row.document for row in read] == [row[header.index(text)] for row in rows], seed
        assert not file.told.repairs, seed


@pytest.mark.parametrize("suffix", [".csv", ".tsv"])
def test_a_table_without_a_header_comes_back(suffix, tmp_path):
    path = tmp_path / f"reviews{suffix}"
    for seed in range(ROUNDS):
        rng = Random(seed)
        header, rows = random_table(rng)
        if len(header) > 1 and len(rows) > 1:
            by_csv(path, rows[0], rows[1:], rng)
            _, read = read_back(path, text="1")
            assert [list(row.cells.values()) for row in read] == rows, seed


@pytest.mark.slow
def test_pyarrow_and_the_csv_module_agree_on_any_lines(tmp_path, monkeypatch):
    """Which of them reads a row depends on where the pieces of the file happen to end."""

    def rows():
        try:
            return list(ReviewFile(path, labelled=False, separator=",", quote='"', header=True, text="text"))
        except ValueError:
            return None

    path, marks = tmp_path / "a.csv", [*'",\n\r\\ ', '""', "\r\n", "\n\n", ',"', '",', '"\n', "é"]
    for seed in range(8 * ROUNDS):
        rng = Random(seed)
        lines = rng.choices(['a b,"c\n"\n', "d,e\r\n", '"f,""",\n'], k=5)
        lines.insert(rng.randrange(6), "{}g{},{}h\n".format(*rng.choices([*marks, *[""] * 9], k=3)))
        path.write_text("id,text\n" + "".join(lines), "utf-8", newline="")
        monkeypatch.setattr("fastsda._files.reading.source.CHUNK_BYTES", rng.choice([7, 30, 2**17]))
        by_both = rows()
        with monkeypatch.context() as patch:
            patch.setattr("fastsda._files.reading.delimited._Reader._by_arrow", lambda *_: (None, 0))
            assert rows() == by_both, seed
