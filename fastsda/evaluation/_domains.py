"""The domains of a transfer matrix: reading them, vectorising them, and the rows that a fit may see."""

from collections.abc import Mapping

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, clone

from fastsda._input.documents import count_documents, join_documents, read_documents
from fastsda._text import papers_vectorizer_for
from fastsda._utils.types import Documents, DocumentsLike
from fastsda.datasets import Domain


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
    labelled = [X for domain in domains for X in [domain.X_train, domain.X_test][: 1 + fit_on_test]]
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
    train, test = _read(domain.X_train, f"{name}'s X_train"), _read(domain.X_test, f"{name}'s X_test")
    for X, y in [(train, domain.y_train), (test, domain.y_test)]:
        if np.shape(y) != (n_rows := count_documents(X),):
            raise ValueError(f"Domain {name!r} has {n_rows} rows where the labels have shape {np.shape(y)}.")
    unlabeled = None if domain.X_unlabeled is None else _read(domain.X_unlabeled, f"{name}'s X_unlabeled")
    return Domain(train, np.asarray(domain.y_train), test, np.asarray(domain.y_test), unlabeled)


def _read(X: DocumentsLike, name: str) -> Documents:
    """A dense matrix stays dense, however many zeros it has: the user's estimator may take no other."""
    return read_documents(X, name, keep_dense=True)
