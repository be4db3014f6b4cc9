"""What kind of estimator `transfer_matrix` was given, and what it takes."""

from collections.abc import Iterator

from sklearn.base import BaseEstimator, is_classifier, is_clusterer, is_regressor
from sklearn.frozen import FrozenEstimator
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter


def check_method(method: object) -> None:
    if method is None:
        return
    labels_rows = hasattr(method, "predict") and not (
        isinstance(method, BaseEstimator) and (is_regressor(method) or is_clusterer(method))
    )
    if isinstance(method, type) or not (
        hasattr(method, "fit") and (hasattr(method, "transform") or labels_rows)
    ):
        raise ValueError(
            "representation must be None, a transformer such as MSDA() or a classifier such as "
            f"TransferClassifier(); got {method!r:.80}."
        )
    if isinstance(method, FrozenEstimator) or fit_takes(method, "X_target"):
        return
    for part in _parts(method):
        if has_fit_parameter(part, "X_target"):
            raise ValueError(
                f"Inside {type(method).__name__}, {type(part).__name__} would get no X_target, and so would "
                "not adapt. Pass it by itself, and give any steps before it as `vectorizer`."
            )


def is_classifier_method(method: object) -> bool:
    """A classifier that also transforms needs labels, so it serves as a representation only if frozen."""
    if hasattr(method, "transform"):
        is_frozen = isinstance(method, FrozenEstimator)
        return isinstance(method, BaseEstimator) and is_classifier(method) and not is_frozen
    return method is not None


def searched(method: BaseEstimator) -> BaseEstimator:
    """The estimator inside a search such as `GridSearchCV`, which hands its fit arguments on; else itself."""
    return method.estimator if {"estimator", "refit", "cv"} <= vars(method).keys() else method


def fit_takes(method: BaseEstimator, argument: str) -> bool:
    return has_fit_parameter(searched(method), argument)


def takes_documents(method: object) -> bool:
    """Whether it takes texts or term counts. A pipeline's tags do not say, so look for a vectoriser in it."""
    if not isinstance(method, BaseEstimator):
        return False
    own, inner = get_tags(searched(method)).input_tags, [get_tags(p).input_tags for p in _parts(method)]
    return (
        own.string or own.dict or any((tags.string or tags.dict) and not tags.two_d_array for tags in inner)
    )


def _parts(method: object) -> Iterator[BaseEstimator]:
    """The estimators inside it, at any depth. Some come twice."""
    if isinstance(method, BaseEstimator):
        for part in method.get_params().values():
            if isinstance(part, BaseEstimator):
                yield part
                yield from _parts(part)  # get_params stops at a frozen estimator
