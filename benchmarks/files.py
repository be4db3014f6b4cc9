"""`fastsda predict` from file to file, beside a copy by Python's csv module or by pyarrow.

The rows are the reviews of four mtl16 domains, or the tweets in the data home's `far` folder, repeated.
Each side runs in a new process, and its time includes starting Python and its imports. The files need 1 GB
in TMPDIR, and those of `memory` 6 GB.
"""

import csv
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from itertools import cycle
from pathlib import Path
from statistics import median
from subprocess import run
from sys import executable
from tempfile import TemporaryDirectory
from time import perf_counter

import far
import pyarrow.csv
import pyarrow.parquet
from harness import main, mtl16

from fastsda import TransferClassifier, save

_COPY = {
    "csv": """
import csv
with open("given.csv", newline="", encoding="utf-8") as rows:
    with open("written.csv", "w", newline="", encoding="utf-8") as copy:
        csv.writer(copy).writerows(csv.reader(rows))
""",
    "parquet": """
import pyarrow.parquet
pyarrow.parquet.write_table(pyarrow.parquet.read_table("given.parquet"), "written.parquet")
""",
}
# As the `fastsda` script does, and then the peak memory in kB (Linux only).
_PREDICT = """
from fastsda._cli import main
status = main(["predict", "model", "given.{0}", "-o", "written.{0}"])
print(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
raise SystemExit(status)
"""
_N_REVIEWS, _ROUNDS = 400_000, 3


def reviews() -> None:
    """400,000 whole reviews."""
    _race(_reviews(), _N_REVIEWS)


def tweets() -> None:
    """as many bytes of tweets, where the cost of a row counts for most."""
    texts = [row["text"] for row in far.table(far.read("airlines.csv"))]
    texts += far.read("tweeteval/emotion_text.txt").decode().splitlines()
    _race(texts, round(_N_REVIEWS * _row_bytes(_reviews()) / _row_bytes(texts), -4))


def small() -> None:
    """100 reviews, where starting is all that counts."""
    _race(_reviews(), 100)


def memory() -> None:
    """the peak for 400,000 reviews, and for ten times as many."""
    for n_rows in (_N_REVIEWS, 10 * _N_REVIEWS):
        with _given(_reviews(), n_rows):
            for format in _COPY:
                _, peak = _timed(_PREDICT.format(format))
                print(
                    f"{n_rows:,} rows of {format}: peak memory {int(peak) * 1024 / 1e6:,.0f} MB", flush=True
                )


def _race(texts: list[str], n_rows: float) -> None:
    with _given(texts, int(n_rows)):
        for format, copy in _COPY.items():
            rounds = [(_timed(copy)[0], *_timed(_PREDICT.format(format))) for _ in range(_ROUNDS)]
            theirs, ours, peak = (median(map(float, each)) for each in zip(*rounds, strict=True))
            print(
                f"{n_rows:,.0f} rows, {Path(f'given.{format}').stat().st_size / 1e6:,.0f} MB of {format}:",
                f"predict {ours:.2f} s, copy {theirs:.2f} s, {ours / theirs:.2f} times as long;",
                f"peak memory {peak * 1024 / 1e6:,.0f} MB",
                flush=True,
            )


def _reviews() -> list[str]:
    return [text for domain in mtl16().values() for text in domain.X_train + domain.X_unlabeled]


def _row_bytes(texts: list[str]) -> float:
    return sum(len(text.encode()) for text in texts) / len(texts) + len("1000000,\r\n")


@contextmanager
def _given(texts: list[str], n_rows: int) -> Iterator[None]:
    """Work beside a model and the rows in both formats."""
    books, kitchen = mtl16()["books"], mtl16()["kitchen_housewares"]
    model = TransferClassifier(random_state=0).fit(books.X_train, books.y_train, X_target=kitchen.X_train)
    with TemporaryDirectory() as folder, chdir(folder):
        save(model, "model")
        with open("given.csv", "w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerow(["id", "text"])
            csv.writer(file).writerows(zip(range(n_rows), cycle(texts)))
        options = pyarrow.csv.ReadOptions(block_size=2**27), pyarrow.csv.ParseOptions(newlines_in_values=True)
        batches = pyarrow.csv.open_csv("given.csv", *options)
        with pyarrow.parquet.ParquetWriter("given.parquet", batches.schema) as writer:
            for batch in batches:
                writer.write_batch(batch)
        _timed("import fastsda._cli.summary")  # the first import reads from a cold disk
        yield


def _timed(program: str) -> tuple[float, str]:
    began = perf_counter()
    output = run([executable, "-P", "-c", program], check=True, capture_output=True, text=True).stdout
    seconds = perf_counter() - began
    for written in Path().glob("written.*"):
        written.unlink()  # or writing it to disk would slow the other side
    return seconds, output


if __name__ == "__main__":
    main(__doc__, reviews, tweets, small, memory)
