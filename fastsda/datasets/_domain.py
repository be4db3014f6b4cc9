"""The one shape in which every data set is returned, and the choice of domains and of test rows."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from sklearn.model_selection import train_test_split

from fastsda._utils.types import Documents

Seed: TypeAlias = int | np.random.RandomState | None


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


def select_domains(domains: Iterable[str] | None, known: Collection[str]) -> list[str]:
    """Return the requested names in order, once each; None means all, and a string means that one."""
    if domains is None:
        return list(known)
    names = [domains] if isinstance(domains, str) else list(dict.fromkeys(domains))
    choices = f"Choose from: {', '.join(known)}."
    if not names:
        raise ValueError(f"domains is empty. {choices}")
    for name in names:
        if name not in known:
            raise ValueError(f"Unknown domain {name!r}. {choices}")
    return names


def split_rows(y: np.ndarray, random_state: Seed) -> list[np.ndarray]:
    """Return shuffled train and test row numbers, four to one within each class."""
    return train_test_split(np.arange(len(y)), test_size=0.2, stratify=y, random_state=random_state)
