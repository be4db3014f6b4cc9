"""Fitting a classifier on files."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from sklearn.preprocessing import normalize

from fastsda._classifier import TransferClassifier
from fastsda._files import Documents, Label, label_key
from fastsda._input.documents import count_documents, take_documents
from fastsda._model import Diagnostic
from fastsda._workflow.corpus import Corpus
from fastsda._workflow.doubts import caught
from fastsda._workflow.inputs import Texts
from fastsda._workflow.reservoir import Reservoir
from fastsda.metrics import proxy_a_distance

_FEWEST_DISTANCE_ROWS, _DISTANCE_ROWS = 20, 1000
_ROUNDING_OF_SHARES = 0.02


@dataclass(frozen=True)
class Adaptation:
    """`distance` is the proxy A-distance between the domains, or None if either has too few rows."""

    model: TransferClassifier
    is_multilabel: bool
    n_texts: int
    distance: float | None
    warnings: list[Diagnostic]


def adapt(
    corpus: Corpus,
    *,
    prior: Sequence[tuple[str, float]] | None,
    vectors: str | None,
    teacher: str | None,
    n_taught: int | None,
    defer: float | None,
    decision: str | None,
    seed: int,
    device: str,
    n_threads: int | None,
    verbose: bool,
) -> Adaptation:
    """Fit the default classifier, and calibrate it if there are checked rows."""
    model = TransferClassifier(
        target_prior=None if prior is None else _by_class(prior, list(corpus.counts)),
        vectors=vectors,
        teacher=teacher,
        n_taught=n_taught or TransferClassifier().n_taught,
        defer=defer or 0.0,
        decision=cast(Any, decision or "likeliest"),
        device=device,
        n_threads=n_threads,
        random_state=seed,
        verbose=verbose,
    )
    target = _Stream(corpus.target, seed)
    others = {str(k): _Stream(texts, seed) for k, texts in enumerate(corpus.others)}
    with caught("warning") as warnings:
        model.fit(corpus.X, corpus.y, X_target=target, X_unlabeled=others or None)
        if corpus.checked is not None:
            model.calibrate(corpus.checked.X, corpus.checked.y)
    model.text_columns_ = tuple(corpus.target.file.text_columns)

    rows = np.random.default_rng(seed).permutation(len(corpus.y))[:_DISTANCE_ROWS]
    distance = _distance(model, take_documents(corpus.X, rows), target.sample, seed)
    model.set_params(verbose=False)  # or the teacher would draw a bar for each batch of a file
    return Adaptation(model, isinstance(corpus.y[0], frozenset), target.n_texts, distance, warnings)


class _Stream:
    """Batches for a fit. They are counted and sampled as they go by, which saves reading the file again."""

    sample: Documents

    def __init__(self, texts: Texts, seed: int) -> None:
        self._texts, self._seed, self.n_texts = texts, seed, 0

    def __iter__(self) -> Iterator[Documents]:
        file, reservoir = self._texts.file, Reservoir[Any](_DISTANCE_ROWS, self._seed)
        for batch in self._texts.batches():
            if len(batch.positions):
                reservoir.add(len(batch.positions), batch.document)
                yield batch.X
        if not reservoir.n_seen:
            raise ValueError(f"{file.name}: no row has any text. {file.choose(file.reading.text_option)}")
        self.n_texts, self.sample = reservoir.n_seen, file.stack(reservoir.items(), self._texts.n_features)


def _by_class(shares: Sequence[tuple[str, float]], classes: list[Label]) -> dict[Label, float]:
    class_of = {label_key(label): label for label in classes}
    if Counter(label_key(label) for label, _ in shares) != Counter(class_of.keys()):
        raise ValueError(
            f"--prior names {[label for label, _ in shares]}, and the classes are {classes}. "
            "Give it once for each class."
        )
    if abs((total := sum(share for _, share in shares)) - 1) > _ROUNDING_OF_SHARES:
        raise ValueError(f"The shares of --prior add up to {total:g}. Make them add up to 1.")
    return {class_of[label_key(label)]: share / total for label, share in shares}


def _distance(model: TransferClassifier, source: Documents, target: Documents, seed: int) -> float | None:
    samples = [source, target]
    if min(map(count_documents, samples)) < _FEWEST_DISTANCE_ROWS:
        return None
    if model.vectorizer_ is not None:
        # On unit rows the SVM converges many times sooner.
        samples = [normalize(model.vectorizer_.transform(sample)) for sample in samples]
    return proxy_a_distance(*samples, n_threads=model.n_threads, random_state=seed)
