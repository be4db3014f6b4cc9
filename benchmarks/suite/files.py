"""`fastsda predict` from file to file, and the copy by Python's csv module that it is held against."""

import csv
from contextlib import redirect_stderr
from io import StringIO
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import ClassVar

from fastsda import TransferClassifier, save
from fastsda._cli import main
from fastsda.datasets import make_reviews

from .sizes import SWEEPS


class PredictCsv:
    params: ClassVar = [25 * rows for rows in SWEEPS["rows"]]
    param_names: ClassVar = ["rows"]
    timeout = 600

    def setup(self, rows: int) -> None:
        books = make_reviews(200, domains=["books"], n_test=0, n_unlabeled=0, random_state=0)["books"]
        self.folder = TemporaryDirectory()
        self.model, self.given, self.written = (
            str(Path(self.folder.name, name)) for name in ("m", "a.csv", "b.csv")
        )
        save(TransferClassifier(random_state=0).fit(books.X_train, books.y_train), self.model)
        with open(self.given, "w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerow(["id", "text"])
            csv.writer(file).writerows(zip(range(rows), cycle(books.X_train)))

    def teardown(self, rows: int) -> None:
        self.folder.cleanup()

    def time_predict(self, rows: int) -> None:
        with redirect_stderr(StringIO()) as messages:
            if main(["predict", self.model, self.given, "-o", self.written]):
                raise RuntimeError(messages.getvalue())

    def peakmem_predict(self, rows: int) -> None:
        self.time_predict(rows)

    def time_copy(self, rows: int) -> None:
        with (
            open(self.given, newline="", encoding="utf-8") as given,
            open(self.written, "w", newline="", encoding="utf-8") as written,
        ):
            csv.writer(written).writerows(csv.reader(given))
