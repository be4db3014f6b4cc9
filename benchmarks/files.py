"""`fastsda predict` from one CSV file to another, beside a copy by Python's csv module.

The rows are the reviews of four mtl16 domains, repeated. Each side runs in a new process, and its time
includes starting Python and its imports. The files need 1.5 GB in TMPDIR.
"""

import csv
from itertools import cycle
from pathlib import Path
from subprocess import run
from sys import executable
from tempfile import TemporaryDirectory
from time import perf_counter

from harness import main, mtl16

from fastsda import TransferClassifier, save

_COPY = """
import csv, sys
with open(sys.argv[1], newline="", encoding="utf-8") as rows:
    with open(sys.argv[2], "w", newline="", encoding="utf-8") as copy:
        csv.writer(copy).writerows(csv.reader(rows))
"""
# As the `fastsda` script does, and then the peak memory in kB (Linux only).
_PREDICT = """
import sys
from fastsda._cli import main
status = main(["predict", sys.argv[3], sys.argv[1], "-o", sys.argv[2]])
print(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
sys.exit(status)
"""


def reviews() -> None:
    """whole reviews: a tenth of a million, to show that memory is constant, and a million."""
    for n_rows in (100_000, 1_000_000):
        _race(n_rows, None)


def snippets() -> None:
    """the first 100 characters of each, where the cost of a row counts for most."""
    _race(1_000_000, 100)


def _race(n_rows: int, n_characters: int | None) -> None:
    books, kitchen = mtl16()["books"], mtl16()["kitchen_housewares"]
    texts = [text[:n_characters] for each in mtl16().values() for text in each.X_train + each.X_unlabeled]
    with TemporaryDirectory() as folder:
        given, copied, labelled, model = (Path(folder, name) for name in ("a.csv", "b.csv", "c.csv", "model"))
        save(
            TransferClassifier(random_state=0).fit(books.X_train, books.y_train, X_target=kitchen.X_train),
            model,
        )
        with given.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("id", "text"), *zip(range(n_rows), cycle(texts))])
        _timed("import fastsda._cli.findings")  # the first import compiles, and reads from a cold disk
        theirs, _ = _timed(_COPY, given, copied)
        copied.unlink()  # or writing it to disk would slow the other side
        ours, peak = _timed(_PREDICT, given, labelled, model)
        print(
            f"{n_rows:,} rows, {given.stat().st_size / 1e6:,.0f} MB: predict {ours:.1f} s,",
            f"copy {theirs:.1f} s, {ours / theirs:.2f} times as long;",
            f"peak memory {int(peak) * 1024 / 1e6:,.0f} MB",
            flush=True,
        )


def _timed(program: str, *paths: Path) -> tuple[float, str]:
    began = perf_counter()
    output = run([executable, "-P", "-c", program, *paths], check=True, capture_output=True, text=True).stdout
    return perf_counter() - began, output


if __name__ == "__main__":
    main(__doc__, reviews, snippets)
