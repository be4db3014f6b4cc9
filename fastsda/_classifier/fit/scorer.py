"""From a trained head to what scores documents: the views are folded in, and every class gets a score."""

from dataclasses import replace

import numpy as np

from fastsda._classifier.features import folded
from fastsda._classifier.fit.adaptation import Trained
from fastsda._classifier.fit.source import Source
from fastsda._classifier.own_head import UsersHead
from fastsda._classifier.scoring import PipelineScorer
from fastsda._classifier.steps import Steps
from fastsda._model import Deferral, Link, Scorer, TermTable

#: A larger table drops the weights that move no score, which a file then leaves out.
_MAX_WEIGHTS, _MIN_WEIGHT = 2**22, 0.01


def final_scorer(trained: Trained, steps: Steps, source: Source, link: Link, *, is_bag: bool) -> Scorer:
    head, features = trained.head, steps.features
    empty_scores = link.scores_of(source.assumed_shares(trained.estimated_prior)) / trained.sharpness
    can_be_empty = is_bag and (steps.vectorizer is not None or features is not None)
    if isinstance(head, UsersHead):
        is_shifted = source.prior is not None or trained.estimated_prior is not None
        is_moved = is_shifted or trained.self_trained or trained.deferral is not None
        head = replace(head, decides=not (is_moved or link.is_multilabel))
        return PipelineScorer(steps, head, trained.offsets, empty_scores if can_be_empty else None)

    weights = folded(head.weights.astype(np.float64, copy=False), trained.views)
    weights[:, -1] += trained.offsets
    weights = _with_stray_classes(weights, source, trained.sharpness)
    if (
        features is None
        or features.term_weights is None
        or features.code_mean is not None
        or steps.terms is None
        or steps.is_word is None
    ):
        head = head.with_weights(weights)
        head.classes_ = source.classes
        return PipelineScorer(steps, head, np.zeros(len(weights)), empty_scores if can_be_empty else None)
    if weights.size > _MAX_WEIGHTS:
        weights[:, :-1][np.abs(weights[:, :-1]) < _MIN_WEIGHT] = 0
    by_term = (weights[:, :-1] * features.term_weights).T.astype(np.float32)
    return TermTable(
        steps.terms,
        by_term,
        features.term_weights,
        steps.is_word,
        features.padding,
        weights[:, -1],
        empty_scores,
    )


def final_deferral(deferral: Deferral | None, source: Source) -> Deferral | None:
    if deferral is None:
        return None
    weights = _with_stray_classes(np.column_stack([deferral.coef, deferral.intercept]), source, 1)
    return replace(deferral, coef=weights[:, :-1], intercept=weights[:, -1])


def _with_stray_classes(weights: np.ndarray, source: Source, inverse_temperature: float) -> np.ndarray:
    """A class that was left out scores below the others' mean. It never wins, and stays under its share."""
    if source.is_learned.all():
        return weights
    learned = np.vstack([-weights / 2, weights / 2]) if len(weights) == 1 else weights
    weights = np.tile(learned.mean(axis=0), (len(source.classes), 1))
    weights[:, -1] += np.log(np.maximum(source.counts / source.counts.sum(), 1e-6)) / inverse_temperature
    weights[source.is_learned] = learned
    return weights
