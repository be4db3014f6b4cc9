"""The default vectoriser for documents that come as {term: count}."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from fastsda._input.parameters import check_count
from fastsda._text.vectorizer import most_common, presence_matrix


class TermVectorizer(TransformerMixin, BaseEstimator):
    """The presence of each term. The parameters are those of `ReviewVectorizer`."""

    def __init__(self, *, max_features: int = 100_000, min_df: int = 2) -> None:
        self.max_features = max_features
        self.min_df = min_df

    def fit(self, X: Sequence[Mapping[str, float]], y: Any = None) -> Self:
        check_count("max_features", self.max_features)
        check_count("min_df", self.min_df)
        holders = Counter(chain.from_iterable(map(_present, X)))
        terms, kept = (
            list(holders),
            most_common(np.array(list(holders.values())), self.max_features, self.min_df),
        )
        self.vocabulary_ = {terms[position]: column for column, position in enumerate(kept)}
        return self

    def transform(self, X: Sequence[Mapping[str, float]]) -> sp.csr_array:
        check_is_fitted(self)
        columns = [[self.vocabulary_.get(term, -1) for term in _present(bag)] for bag in X]
        rows = np.repeat(np.arange(len(X)), list(map(len, columns)))
        flat = np.fromiter(chain.from_iterable(columns), np.int64, len(rows))
        return presence_matrix(rows, flat, (len(X), len(self.vocabulary_)))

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
