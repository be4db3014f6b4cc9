"""The data sets, cut and split as each protocol needs them."""

from collections.abc import Callable
from typing import Any, TypeAlias, cast

import numpy as np
from sklearn.model_selection import train_test_split

from fastsda import datasets
from fastsda._experiments.scale import Scale
from fastsda._experiments.study import SEED
from fastsda._input.documents import join_documents
from fastsda._input.matrix import canonical
from fastsda._linear import duplicate_groups
from fastsda._text import papers_vectorizer
from fastsda._utils.types import Block, Documents
from fastsda.datasets import Domain

Domains: TypeAlias = dict[str, Domain]

_TEST_SHARE = 0.2


def chen_benchmark(scale: Scale, *, binary: bool = True) -> Domains:
    """2,000 reviews of each domain to train on, and all its others to test on."""
    rng = np.random.default_rng(SEED)
    domains = {}
    for name, d in datasets.fetch_amazon4(binary=binary).items():
        rows = np.sort(rng.permutation(len(d.y_test))[: scale.most_rows])
        domains[name] = Domain(d.X_train, d.y_train, d.X_test[rows], d.y_test[rows])
    return most_common_terms(domains, scale.n_features)


def glorot_benchmark(scale: Scale, split: int = 0) -> Domains:
    """1,600 to train on, 400 to test on, and the others unlabelled. The paper's split is not published."""
    domains = {}
    for name, d in chen_benchmark(scale).items():
        X_train, X_test, y_train, y_test = train_test_split(
            d.X_train, d.y_train, test_size=_TEST_SHARE, stratify=d.y_train, random_state=SEED + split
        )
        domains[name] = Domain(X_train, y_train, X_test, y_test, d.X_test)
    return domains


def validation_set(scale: Scale) -> dict[str, tuple[Block, np.ndarray]]:
    """Reviews of each domain on which to choose settings, as many as a split has to train on.

    One split's training reviews are another's test reviews, so these come from the part that the benchmark
    treats as unlabelled, less any that repeat a labelled review.
    """
    domains = chen_benchmark(scale)
    rng = np.random.default_rng(SEED)
    chosen = {}
    labelled = join_documents([d.X_train for d in domains.values()])
    for name, d in domains.items():
        groups = duplicate_groups(join_documents([d.X_test, labelled]))
        is_new = ~np.isin(groups[: len(d.y_test)], groups[len(d.y_test) :])
        rows = np.sort(rng.permutation(np.flatnonzero(is_new))[: round((1 - _TEST_SHARE) * len(d.y_train))])
        chosen[name] = cast(Block, d.X_test)[rows], d.y_test[rows]
    return chosen


def large_set(scale: Scale) -> Domains:
    """The domains of `amazon25` with the most labelled reviews, as the presence of unigrams and bigrams."""
    texts = datasets.fetch_amazon25(random_state=SEED)
    largest = sorted(texts, key=lambda name: -len(texts[name].y_train))[: scale.large_domains]
    domains = {}
    for name in sorted(largest):
        d = texts[name]
        domains[name] = Domain(
            d.X_train, d.y_train, d.X_test, d.y_test, (d.X_unlabeled or [])[: scale.most_rows] or None
        )
    vectorizer = papers_vectorizer(scale.n_features).fit(stacked(domains, with_test=False))
    return _each_matrix(domains, lambda X: canonical(vectorizer.transform(X)))


def whole_vocabulary(split: int = 0) -> Domains:
    return datasets.fetch_amazon4_terms(binary=True, random_state=SEED + split)


def most_common_terms(domains: Domains, n_terms: int) -> Domains:
    frequencies = np.asarray((stacked(domains) > 0).sum(axis=0)).ravel()
    columns = np.sort(np.argsort(-frequencies, kind="stable")[:n_terms])
    return _each_matrix(domains, lambda X: cast(Block, X)[:, columns])


def without_unused_terms(domains: Domains) -> Domains:
    columns = np.flatnonzero((stacked(domains) > 0).sum(axis=0))
    return _each_matrix(domains, lambda X: cast(Block, X)[:, columns])


def unlabelled(domains: Domains) -> Any:
    return join_documents([d.X_unlabeled for d in domains.values() if d.X_unlabeled is not None])


def stacked(domains: Domains, *, with_test: bool = True) -> Any:
    """All the rows that a representation may be fitted on."""
    parts = ((d.X_train, d.X_test if with_test else None, d.X_unlabeled) for d in domains.values())
    return join_documents([X for part in parts for X in part if X is not None])


def _each_matrix(domains: Domains, change: Callable[[Documents], Documents]) -> Domains:
    return {
        name: Domain(
            change(d.X_train),
            d.y_train,
            change(d.X_test),
            d.y_test,
            None if d.X_unlabeled is None else change(d.X_unlabeled),
        )
        for name, d in domains.items()
    }
