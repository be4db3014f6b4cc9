"""What `transfer_matrix` was given: the kind of estimator, the domains, and the rows that a fit may see."""

from collections.abc import Iterator, Mapping

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, clone, is_classifier, is_clusterer, is_regressor
from sklearn.frozen import FrozenEstimator
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from fastsda._input.documents import count_documents, join_documents, read_documents
from fastsda._text import papers_vectorizer_for
from fastsda._utils.types import Documents, DocumentsLike
from fastsda.datasets import Domain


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
    own = get_tags(searched(method)).input_tags
    inner = [get_tags(p).input_tags for p in _parts(method)]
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


def read_domains(domains: Mapping[str, Domain]) -> list[Domain]:
    if (
        not isinstance(domains, Mapping)
        or len(domains) < 2
        or not all(isinstance(d, Domain) for d in domains.values())
    ):
        raise ValueError("domains must map two or more names to fastsda.datasets.Domain objects.")
    return [_read_domain(name, domain) for name, domain in domains.items()]


def seen_pieces(domains: list[Domain], fit_on_test: bool) -> list[Documents]:
    """The pieces that a fit without labels may see: the labelled ones first, in order."""
    labelled = []
    for domain in domains:
        labelled.append(domain.X_train)
        if fit_on_test:
            labelled.append(domain.X_test)
    return labelled + [domain.X_unlabeled for domain in domains if domain.X_unlabeled is not None]


def vectorised(domains: list[Domain], vectorizer: BaseEstimator | None, fit_on_test: bool) -> list[Domain]:
    seen = join_documents(seen_pieces(domains, fit_on_test))
    if not isinstance(seen, list):
        return domains
    fresh: BaseEstimator = papers_vectorizer_for(seen) if vectorizer is None else clone(vectorizer)

    def matrix(X: Documents) -> Documents:
        return _read(fresh.transform(X), "the vectorizer's output")

    def matrices(d: Domain) -> Domain:
        unlabeled = None if d.X_unlabeled is None else matrix(d.X_unlabeled)
        return Domain(matrix(d.X_train), d.y_train, matrix(d.X_test), d.y_test, unlabeled)

    with config_context(transform_output="default"):  # a frame cannot hold a sparse matrix
        fresh.fit(seen, None)
        return list(map(matrices, domains))


def _read_domain(name: str, domain: Domain) -> Domain:
    train = _read(domain.X_train, f"{name}'s X_train")
    test = _read(domain.X_test, f"{name}'s X_test")
    for X, y in [(train, domain.y_train), (test, domain.y_test)]:
        if np.shape(y) != (n_rows := count_documents(X),):
            raise ValueError(f"Domain {name!r} has {n_rows} rows where the labels have shape {np.shape(y)}.")
    unlabeled = None if domain.X_unlabeled is None else _read(domain.X_unlabeled, f"{name}'s X_unlabeled")
    return Domain(train, np.asarray(domain.y_train), test, np.asarray(domain.y_test), unlabeled)


def _read(X: DocumentsLike, name: str) -> Documents:
    """A dense matrix stays dense, however many zeros it has: the user's estimator may take no other."""
    return read_documents(X, name, keep_dense=True)
