"""The one shape in which every data set is returned."""

from dataclasses import dataclass

import numpy as np

from fastsda._utils.types import Documents


@dataclass(frozen=True, eq=False, repr=False)
class Domain:
    """The reviews of one kind of product.

    Attributes
    ----------
    X_train, X_test : list of str, list of {term: count}, or matrix of shape (samples, features)
        The labelled reviews.
    y_train, y_test : ndarray
        Their labels. The data sets of this module use 0 for negative and 1 for positive.
    X_unlabeled : like X_train, or None
        Further reviews, without labels.
    feature_names : ndarray of str or None
        The term behind each column, where the data set publishes it.

    Examples
    --------
    >>> import numpy as np
    >>> from fastsda.datasets import Domain
    >>> Domain(["A great read", "A dull plot"], np.array([1, 0]), ["A great plot"], np.array([1]))
    Domain(2 train rows, 1 test rows)
    """

    X_train: Documents
    y_train: np.ndarray
    X_test: Documents
    y_test: np.ndarray
    X_unlabeled: Documents | None = None
    feature_names: np.ndarray | None = None

    def __repr__(self) -> str:
        return f"Domain({len(self.y_train)} train rows, {len(self.y_test)} test rows)"
