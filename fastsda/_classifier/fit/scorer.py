"""From a trained head to what scores documents: the views are folded in, and every class gets a score."""

from dataclasses import replace

import numpy as np

from fastsda._classifier.features import folded
from fastsda._classifier.fit.adaptation import Trained
from fastsda._classifier.fit.source import Source
from fastsda._classifier.own_head import UsersHead
from fastsda._classifier.scoring import HeadScorer
from fastsda._classifier.steps import Steps
from fastsda._model import Scorer, TermTable, logit
from fastsda._pretrained import Deferral, Reader
from fastsda._shares import scores_of_shares

#: A larger table drops the weights that move no score, which a file then leaves out.
_MOST_WEIGHTS, _LEAST_WEIGHT = 2**22, 0.01


def final_scorer(
    trained: Trained, steps: Steps, source: Source, *, is_bag: bool
) -> tuple[Scorer, Deferral | None]:
    head, deferral, features = trained.head, trained.deferral, steps.features
    shares = source.assumed_shares(trained.estimated_prior)
    empty_scores = (logit if source.form else scores_of_shares)(shares) / trained.sharpness
    can_be_empty = is_bag and (steps.vectorizer is not None or features is not None)
    if isinstance(head, UsersHead):
        is_shifted = source.prior is not None or trained.estimated_prior is not None
        head = replace(head, decides=not (is_shifted or trained.self_trained) and deferral is None)
        return HeadScorer(head, trained.offsets, empty_scores if can_be_empty else None), deferral

    weights = folded(head.weights.astype(np.float64, copy=False), trained.views)
    weights[:, -1] += trained.offsets
    weights = _with_stray_classes(weights, source, trained.sharpness)
    if deferral is not None:
        reader = _with_stray_classes(
            np.column_stack([deferral.reader.coef, deferral.reader.intercept]), source, 1
        )
        deferral = replace(deferral, reader=Reader(reader[:, :-1], reader[:, -1]))
    if (
        features is None
        or features.term_weights is None
        or features.code_mean is not None
        or steps.is_word is None
    ):
        head = head.with_weights(weights)
        head.classes_ = source.classes
        return HeadScorer(head, np.zeros(len(weights)), empty_scores if can_be_empty else None), deferral
    if weights.size > _MOST_WEIGHTS:
        weights[:, :-1][np.abs(weights[:, :-1]) < _LEAST_WEIGHT] = 0
    by_term = (weights[:, :-1] * features.term_weights).T.astype(np.float32)
    table = TermTable(
        by_term, features.term_weights, steps.is_word, features.padding, weights[:, -1], empty_scores
    )
    return table, deferral


def _with_stray_classes(weights: np.ndarray, source: Source, sharpness: float) -> np.ndarray:
    """A class that was left out scores below the others' mean. It never wins, and stays under its share."""
    if source.is_learned.all():
        return weights
    learned = np.vstack([-weights / 2, weights / 2]) if len(weights) == 1 else weights
    weights = np.tile(learned.mean(axis=0), (len(source.classes), 1))
    weights[:, -1] += np.log(np.maximum(source.counts / source.counts.sum(), 1e-6)) / sharpness
    weights[source.is_learned] = learned
    return weights
