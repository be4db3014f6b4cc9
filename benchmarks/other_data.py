"""Public data beyond English reviews, which fastsda does not download. docs/performance.md names it."""

import csv
import os
from collections.abc import Iterator, Sequence
from itertools import permutations
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from fastsda.datasets import Domain

DATA = Path(os.environ.get("FASTSDA_DATA", "~/fastsda_data")).expanduser()
LANGUAGES = ("arabic", "english", "french", "german", "hindi", "italian", "portuguese", "spanish")


class Rows(NamedTuple):
    X: np.ndarray
    y: np.ndarray

    @classmethod
    def of(cls, texts: Sequence[str], labels: Sequence[Any]) -> Self:
        return cls(np.array(texts, dtype=object), np.asarray(labels))

    @classmethod
    def all_of(cls, domain: Domain) -> Self:
        return cls.of(domain.X_train + domain.X_test, np.r_[domain.y_train, domain.y_test])

    def take(self, rows: np.ndarray) -> Self:
        return self._replace(X=self.X[rows], y=self.y[rows])

    def split(self, n_rows: int, rng: np.random.Generator) -> tuple[Self, Self]:
        order = rng.permutation(len(self.y))
        return self.take(order[:n_rows]), self.take(order[n_rows:])

    def with_counts(self, counts: Sequence[float]) -> Self:
        """This many random rows of each class."""
        rng = np.random.default_rng(0)
        by_class = [rng.permutation(np.flatnonzero(self.y == k))[: round(n)] for k, n in enumerate(counts)]
        return self.take(np.concatenate(by_class))


def has(*folders: str) -> bool:
    if missing := [folder for folder in folders if not (DATA / folder).is_dir()]:
        print(f"Skipped: {DATA} lacks {', '.join(missing)}.")
    return not missing


def tweets(language: str, part: str) -> Rows:
    labels = np.loadtxt(DATA / "umsab" / language / f"{part}_labels.txt", dtype=int)
    texts = (DATA / "umsab" / language / f"{part}_text.txt").read_text("utf-8").split("\n")
    return Rows.of(texts[: len(labels)], labels)


def questions(part: str) -> Rows:
    with open(DATA / "banking77" / f"{part}.csv", encoding="utf-8", newline="") as file:
        texts, intents = zip(*list(csv.reader(file))[1:], strict=True)
    return Rows.of(texts, np.unique(intents, return_inverse=True)[1])


def sentences() -> Iterator[tuple[Rows, Rows]]:
    """Each pair of the three sites."""
    sites = []
    for file in sorted((DATA / "sentences").glob("*_labelled.txt")):
        texts, labels = zip(
            *(line.rsplit("\t", 1) for line in file.read_text("utf-8").split("\n") if line), strict=True
        )
        sites.append(Rows.of(texts, list(map(int, labels))))
    yield from permutations(sites, 2)
