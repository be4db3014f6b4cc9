"""The default model for texts: one weight for each term and class, read by one compiled loop."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np

from fastsda._kernels.cores import threads_for
from fastsda._kernels.scoring import Table
from fastsda._kernels.texts import Texts
from fastsda._model.model import Steps
from fastsda._model.scores import Scored

_TEXTS_AT_ONCE = 2000
_LARGEST = 1e14  # a sum of 2**31 products of two such numbers is still a float32


@dataclass(frozen=True, eq=False)
class TermTable:
    """For the set T of a text's known terms:

        scores = sum over T of weights[t] / sqrt(padding + sum over T of sizes[t]^2) + intercept

    A text without a term that `is_word` gets `empty_scores`. A text's scores are the same, to the bit, in any
    batch, on any processor and on any number of threads. Threads may share a table.
    """

    weights: np.ndarray
    sizes: np.ndarray
    is_word: np.ndarray
    padding: float
    intercept: np.ndarray
    empty_scores: np.ndarray

    _kernel: Table = field(init=False, repr=False)
    n_quick: ClassVar = 2000

    def __post_init__(self) -> None:
        for name in ("weights", "sizes", "is_word", "intercept", "empty_scores"):
            array = np.require(getattr(self, name), requirements=["C", "A", "E"])
            array.flags.writeable = False  # the kernel keeps a copy, which must not fall behind
            object.__setattr__(self, name, array)
            if array.size and not -_LARGEST < float(array.min()) <= float(array.max()) < _LARGEST:
                raise ValueError(f"The model is damaged: its {name} hold NaN or a huge number. Fit it again.")
        object.__setattr__(self, "_kernel", Table(*self._arguments))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments

    def score(self, steps: Steps, documents: Texts | list[str], n_threads: int | None) -> Scored:
        texts = documents if isinstance(documents, Texts) else Texts(documents)
        return Scored(
            *self._kernel.score(steps.terms.kernel, texts, threads_for(texts.n_characters, n_threads))
        )

    def effects(self, steps: Steps, documents: Texts | list[str]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """They add up to the scores less the intercept. A text without a word has none."""
        for first in range(0, len(documents), _TEXTS_AT_ONCE):
            indices, starts = steps.terms.rows(documents[first : first + _TEXTS_AT_ONCE], 1)
            for start, end in pairwise(starts.tolist()):
                columns = indices[start : end if self.is_word[indices[start:end]].any() else start]
                length = np.sqrt(self.padding + np.square(self.sizes[columns], dtype=np.float64).sum())
                yield columns, self.weights[columns] / length

    def moved(self, mixing: np.ndarray, change: np.ndarray, classes: np.ndarray) -> Self:
        weights = self.weights @ mixing + (change[:, :-1] * self.sizes).T
        intercept, empty_scores = self.intercept @ mixing + change[:, -1], self.empty_scores @ mixing
        return replace(
            self, weights=weights.astype(np.float32), intercept=intercept, empty_scores=empty_scores
        )

    @property
    def _arguments(self) -> tuple[Any, ...]:
        return tuple(getattr(self, each.name) for each in fields(self) if each.init)
