"""The default vectoriser for texts."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from fastsda._backends import get_backend
from fastsda._input.parameters import check_count
from fastsda._kernels.census import Census
from fastsda._kernels.reading import Texts
from fastsda._kernels.vocabulary import Vocabulary
from fastsda._text.alphabet import alphabet
from fastsda._text.spellings import find_spellings
from fastsda._text.threads import threads_for
from fastsda._text.tokens import LATEST_RULES, RULES

# A term is a 64-bit code: a word's number in the low half and, for a bigram, the word before in the high.
_HALF = 32


class _Compiled(NamedTuple):
    words: dict[str, int]
    terms: np.ndarray
    rules: int
    vocabulary: Vocabulary


class ReviewVectorizer(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """The presence of unigrams and bigrams.

    A word shortly after a negation counts as its bigram with "not" and not as itself, so that "not very
    good" holds "not good" but no "good".

    Parameters
    ----------
    max_features : int, default=100_000
        Keep the terms that the most documents hold.
    min_df : int, default=2
        The fewest documents that must hold a term, unless no term is that common.
    n_threads : int, default=None
        None uses every core. The result is the same with any number.

    Attributes
    ----------
    words_ : dict
        Each word's number.
    terms_ : ndarray of int64
        Each column's code, ascending.
    token_rules_ : int
        The version of the token rules that it was fitted with, and keeps.
    """

    # What a vectoriser from release 0.1.0 lacks.
    n_threads: int | None = None
    token_rules_ = 1

    _compiled: _Compiled | None = None

    def __init__(self, *, max_features: int = 100_000, min_df: int = 2, n_threads: int | None = None) -> None:
        self.max_features = max_features
        self.min_df = min_df
        self.n_threads = n_threads

    def fit(self, X: Iterable[str], y: Any = None) -> Self:
        self._fit(Texts(X))
        return self

    def fit_transform(self, X: Iterable[str], y: Any = None) -> sp.csr_array:
        texts = Texts(X)
        self._fit(texts)
        return self._transform(texts)

    def transform(self, X: Iterable[str]) -> sp.csr_array:
        return self._transform(Texts(X))

    def spellings(self, text: str) -> dict[int, str]:
        """For each column that the text holds, the stretch of it where that term first occurs.

        A stretch is in lower case, on one line. Several columns can share one: "do", "not" and
        "do not" are all "don't".
        """
        return find_spellings(text, self.compiled(), self.terms_, alphabet(self.token_rules_))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        self.compiled()  # refuses a damaged vocabulary
        words, (first, second) = np.array(list(self.words_), dtype=object), _halves(self.terms_)
        return np.where(first == 0, words[second], words[first] + " " + words[second])

    def compiled(self) -> Vocabulary:
        """The kernel's tables, built on first use. Threads that race to build them build equal ones."""
        if self._compiled is not None:
            words, terms, rules, vocabulary = self._compiled
            if words is self.words_ and terms is self.terms_ and rules == self.token_rules_:
                return vocabulary
        check_is_fitted(self)
        vocabulary = self._compile()
        self._compiled = _Compiled(self.words_, self.terms_, self.token_rules_, vocabulary)
        return vocabulary

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in super().__getstate__().items() if key != "_compiled"}

    def _fit(self, texts: Texts) -> None:
        check_count("max_features", self.max_features)
        check_count("min_df", self.min_df)
        get_backend("cpu", self.n_threads)  # checks the number
        letters = alphabet(LATEST_RULES)
        census = Census(letters.reader, texts, threads_for(texts.n_characters, self.n_threads))
        codes, frequencies = census.terms(min(self.min_df, texts.count + 1))
        if len(codes) == 0:
            codes, frequencies = census.terms(1)
        kept = _commonest(codes, frequencies, self.max_features)

        # Forget the words that no kept term uses. Renumbering in order leaves the codes sorted.
        is_used = np.zeros(max(len(letters.reserved), np.max(_halves(kept)) + 1), bool)
        is_used[: len(letters.reserved)] = is_used[np.concatenate(_halves(kept))] = True
        first, second = (np.cumsum(is_used, dtype=np.int64) - 1)[np.array(_halves(kept))]
        words = ["", *census.words(np.flatnonzero(is_used)[1:].astype(np.int64))]
        self.words_ = {word: number for number, word in enumerate(words)}
        self.terms_ = first << _HALF | second
        self.token_rules_ = LATEST_RULES

    def _transform(self, texts: Texts) -> sp.csr_array:
        vocabulary = self.compiled()
        indices, starts = vocabulary.rows(texts, threads_for(texts.n_characters, self.n_threads))
        if len(indices) < 2**31:
            starts = starts.astype(np.int32)
        values = np.ones(len(indices), np.float32)
        return sp.csr_array((values, indices, starts), (texts.count, vocabulary.n_terms))

    def _compile(self) -> Vocabulary:
        try:
            if self.token_rules_ not in RULES:
                raise ValueError(f"this release has no token rules {self.token_rules_!r}")
            if list(self.words_.values()) != list(range(len(self.words_))):
                raise ValueError("its words are not numbered in order")
            codes = np.require(
                self.terms_.astype(np.int64, casting="equiv", copy=False), requirements=["C", "A"]
            )
            return Vocabulary(alphabet(self.token_rules_).reader, list(self.words_), codes)
        except (AttributeError, TypeError, ValueError) as error:
            raise ValueError(
                f"The vocabulary is damaged, or from a later release: {error}. Upgrade fastsda, or fit again."
            ) from None


def check_has_terms(n_terms: int) -> None:
    if n_terms == 0:
        raise ValueError("The documents hold no words. Check that this is the right column.")


def _commonest(codes: np.ndarray, frequencies: np.ndarray, n: int) -> np.ndarray:
    """The codes of the `n` commonest terms, ascending. Of equally common ones, the lowest codes are kept."""
    check_has_terms(len(codes))
    n = min(n, len(codes))
    order = np.argsort(codes, kind="stable")  # they come nearly in order, which this kind is quick for
    codes, frequencies = codes[order], frequencies[order]
    cut = np.searchsorted(np.bincount(frequencies).cumsum(), len(codes) - n, side="right")
    is_kept = frequencies > cut
    is_kept[np.flatnonzero(frequencies == cut)[: n - np.count_nonzero(is_kept)]] = True
    return codes[is_kept]


def _halves(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return codes >> _HALF, codes & (2**_HALF - 1)
