"""What a text's score does not show, and its share's interval depends on: copies, and unknown words."""

import math
import re

import numpy as np

from fastsda._kernels.texts import Texts
from fastsda._model.diagnostic import Diagnostic
from fastsda._text import Terms

#: Many people write "very good" on their own. A longer text that recurs is a copy, with one true label.
MIN_COPY_CHARACTERS = 20

_OPENING = 200  # characters, in which few words recur
_NO_LETTERS = re.compile(r"https?://\S+|@\w+|[\W\d_]")

# The share of a text's letters that must be in known words. A larger vocabulary holds more of any language,
# so it grows by this much for each tenfold beyond the smallest.
_KNOWN_A_DECADE, _SMALLEST_VOCABULARY, _MAX_KNOWN = 0.22, 200, 0.5

_MIN_REMARKED_SHARE, _MIN_REMARKED_TEXTS = 0.05, 10


def count_copies(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first row of each different text, in their order, and how many rows hold it."""
    keys = np.where(keys == 0, -np.arange(len(keys)), keys)
    _, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
    order = np.argsort(firsts)  # the keys differ between processes
    return firsts[order], counts[order]


def squared_copies(counts: np.ndarray, n_rows: float) -> np.ndarray:
    """From each text's count in a random sample, its part of the sum of squared counts in all the rows."""
    factor = n_rows / counts.sum()
    return factor**2 * counts * (counts - 1) + factor * counts


def effective_size(keys: np.ndarray, n_rows: float) -> float:
    """How many different texts would tell as much as these rows do."""
    return n_rows**2 / squared_copies(count_copies(keys)[1], n_rows).sum()


class SourceWords:
    """The words of the labelled rows. A model also knows the target's, but no label vouches for those."""

    def __init__(self, terms: Terms, in_source: np.ndarray) -> None:
        self._terms = terms
        is_counted = in_source & terms.is_word() & ~terms.is_pair()
        lengths = np.array(list(map(len, terms.words)))
        self._lengths = np.where(is_counted, lengths[np.where(is_counted, terms.codes, 0)], 0)
        decades = math.log10(max(is_counted.sum() / _SMALLEST_VOCABULARY, 1))
        self._min_known = min(_KNOWN_A_DECADE * decades, _MAX_KNOWN)

    def are_few_in(self, texts: list[str]) -> np.ndarray:
        openings = [text[:_OPENING] for text in texts]
        columns, starts = self._terms.rows(Texts(openings), 1)
        known = np.diff(np.r_[0, np.cumsum(self._lengths[columns])][starts])
        are_few = known < self._min_known * np.array(list(map(len, openings)))
        for row in np.flatnonzero(are_few).tolist():  # counting letters is slow, and most texts need none
            are_few[row] = known[row] < self._min_known * len(_NO_LETTERS.sub("", openings[row]))
        return are_few


def traits_of(
    texts: Texts | None, known: np.ndarray, source_words: SourceWords | None, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For some rows, their copy keys, and whether they have too few known words.

    A text shares its key with its copies alone. That of a short one is 0. A float holds any key exactly.
    """
    if texts is None or not len(rows):
        return np.zeros(len(rows)), ~known[rows]
    some = list(texts[rows])
    keys = np.array([hash(text) % 2**52 + 1 if len(text) >= MIN_COPY_CHARACTERS else 0 for text in some])
    return keys, ~known[rows] | (source_words is not None and source_words.are_few_in(some))


def about_unfamiliar(is_unfamiliar: np.ndarray, n_texts: int) -> list[Diagnostic]:
    """From a random sample of the texts."""
    share = float(is_unfamiliar.mean())
    if share < _MIN_REMARKED_SHARE or is_unfamiliar.sum() < _MIN_REMARKED_TEXTS:
        return []
    count = round(share * n_texts)
    amount = f"{count:,}" if len(is_unfamiliar) == n_texts else f"About {float(f'{count:.2g}'):,.0f}"
    message = (
        f"{amount} of the {n_texts:,} texts ({share:.0%}) have too few known words to judge, and may be in "
        "another language. Their labels are little more than guesses, so they widen any interval. Leave them "
        "out, or add labelled texts like them."
    )
    return [Diagnostic("few_known_words", message)]
