"""The papers' protocol: learn features without labels, train an SVM on each domain, test it on the others."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations, pairwise
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.base import clone

from fastsda._input.documents import count_documents, join_documents, read_documents
from fastsda._input.labels import encode_labels
from fastsda._input.matrix import canonical
from fastsda._input.parameters import draw_seed
from fastsda._linear import LinearClassifier, assign_folds, check_C, duplicate_groups, predicted_classes
from fastsda._text import papers_vectorizer
from fastsda._utils.fitting import fit_transform
from fastsda.datasets import Domain


@dataclass(frozen=True, eq=False)
class TransferMatrix:
    """The outcome of `transfer_matrix`. Each array has a row for each source and a column for each target.

    Attributes
    ----------
    domains : list of str
    errors : ndarray
        Test errors, from 0 to 1. The diagonal is in-domain.
    validation_errors : ndarray
        Cross-validated errors on the source's training rows, by which settings may fairly be chosen.
    representation_seconds : ndarray
        The time to fit and apply the representation that the pair used. A shared one is fitted only once.
    classifier_seconds : ndarray
        The time to choose C and fit the SVM that the pair used.
    """

    domains: list[str]
    errors: np.ndarray
    validation_errors: np.ndarray
    representation_seconds: np.ndarray
    classifier_seconds: np.ndarray

    @property
    def mean_transfer_error(self) -> float:
        """The mean error over pairs of different domains."""
        return float(self.errors[~np.eye(len(self.domains), dtype=bool)].mean())


def transfer_matrix(
    domains: Mapping[str, Domain],
    representation: Any = None,
    *,
    shared: bool = True,
    fit_on_test: bool = True,
    vectorizer: Any = None,
    C: Any = "auto",
    n_threads: int | None = None,
    random_state: Any = 0,
) -> TransferMatrix:
    """Train a squared-hinge linear SVM on each domain, and test it on every domain.

    Parameters
    ----------
    domains : mapping of str to Domain
        Texts or matrices, as `fastsda.datasets` returns them.
    representation : transformer or None
        Cloned, and fitted without labels. None is the papers' baseline, the raw features.
    shared : bool, default=True
        Fit the representation once on all the domains, or else once for each pair. In that case the
        diagonal is the mean over the pairs that include the domain.
    fit_on_test : bool, default=True
        Whether the vectoriser and the representation also see the test rows, without their labels, as in
        Chen et al. 2012. They always see the training rows and the unlabelled ones.
    vectorizer : transformer or None
        For texts. The default is the papers': presence of the 5,000 most frequent unigrams and bigrams.
    C : "auto", float or list of float, default="auto"
        Chosen by five-fold cross-validation on the source. "auto" tries a range that suits the features,
        and takes the lowest value that is within half a standard error of the best.
    n_threads : int or None
        For the SVM.
    random_state : int, generator or None, default=0
        Seeds the folds.
    """
    if (
        not isinstance(domains, Mapping)
        or len(domains) < 2
        or not all(isinstance(d, Domain) for d in domains.values())
    ):
        raise ValueError("domains must map two or more names to fastsda.datasets.Domain objects.")
    check_C(C)
    n, seed = len(domains), draw_seed(random_state)
    splits = _vectorised([_read(name, domain) for name, domain in domains.items()], vectorizer, fit_on_test)
    totals, counts = np.zeros((4, n, n)), np.zeros((n, n))

    for group in [range(n)] if shared or representation is None else combinations(range(n), 2):
        began = perf_counter()
        features = _features([splits[k] for k in group], representation, fit_on_test)
        representation_seconds = perf_counter() - began
        for source, (train, _) in zip(group, features, strict=True):
            began = perf_counter()
            classes, labels = encode_labels(splits[source].y_train, train.shape[0])
            folds = assign_folds(labels, duplicate_groups(splits[source].X_train), seed)
            svm, held_out = LinearClassifier(C=C, n_threads=n_threads).fit(
                [train], labels, np.ones(len(labels)), folds
            )
            seconds, validation_error = perf_counter() - began, 1 - held_out.accuracy
            for target, (_, test) in zip(group, features, strict=True):
                error = np.mean(classes[predicted_classes(svm.scores([test]))] != splits[target].y_test)
                totals[:, source, target] += error, validation_error, representation_seconds, seconds
                counts[source, target] += 1
    return TransferMatrix(list(domains), *(totals / counts))


def _read(name: str, domain: Domain) -> Domain:
    train, test = (
        read_documents(X, f"{name}'s {part}")
        for X, part in [(domain.X_train, "X_train"), (domain.X_test, "X_test")]
    )
    for X, y in [(train, domain.y_train), (test, domain.y_test)]:
        if np.shape(y) != (n_rows := count_documents(X),):
            raise ValueError(f"Domain {name!r} has {n_rows} rows where the labels have shape {np.shape(y)}.")
    unlabeled = (
        None if domain.X_unlabeled is None else read_documents(domain.X_unlabeled, f"{name}'s X_unlabeled")
    )
    return Domain(train, np.asarray(domain.y_train), test, np.asarray(domain.y_test), unlabeled)


def _seen(domains: list[Domain], fit_on_test: bool) -> list[Any]:
    """The pieces that a fit without labels may see: the labelled ones first, in order."""
    labelled = [X for domain in domains for X in [domain.X_train, domain.X_test][: 1 + fit_on_test]]
    return labelled + [domain.X_unlabeled for domain in domains if domain.X_unlabeled is not None]


def _vectorised(domains: list[Domain], vectorizer: Any, fit_on_test: bool) -> list[Domain]:
    seen = join_documents(_seen(domains, fit_on_test))
    if not isinstance(seen, list):
        return domains
    fitted = (papers_vectorizer() if vectorizer is None else clone(vectorizer)).fit(seen, None)

    def matrix(X: Any) -> Any:
        return None if X is None else canonical(fitted.transform(X))

    return [
        Domain(matrix(d.X_train), d.y_train, matrix(d.X_test), d.y_test, matrix(d.X_unlabeled))
        for d in domains
    ]


def _features(domains: list[Domain], representation: Any, fit_on_test: bool) -> list[tuple[Any, Any]]:
    """Each domain's training and test rows in the representation."""
    pieces = [X for domain in domains for X in (domain.X_train, domain.X_test)]
    if representation is not None:
        seen, fresh = _seen(domains, fit_on_test), clone(representation)
        if fit_on_test and len(seen) == len(pieces):
            features = fit_transform(fresh, join_documents(seen))
        else:
            features = fresh.fit(join_documents(seen), None).transform(join_documents(pieces))
        features = canonical(features)
        pieces = [
            features[start:stop] for start, stop in pairwise(np.cumsum([0, *map(count_documents, pieces)]))
        ]
    return list(zip(pieces[::2], pieces[1::2], strict=True))
