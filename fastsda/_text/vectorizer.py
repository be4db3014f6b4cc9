"""The default vectorisers, for texts and for {term: count}, and that of the papers."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, Literal, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.utils.validation import check_is_fitted

from fastsda._input.parameters import check_count, check_threads, is_auto
from fastsda._input.texts import arrow_texts
from fastsda._kernels.texts import Texts
from fastsda._text.alphabet import alphabet
from fastsda._text.rules import LATEST_RULES
from fastsda._text.terms import HALF, Terms, halves
from fastsda._text.vocabulary import commonest_bag_terms, commonest_terms
from fastsda._utils.older import Upgraded

MAX_FEATURES = 100_000

#: Of Glorot et al. 2011 and Chen et al. 2012.
PAPERS_VOCABULARY = 5000


class ReviewVectorizer(Upgraded, TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """The presence of unigrams and bigrams.

    A word shortly after a negation counts as its bigram with "not" and not as itself, so that "not very
    good" holds "not good" but no "good".

    Parameters
    ----------
    max_features : int or "auto", default="auto"
        Keep the terms that the most documents hold. "auto" is 100,000, or what the classifier chooses.
    min_df : int, default=2
        The fewest different texts that must hold a term, unless no term is that common, or the rows
        only repeat a few texts. Up to 20 near copies of a text count as one.
    n_threads : int, default=None
        None uses every core. The result is the same with any number.

    Attributes
    ----------
    words_ : dict
        Each word's number. They are in alphabetical order, which tells nothing of the texts.
    terms_ : ndarray of int64
        Each column's code, ascending.
    token_rules_ : int
        The version of the token rules that it was fitted with, and keeps.
    """

    words_: dict[str, int]
    terms_: np.ndarray
    token_rules_: int
    _compiled: Terms | None = None

    def __init__(
        self, *, max_features: int | Literal["auto"] = "auto", min_df: int = 2, n_threads: int | None = None
    ) -> None:
        self.max_features = max_features
        self.min_df = min_df
        self.n_threads = n_threads

    def fit(self, X: Iterable[str], y: Any = None) -> Self:
        self._fit(_as_texts(X))
        return self

    def fit_transform(self, X: Iterable[str], y: Any = None) -> sp.csr_array:
        texts = _as_texts(X)
        self._fit(texts)
        return self._transform(texts)

    def transform(self, X: Iterable[str]) -> sp.csr_array:
        return self._transform(_as_texts(X))

    def add_words(self, words: Iterable[str]) -> None:
        """Give a column to each of these words too, which must be as the token rules leave them."""
        n_reserved = len(alphabet(self.token_rules_).reserved)
        old = list(self.words_)
        words = set(words)
        joined = [*old[:n_reserved], *sorted(words.union(old).difference(old[:n_reserved]))]
        numbers = {word: number for number, word in enumerate(joined)}
        renumbered = np.array([numbers[word] for word in old], np.int64)
        first, second = halves(self.terms_)
        added = np.array([numbers[word] for word in words], np.int64)
        self.words_ = numbers
        self.terms_ = np.union1d(renumbered[first] << HALF | renumbered[second], added)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return self.compiled().names()

    def compiled(self) -> Terms:
        """Built on first use. Threads that race to build it build equal ones."""
        terms = self._compiled
        if (
            terms
            and terms.words is self.words_
            and terms.codes is self.terms_
            and terms.rules == self.token_rules_
        ):
            return terms
        check_is_fitted(self)
        self._compiled = terms = Terms(self.words_, self.terms_, self.token_rules_)
        return terms

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in super().__getstate__().items() if key != "_compiled"}

    def _fit(self, texts: Texts) -> None:
        max_features: Any = MAX_FEATURES if is_auto(self.max_features) else self.max_features
        check_count("max_features", max_features)
        check_count("min_df", self.min_df)
        check_threads(self.n_threads)
        self.words_, self.terms_ = commonest_terms(texts, max_features, self.min_df, self.n_threads)
        self.token_rules_ = LATEST_RULES

    def _transform(self, texts: Texts) -> sp.csr_array:
        indices, starts = self.compiled().rows(texts, self.n_threads)
        if len(indices) < 2**31:
            starts = starts.astype(np.int32)
        return sp.csr_array(
            (np.ones(len(indices), np.float32), indices, starts), (len(texts), len(self.terms_))
        )


def _as_texts(X: Any) -> Texts:
    return Texts(X) if (column := arrow_texts(X)) is None else column


class TermVectorizer(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """The presence of each term. The parameters are those of `ReviewVectorizer`."""

    def __init__(self, *, max_features: int = MAX_FEATURES, min_df: int = 2) -> None:
        self.max_features = max_features
        self.min_df = min_df

    def fit(self, X: Sequence[Mapping[str, float]], y: Any = None) -> Self:
        check_count("max_features", self.max_features)
        check_count("min_df", self.min_df)
        terms = commonest_bag_terms(map(_present, X), self.max_features, self.min_df)
        self.vocabulary_ = {term: column for column, term in enumerate(terms)}
        return self

    def transform(self, X: Sequence[Mapping[str, float]]) -> sp.csr_array:
        check_is_fitted(self)
        known = self.vocabulary_
        rows = [sorted(known[term] for term in _present(bag) if term in known) for bag in X]
        starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
        columns = np.fromiter(chain.from_iterable(rows), np.int32, starts[-1])
        return sp.csr_array((np.ones(len(columns), np.float32), columns, starts), (len(X), len(known)))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return np.array(list(self.vocabulary_), dtype=object)


def _present(bag: Mapping[str, float]) -> list[str]:
    try:
        return [term for term, count in bag.items() if count > 0]
    except TypeError:
        raise ValueError(
            "A mapping in X must be {term: count}. For records, pass just their texts."
        ) from None


def papers_vectorizer(n_terms: int = PAPERS_VOCABULARY) -> CountVectorizer:
    """The presence of the most frequent unigrams and bigrams."""
    return CountVectorizer(ngram_range=(1, 2), max_features=n_terms, binary=True)


def papers_vectorizer_for(documents: Sequence[str | Mapping[str, float]]) -> CountVectorizer | TermVectorizer:
    """The papers' features of texts, or of {term: count} mappings."""
    if isinstance(documents[0], str):
        return papers_vectorizer()
    return TermVectorizer(max_features=PAPERS_VOCABULARY)
