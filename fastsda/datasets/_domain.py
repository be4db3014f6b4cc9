"""The one shape in which every data set is returned."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False, repr=False)
class Domain:
    """The reviews of one kind of product.

    Attributes
    ----------
    X_train, X_test : list of str, or matrix of shape (samples, features)
        The labelled reviews.
    y_train, y_test : ndarray
        Their labels. The data sets of this module use 0 for negative and 1 for positive.
    X_unlabeled : list of str, matrix or None
        Further reviews, without labels.
    feature_names : ndarray of str or None
        The term behind each column, where the data set publishes it.
    """

    X_train: Any
    y_train: np.ndarray
    X_test: Any
    y_test: np.ndarray
    X_unlabeled: Any = None
    feature_names: np.ndarray | None = None

    def __repr__(self) -> str:
        return f"Domain({len(self.y_train)} train rows, {len(self.y_test)} test rows)"
