"""The two parts of the demo: the classifier in miniature, and mSDA on the Amazon benchmark."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import permutations
from time import perf_counter
from typing import NamedTuple

import numpy as np

from fastsda import datasets
from fastsda._backends import get_backend
from fastsda._classifier import TransferClassifier
from fastsda._msda import MSDA
from fastsda._workflow.examples import Example, explained
from fastsda.datasets import Domain
from fastsda.evaluation import transfer_matrix
from fastsda.metrics import transfer_ratio

_SENTIMENTS = np.array(["negative", "positive"])
_SHOWN_OF_A_CLASS = 2
_SHOWN_CHARS = 200


@dataclass(frozen=True)
class Miniature:
    """A fit on book reviews for kitchen reviews. `accuracy` is on `n_test` more, which it never saw."""

    n_source: int
    n_target: int
    seconds: float
    n_test: int
    accuracy: float
    examples: list[Example]


class Pair(NamedTuple):
    """A measure on the raw features, and with mSDA."""

    raw: float
    msda: float


@dataclass(frozen=True)
class Comparison:
    accuracies: dict[tuple[str, str], Pair]
    mean: Pair
    transfer_ratio: Pair
    svm_seconds: Pair
    msda_seconds: float


def check_machine(*, device: str, n_threads: int | None) -> None:
    """A mistake here should not wait for a download."""
    get_backend(device, n_threads)


def reviews(is_real: bool) -> dict[str, Domain]:
    """Books, then kitchenware. Raises OSError if real ones are neither in the data home nor to be had."""
    if is_real:
        return datasets.fetch_mtl16(domains=["books", "kitchen_housewares"], drop_leaked=True)
    return datasets.make_reviews(domains=["books", "kitchen"], random_state=0)


def benchmark(is_real: bool) -> dict[str, Domain]:
    """Raises OSError as `reviews` does."""
    if is_real:
        return datasets.fetch_amazon4(binary=True)
    return datasets.make_reviews(n_test=1000, n_unlabeled=0, random_state=0)


def miniature(domains: Mapping[str, Domain], *, device: str, n_threads: int | None) -> Miniature:
    books, kitchen = domains.values()
    target = [*(kitchen.X_unlabeled or []), *kitchen.X_train]  # raw ones first: mtl16's others are tokenised

    began, model = perf_counter(), TransferClassifier(device=device, n_threads=n_threads, random_state=0)
    model.fit(books.X_train, _SENTIMENTS[books.y_train], X_target=target)
    seconds = perf_counter() - began

    # The first short ones to get each label, however sure the model is of them.
    texts = np.array(sorted(target, key=lambda text: len(text) > _SHOWN_CHARS), dtype=object)
    labels = model.predict(texts)
    shown = [text for label in _SENTIMENTS for text in texts[labels == label][:_SHOWN_OF_A_CLASS]]
    return Miniature(
        n_source=len(books.y_train),
        n_target=len(target),
        seconds=seconds,
        n_test=len(kitchen.y_test),
        accuracy=model.score(kitchen.X_test, _SENTIMENTS[kitchen.y_test]),
        examples=explained(model, shown),
    )


def compare(
    domains: Mapping[str, Domain], *, is_real: bool, device: str, n_threads: int | None, verbose: bool
) -> Comparison:
    """A linear SVM on every pair of domains, with and without 3 mSDA layers."""
    msda = MSDA(
        noise=0.7 if is_real else 0.5,  # fixed, since a search would repeat the fit for each value
        n_layers=3,
        output_layers=[0, 1, 2, 3],
        device=device,
        n_threads=n_threads,
        verbose=verbose,
    )
    both = raw, adapted = [
        transfer_matrix(domains, features, n_threads=n_threads) for features in (None, msda)
    ]
    return Comparison(
        accuracies={
            (source, target): Pair(*(1 - result.errors[s, t] for result in both))
            for (s, source), (t, target) in permutations(enumerate(domains), 2)
        },
        mean=Pair(*(1 - result.mean_transfer_error for result in both)),
        transfer_ratio=Pair(*(transfer_ratio(result.errors, raw.errors) for result in both)),
        svm_seconds=Pair(*(result.classifier_seconds.diagonal().sum() for result in both)),
        msda_seconds=adapted.representation_seconds[0, 0],
    )
