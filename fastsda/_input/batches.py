"""Labelled texts that are read a batch at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from fastsda._kernels.texts import Texts

_BYTES_AT_ONCE = 2**23
_MAX_ROWS_AT_ONCE = 2**16


@dataclass(frozen=True, eq=False)
class TextBatches:
    """Each text comes with a code, and `y` has an entry for each code and not for each text."""

    #: Reads them anew, in batches that are not empty.
    batches: Callable[[], Iterator[tuple[Texts, np.ndarray]]]

    #: How many texts have each code.
    repeats: np.ndarray
    n_bytes: int

    #: Whether each batch lies in memory of its own, which any one of its texts keeps alive.
    is_transient: bool = False

    @classmethod
    def of(cls, texts: Texts) -> Self:
        """Each row's code is its number."""
        step = min(_BYTES_AT_ONCE * len(texts) // max(texts.n_characters, 1) + 1, _MAX_ROWS_AT_ONCE)

        def batches() -> Iterator[tuple[Texts, np.ndarray]]:
            for start in range(0, len(texts), step):
                rows = np.arange(start, min(start + step, len(texts)))
                yield texts[rows], rows

        return cls(batches, np.ones(len(texts), np.int64), texts.n_characters)

    @property
    def n_rows(self) -> int:
        return int(self.repeats.sum())

    def keep(self, texts: Texts) -> Texts:
        """Some of a batch's texts, which are to outlast it."""
        return Texts(texts) if self.is_transient else texts
