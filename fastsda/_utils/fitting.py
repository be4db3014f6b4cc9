"""Habits that all our estimators share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sklearn.frozen import FrozenEstimator


@contextmanager
def all_or_nothing(estimator: object) -> Iterator[None]:
    """Leave the estimator as it was if a fit fails or is interrupted."""
    before = dict(vars(estimator))
    try:
        yield
    except BaseException:
        vars(estimator).clear()
        vars(estimator).update(before)
        raise


def fit_transform(transformer: Any, X: Any) -> Any:
    """For any transformer, a frozen one too."""
    if isinstance(transformer, FrozenEstimator) or not hasattr(transformer, "fit_transform"):
        return transformer.fit(X, None).transform(X)
    return transformer.fit_transform(X)
