"""Training on each source and testing on each target, for a representation and for a classifier."""

from collections.abc import Iterator
from itertools import combinations, pairwise
from time import perf_counter
from typing import NamedTuple, cast

import numpy as np
from sklearn.base import BaseEstimator, clone

from fastsda._classifier import Unlabeled
from fastsda._input.documents import count_documents, join_documents, take_documents
from fastsda._input.labels import encode_labels
from fastsda._input.matrix import canonical
from fastsda._linear import LinearClassifier, assign_folds, duplicate_groups
from fastsda._model import predicted_classes
from fastsda._utils.fitting import fit_transform
from fastsda._utils.types import Block, Documents
from fastsda.datasets import Domain
from fastsda.evaluation._inputs import fit_takes, searched, seen_pieces


class PairResult(NamedTuple):
    """One test of one fit. After the two positions come the arrays of `TransferMatrix`, in order."""

    source: int
    target: int
    error: float
    validation_error: float
    representation_seconds: float
    classifier_seconds: float


def representation_results(
    domains: list[Domain],
    representation: BaseEstimator | None,
    svm: LinearClassifier,
    *,
    shared: bool,
    fit_on_test: bool,
    seed: int,
) -> Iterator[PairResult]:
    """The papers' protocol: learn features without labels, then train the SVM on each domain."""
    everyone = range(len(domains))
    for group in [everyone] if shared or representation is None else combinations(everyone, 2):
        began = perf_counter()
        features = _features([domains[k] for k in group], representation, fit_on_test)
        representation_seconds = perf_counter() - began
        for source, (train, _) in zip(group, features, strict=True):
            began = perf_counter()
            classes, labels, folds = _labels_and_folds(domains[source], seed)
            fitted, held_out = clone(svm).fit([train], labels, np.ones(len(labels)), folds)
            seconds = perf_counter() - began
            for target, (_, test) in zip(group, features, strict=True):
                error = np.mean(classes[predicted_classes(fitted.scores([test]))] != domains[target].y_test)
                yield PairResult(
                    source, target, error, 1 - held_out.accuracy, representation_seconds, seconds
                )


def classifier_results(
    domains: list[Domain], classifier: BaseEstimator, *, shared: bool, fit_on_test: bool, seed: int
) -> Iterator[PairResult]:
    """A classifier that adapts is fitted for each pair, and any other once for each source."""

    def unlabeled(source: int, target: int) -> dict[str, Documents | Unlabeled]:
        """Between them, these arguments hold the rows that a representation would see, less the labelled."""
        spare = seen_pieces([domains[source]], fit_on_test)[1:]
        others = [d for k, d in enumerate(domains) if shared and k not in (source, target)]
        pieces = {
            "X_target": spare if source == target else seen_pieces([domains[target]], fit_on_test),
            "X_unlabeled": ([] if source == target else spare) + seen_pieces(others, fit_on_test),
        }
        given = {name: join_documents(X) for name, X in pieces.items() if X and fit_takes(classifier, name)}
        is_search = searched(classifier) is not classifier  # which would cut up what is as long as X
        return {name: Unlabeled(X) if is_search else X for name, X in given.items()}

    adapts = fit_takes(classifier, "X_target") or fit_takes(classifier, "X_unlabeled")
    for source, domain in enumerate(domains):
        classes, labels, folds = _labels_and_folds(domain, seed)
        X = domain.X_train
        y = classes[labels]
        validation_error = _validation_error(classifier, X, y, folds, unlabeled(source, source))
        for target, tested in enumerate(domains):
            if adapts or target == 0:
                model = clone(classifier)
                arguments = unlabeled(source, target)
                began = perf_counter()
                model.fit(X, y, **arguments)
                seconds = perf_counter() - began
            error = np.mean(np.asarray(model.predict(tested.X_test)) != tested.y_test)
            yield PairResult(source, target, error, validation_error, 0.0, seconds)


def _labels_and_folds(domain: Domain, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    classes, labels = encode_labels(domain.y_train, count_documents(domain.X_train))
    return classes, labels, assign_folds(labels, duplicate_groups(domain.X_train), seed)


def _validation_error(
    classifier: BaseEstimator,
    X: Documents,
    y: np.ndarray,
    folds: np.ndarray,
    unlabeled: dict[str, Documents | Unlabeled],
) -> float:
    n_right = 0
    for fold in np.unique(folds):
        train = np.flatnonzero(folds != fold)
        test = np.flatnonzero(folds == fold)
        if len(np.unique(y[train])) < 2:  # nothing to learn: the one class left is the only answer
            n_right += np.isin(y[test], y[train]).sum()
            continue
        model = clone(classifier)
        model.fit(take_documents(X, train), y[train], **unlabeled)
        n_right += np.sum(np.asarray(model.predict(take_documents(X, test))) == y[test])
    return 1 - n_right / len(y)


def _features(
    domains: list[Domain], representation: BaseEstimator | None, fit_on_test: bool
) -> list[tuple[Block, Block]]:
    """Each domain's training and test rows in the representation."""
    pieces = [X for domain in domains for X in (domain.X_train, domain.X_test)]
    if representation is None:
        blocks = [canonical(cast(Block, X)) for X in pieces]
    else:
        seen = seen_pieces(domains, fit_on_test)
        fresh = clone(representation)
        if fit_on_test and len(seen) == len(pieces):
            features = fit_transform(fresh, join_documents(seen))
        else:
            features = fresh.fit(join_documents(seen), None).transform(join_documents(pieces))
        features = canonical(features)
        blocks = [
            features[start:stop] for start, stop in pairwise(np.cumsum([0, *map(count_documents, pieces)]))
        ]
    return list(zip(blocks[::2], blocks[1::2], strict=True))
