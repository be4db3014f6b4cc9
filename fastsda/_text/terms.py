"""The default vectoriser for documents that come as {term: count}."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from fastsda._input.parameters import check_count
from fastsda._tokens import commonest_bag_terms


class TermVectorizer(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """The presence of each term. The parameters are those of `ReviewVectorizer`."""

    def __init__(self, *, max_features: int = 100_000, min_df: int = 2) -> None:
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
