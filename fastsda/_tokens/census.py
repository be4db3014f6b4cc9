"""Choosing a vocabulary: the terms that the most different texts hold."""

import numpy as np

from fastsda._kernels.census import Census
from fastsda._kernels.cores import threads_for
from fastsda._kernels.texts import Texts
from fastsda._tokens.alphabet import alphabet
from fastsda._tokens.rules import LATEST_RULES
from fastsda._tokens.terms import HALF, halves

_MOST_STOCK_TEXTS, _FEWEST_REPEATS = 20, 5


def commonest_terms(
    texts: Texts, max_features: int, min_df: int, n_threads: int | None
) -> tuple[dict[str, int], np.ndarray]:
    """The words and the codes of a `Terms`, under the latest rules."""
    letters = alphabet(LATEST_RULES)
    census = Census(letters.reader, texts, threads_for(texts.n_characters, n_threads))
    codes, frequencies = census.terms(fewest_holders(min_df, len(texts), census.n_distinct))
    if len(codes) == 0:
        codes, frequencies = census.terms(1)
    check_has_terms(len(codes))
    n_kept, n_reserved = min(max_features, len(codes)), len(letters.reserved)
    cut = np.partition(frequencies, -n_kept)[-n_kept]
    codes, frequencies = codes[frequencies >= cut], frequencies[frequencies >= cut]

    # In the order of the census, the words would spell out the texts.
    numbers = _words_of(codes, n_reserved)
    words = np.array(["", *census.words(numbers[1:])], dtype=object)
    order = [*range(n_reserved), *sorted(range(n_reserved, len(words)), key=words.tolist().__getitem__)]
    words, codes = words[order], _renumbered(codes, numbers[order])

    tied = np.sort(codes[frequencies == cut])[: n_kept - np.count_nonzero(frequencies > cut)]
    kept = np.sort(np.r_[codes[frequencies > cut], tied])
    numbers = _words_of(kept, n_reserved)
    return {word: number for number, word in enumerate(words[numbers].tolist())}, _renumbered(kept, numbers)


def check_has_terms(n_terms: int) -> None:
    if n_terms == 0:
        raise ValueError("The documents hold no words. Check that this is the right column.")


def fewest_holders(min_df: int, n_rows: int, n_distinct: int) -> int:
    """Rows that only repeat a few stock answers are told apart by the terms that each has to itself."""
    return (
        1 if n_distinct <= min(_MOST_STOCK_TEXTS, n_rows / _FEWEST_REPEATS) else min(min_df, n_distinct + 1)
    )


def _words_of(codes: np.ndarray, n_reserved: int) -> np.ndarray:
    """The numbers of the reserved words and of those that the terms use, ascending."""
    used = np.concatenate([np.arange(n_reserved), *halves(codes)])
    return np.flatnonzero(np.bincount(used)).astype(np.int64)


def _renumbered(codes: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """The codes, once each word has taken its position in `numbers` as its number."""
    positions = np.zeros(numbers.max() + 1, np.int64)
    positions[numbers] = np.arange(len(numbers))
    first, second = halves(codes)
    return positions[first] << HALF | positions[second]
