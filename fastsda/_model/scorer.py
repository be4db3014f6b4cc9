"""What turns documents into scores, and the default for texts: a table that one compiled loop reads."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from fastsda._input.texts import read_texts
from fastsda._kernels.cores import threads_for
from fastsda._kernels.scoring import ScoreTable
from fastsda._kernels.texts import Texts
from fastsda._text import Terms

_CELLS_AT_ONCE = 2**18  # characters times scores, of the texts that are explained together
_MAX_VALUE = 1e14  # a sum of 2**31 products of two such numbers is still a float32


class Scored(NamedTuple):
    scores: np.ndarray

    #: False for a document without a known word.
    known: np.ndarray

    #: The positions of the classes that the user's classifier chose, if it has the last word.
    decisions: np.ndarray | None = None

    #: How many documents the teacher answered.
    n_deferred: int = 0


class Effects(NamedTuple):
    """Some columns of a few documents, in order of `rows`, with any names, and a row of effects for each."""

    n_documents: int
    rows: np.ndarray
    names: list[str] | None
    columns: np.ndarray
    values: np.ndarray


class Scorer(Protocol):
    #: How many documents' effects are quick to find.
    n_quick: ClassVar[int]

    #: Whether a document's effects add up to its scores, less a constant.
    is_additive: ClassVar[bool]

    def score(self, documents: Any, n_threads: int | None) -> Scored: ...

    def effects(self, documents: Any, on_margins: Callable[[np.ndarray], np.ndarray]) -> Iterator[Effects]:
        """What each document's terms add to its margins. `on_margins` takes changes of the scores."""

    def moved(self, mixing: np.ndarray, change: np.ndarray, classes: np.ndarray) -> Self:
        """For a linear scorer: its scores times a matrix, plus these weights of its features and of a one."""


@dataclass(frozen=True, eq=False)
class TermTable:
    """One weight for each term and score. For the set T of a text's known terms:

        scores = sum over T of weights[t] / sqrt(padding + sum over T of sizes[t]^2) + intercept

    A text without a term that `is_word` gets `empty_scores`. A text's scores are the same, to the bit, in any
    batch, on any processor and on any number of threads. Threads may share a table.
    """

    terms: Terms
    weights: np.ndarray
    sizes: np.ndarray
    is_word: np.ndarray
    padding: float
    intercept: np.ndarray
    empty_scores: np.ndarray

    _kernel: ScoreTable = field(init=False, repr=False)

    n_quick: ClassVar = 2000
    is_additive: ClassVar = True

    def __post_init__(self) -> None:
        for name in ("weights", "sizes", "is_word", "intercept", "empty_scores"):
            array = np.require(getattr(self, name), requirements=["C", "A", "E"])
            array.flags.writeable = False  # the kernel keeps a copy, which must not fall behind
            object.__setattr__(self, name, array)
            if array.size and not -_MAX_VALUE < float(array.min()) <= float(array.max()) < _MAX_VALUE:
                raise ValueError(f"The model is damaged: its {name} hold NaN or a huge number. Fit it again.")
        kernel = ScoreTable(
            self.weights, self.sizes, self.is_word, self.padding, self.intercept, self.empty_scores
        )
        object.__setattr__(self, "_kernel", kernel)

    def score(self, documents: Any, n_threads: int | None) -> Scored:
        texts = documents if isinstance(documents, Texts) else read_texts(documents)
        n_threads = threads_for(texts.n_characters, n_threads)
        return Scored(*self._kernel.score(self.terms.kernel, texts, n_threads))

    def effects(self, documents: Any, on_margins: Callable[[np.ndarray], np.ndarray]) -> Iterator[Effects]:
        """They go to the stretches that a reader would mark. A text without a word has none."""
        for texts in _batches(documents, _CELLS_AT_ONCE // self.weights.shape[1]):
            columns, starts = self.terms.rows(texts, 1)
            rows = np.repeat(np.arange(len(texts)), np.diff(starts))
            has_word = np.bincount(rows, self.is_word[columns], len(texts))[rows] > 0
            rows = rows[has_word]
            columns = columns[has_word]
            squares = np.bincount(rows, np.square(self.sizes[columns], dtype=np.float64), len(texts))
            values = on_margins(self.weights[columns] / np.sqrt(self.padding + squares)[rows, None])
            yield Effects(len(texts), *self.terms.credit(texts, rows, columns, values))

    def moved(self, mixing: np.ndarray, change: np.ndarray, classes: np.ndarray) -> Self:
        weights = self.weights @ mixing + (change[:, :-1] * self.sizes).T
        return replace(
            self,
            weights=weights.astype(np.float32),
            intercept=self.intercept @ mixing + change[:, -1],
            empty_scores=self.empty_scores @ mixing,
        )


def _batches(texts: Iterable[str], n_characters: int) -> Iterator[list[str]]:
    batch = []
    size = 0
    for text in texts:
        batch.append(text)
        size += len(text) + 1
        if size >= n_characters:
            yield batch
            batch = []
            size = 0
    if batch:
        yield batch
