"""`fastsda predict` from file to file, beside a copy by the csv module or pyarrow, or a Polars script.

The rows are the reviews of four mtl16 domains, or the tweets in the data home's `far` folder, repeated.
Each side runs in a new process, and its time includes starting Python and its imports. The files need 2 GB
in TMPDIR, and those of `memory` 9 GB.
"""

import csv
import json
import shutil
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from subprocess import run
from sys import executable
from tempfile import TemporaryDirectory
from time import perf_counter

import far
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from harness import main, mtl16

from fastsda import TransferClassifier, save

_PEERS = {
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
    "jsonl": """
import polars as pl
from fastsda import Predictor
predictor = Predictor("model")
label = pl.col("text").map_batches(lambda x: pl.Series(predictor.predict(x)), pl.Int64, is_elementwise=True)
pl.scan_ndjson("given.jsonl").with_columns(label=label).sink_ndjson("written.jsonl")
""",
}
# As the `fastsda` script does, and then the peak memory in kB (Linux only).
_PREDICT = """
from fastsda._cli import main
status = main(["predict", "model", "given.{0}", "-o", "written.{0}", *"{1}".split()])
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
            for format in _PEERS:
                _, peak = _timed(_PREDICT.format(format, ""))
                print(
                    f"{n_rows:,} rows of {format}: peak memory {int(peak) * 1024 / 1e6:,.0f} MB", flush=True
                )


def shards() -> None:
    """400,000 reviews in 8 parts of JSON Lines in Zstandard, to a folder. The rates are of unpacked bytes."""
    with _given(_reviews(), _N_REVIEWS):
        Path("given.parts").mkdir()
        with open("given.jsonl", "rb") as lines:
            for number in range(8):
                with pa.output_stream(f"given.parts/{number}.jsonl.zst") as part:
                    part.write(b"".join(islice(lines, _N_REVIEWS // 8)))
        megabytes = Path("given.jsonl").stat().st_size / 1e6
        for options in ("--threads 1", "", "--top 10% --of 1"):
            program = _PREDICT.format("parts", f"-o written.parts/ {options}")
            seconds = median(_timed(program)[0] for _ in range(_ROUNDS))
            print(f"{options or 'every core'}: {seconds:.2f} s, {megabytes / seconds:.0f} MB/s", flush=True)


def wide() -> None:
    """50 rows of CSV, with more and more columns."""
    with _given(_reviews(), 50):
        for width in (1000, 4000, 16000):
            with open("given.csv", "w", newline="", encoding="utf-8") as file:
                csv.writer(file).writerow(["text", *(f"c{k}" for k in range(width))])
                csv.writer(file).writerows([text, *range(width)] for text in _reviews()[:50])
            print(f"{width:,} columns: {_timed(_PREDICT.format('csv', ''))[0]:.2f} s", flush=True)


def _race(texts: list[str], n_rows: float) -> None:
    with _given(texts, int(n_rows)):
        for format, peer in _PEERS.items():
            rounds = [(_timed(peer)[0], *_timed(_PREDICT.format(format, ""))) for _ in range(_ROUNDS)]
            theirs, ours, peak = (median(map(float, each)) for each in zip(*rounds, strict=True))
            megabytes = Path(f"given.{format}").stat().st_size / 1e6
            print(
                f"{n_rows:,.0f} rows, {megabytes:,.0f} MB of {format}:",
                f"predict {ours:.2f} s, {megabytes / ours:.0f} MB/s;",
                f"{'Polars' if format == 'jsonl' else 'copy'} {theirs:.2f} s, {megabytes / theirs:.0f} MB/s;",
                f"{ours / theirs:.2f} times as long;",
                f"peak memory {peak * 1024 / 1e6:,.0f} MB",
                flush=True,
            )


def _reviews() -> list[str]:
    return [text for domain in mtl16().values() for text in domain.X_train + domain.X_unlabeled]


def _row_bytes(texts: list[str]) -> float:
    return sum(len(text.encode()) for text in texts) / len(texts) + len("1000000,\r\n")


@contextmanager
def _given(texts: list[str], n_rows: int) -> Iterator[None]:
    """Work beside a model and the rows in each format."""
    books, kitchen = mtl16()["books"], mtl16()["kitchen_housewares"]
    model = TransferClassifier(random_state=0).fit(books.X_train, books.y_train, X_target=kitchen.X_train)
    with TemporaryDirectory() as folder, chdir(folder):
        save(model, "model")
        with open("given.csv", "w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerow(["id", "text"])
            csv.writer(file).writerows(zip(range(n_rows), cycle(texts)))
        with open("given.jsonl", "w", encoding="utf-8") as file:
            rows = zip(range(n_rows), cycle(texts))
            file.writelines(json.dumps({"id": number, "text": text}) + "\n" for number, text in rows)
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
    for written in Path().glob("written.*"):  # or writing it to disk would slow the other side
        shutil.rmtree(written) if written.is_dir() else written.unlink()
    return seconds, output


if __name__ == "__main__":
    main(__doc__, reviews, tweets, small, shards, wide, memory)
