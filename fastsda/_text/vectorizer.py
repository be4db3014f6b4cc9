"""The default vectoriser. Only words go through a dictionary; bigrams are pairs of numbers, left to NumPy."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, count, repeat
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from fastsda._input.matrix import stack_rows
from fastsda._input.parameters import check_count
from fastsda._text.tokens import PUNCTUATION, tokenize

# A term is a 64-bit code: a word's number in the low half and, for a bigram, the word before in the high.
_HALF = 32
_UNKNOWN = 2**30
_NEGATIONS = ("not", "no", "never", "nothing", "without", "hardly")
_BREAKS = (*PUNCTUATION, "but")
_RESERVED = ("", *_NEGATIONS, *_BREAKS)  # number 0 marks a unigram; "not" is 1
_NEGATION_REACH = 5
_TEXTS_AT_ONCE = 2000


class ReviewVectorizer(TransformerMixin, BaseEstimator):
    """The presence of unigrams and bigrams.

    A word shortly after a negation counts as its bigram with "not" and not as itself, so that "not very
    good" holds "not good" but no "good".

    Parameters
    ----------
    max_features : int, default=100_000
        Keep the terms that the most documents hold.
    min_df : int, default=2
        The fewest documents that must hold a term, unless no term is that common.
    """

    def __init__(self, *, max_features: int = 100_000, min_df: int = 2) -> None:
        self.max_features = max_features
        self.min_df = min_df

    def fit(self, X: Sequence[str], y: Any = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Sequence[str], y: Any = None) -> sp.csr_array:
        check_count("max_features", self.max_features)
        check_count("min_df", self.min_df)
        numbers = defaultdict(count(len(_RESERVED)).__next__, zip(_RESERVED, count()))
        batches = []
        for texts in _batches(X):
            rows, codes = _occurrences(texts, lambda words: map(numbers.__getitem__, words))
            terms, columns = np.unique(codes, return_inverse=True)
            batches.append((terms, presence_matrix(rows, columns, (len(texts), len(terms)))))

        terms, position = np.unique(np.concatenate([terms for terms, _ in batches]), return_inverse=True)
        frequencies = np.bincount(
            position, np.concatenate([np.bincount(part.indices) for _, part in batches])
        )
        kept = terms[most_common(frequencies, self.max_features, self.min_df)]

        # Forget the words that no kept term uses. Renumbering in order leaves the codes sorted.
        used = np.unique(np.concatenate([np.arange(len(_RESERVED)), *_halves(kept)]))
        words = list(numbers)
        first, second = (np.searchsorted(used, half) for half in _halves(kept))
        self.words_ = {words[old]: new for new, old in enumerate(used)}
        self.terms_ = first << _HALF | second
        return stack_rows([_select(part, _columns(kept, terms), len(kept)) for terms, part in batches])

    def transform(self, X: Sequence[str]) -> sp.csr_array:
        check_is_fitted(self)
        parts = []
        for texts in _batches(X):
            rows, codes = _occurrences(texts, lambda words: map(self.words_.get, words, repeat(_UNKNOWN)))
            terms, positions = np.unique(codes, return_inverse=True)  # searching in order is much faster
            parts.append(
                presence_matrix(rows, _columns(self.terms_, terms)[positions], (len(texts), len(self.terms_)))
            )
        return stack_rows(parts)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        words, (first, second) = np.array(list(self.words_), dtype=object), _halves(self.terms_)
        return np.where(first == 0, words[second], words[first] + " " + words[second])


def most_common(frequencies: np.ndarray, max_features: int, min_df: int) -> np.ndarray:
    """The positions of the terms to keep, ascending."""
    if len(frequencies) == 0:
        raise ValueError("The documents hold no words. Check that this is the right column.")
    n_kept = min(max_features, np.count_nonzero(frequencies >= min_df) or len(frequencies))
    return np.sort(np.argsort(-frequencies, kind="stable")[:n_kept])


def _batches(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    return (texts[start : start + _TEXTS_AT_ONCE] for start in range(0, len(texts), _TEXTS_AT_ONCE))


def _halves(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return codes >> _HALF, codes & (2**_HALF - 1)


def _occurrences(
    texts: Iterable[str], number: Callable[[Iterable[str]], Iterable[int]]
) -> tuple[np.ndarray, np.ndarray]:
    """The row and the code of every term, repeats included."""
    tokens = [tokenize(text) for text in texts]
    rows = np.repeat(np.arange(len(tokens), dtype=np.int32), [len(words) for words in tokens])
    words = np.fromiter(number(chain.from_iterable(tokens)), np.int64, len(rows))
    follows = rows[1:] == rows[:-1]

    in_clause = follows & (words[1:] >= len(_RESERVED))
    reached, negated = words <= len(_NEGATIONS), np.zeros(len(words), bool)
    for _ in range(_NEGATION_REACH):
        reached[1:], reached[:1] = reached[:-1] & in_clause, False
        negated |= reached
    unigrams = negated.astype(np.int64) << _HALF | words
    bigrams = (words[:-1] << _HALF | words[1:])[follows]
    return np.concatenate([rows, rows[1:][follows]]), np.concatenate([unigrams, bigrams])


def _columns(vocabulary: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Each code's position in the sorted vocabulary, or -1."""
    positions = np.minimum(np.searchsorted(vocabulary, codes), len(vocabulary) - 1)
    return np.where(vocabulary[positions] == codes, positions, -1)


def presence_matrix(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sp.csr_array:
    cells = np.sort((rows.astype(np.int64) << _HALF | columns)[columns >= 0])
    rows, columns = _halves(cells[np.diff(cells, prepend=-1) > 0])
    starts = np.searchsorted(rows, np.arange(shape[0] + 1))
    return sp.csr_array(
        (np.ones(len(rows), np.float32), columns.astype(np.int32), starts.astype(np.int32)), shape
    )


def _select(part: sp.csr_array, new_columns: np.ndarray, width: int) -> sp.csr_array:
    entries = part.tocoo()
    return presence_matrix(entries.row, new_columns[entries.col], (part.shape[0], width))
