"""From a trained head to what scores documents: projections are folded in, and every class gets a score."""

from dataclasses import replace

import numpy as np

from fastsda._classifier.features import folded
from fastsda._classifier.fit.source import Source
from fastsda._classifier.fit.training import Trained
from fastsda._classifier.own_head import UsersHead
from fastsda._classifier.scoring import PipelineScorer
from fastsda._classifier.steps import Steps
from fastsda._model import Deferral, Scorer, TermTable

#: A larger table drops the weights that move no score, which a file then leaves out.
_MAX_WEIGHTS = 2**22
_MIN_WEIGHT = 0.01


def final_scorer(
    trained: Trained, steps: Steps, source: Source, prior: np.ndarray, *, is_bag: bool
) -> Scorer:
    head, features = trained.head, steps.features
    offsets = trained.offsets / trained.inverse_temperature
    empty_scores = trained.link.scores_of(prior) / trained.inverse_temperature
    can_be_empty = is_bag and (steps.vectorizer is not None or features is not None)
    if isinstance(head, UsersHead):
        is_moved = offsets.any() or trained.self_trained or trained.deferral is not None
        head = replace(head, decides=head.decides and not is_moved)
        return PipelineScorer(steps, head, offsets, empty_scores if can_be_empty else None)

    weights = folded(head.weights.astype(np.float64, copy=False), trained.projections)
    weights[:, -1] += offsets
    weights = _with_stray_classes(weights, source, trained.inverse_temperature)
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


def final_prior(trained: Trained, source: Source, is_trained: np.ndarray) -> np.ndarray:
    """The shares that the probabilities assume. A class that was not trained on keeps the source's."""
    if source.prior is not None:
        return source.prior
    shares = source.shares.copy()
    if trained.prior is not None:
        shares[is_trained] = trained.prior.shares * shares[is_trained].sum()
    return shares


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
