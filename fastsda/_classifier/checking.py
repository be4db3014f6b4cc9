"""What checked rows of the target do to a model: they move its weights, and fit its curve.

The move is one Newton step of a logistic regression that starts from the model. That is a ridge regression,
so what it would make of each row without that row has a closed form. The curve is fitted to those scores,
which keeps its intervals honest.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import inv
from scipy.special import log_softmax

from fastsda._backends.cpu import CpuBackend
from fastsda._classifier.features import beside, folded
from fastsda._classifier.steps import plain_settings, vectorise
from fastsda._input.documents import take_documents
from fastsda._input.matrix import as_sparse
from fastsda._linear import FeatureSpace
from fastsda._model import Checked, Model, Sample, Scored, as_scores, by_class, softmax, widening
from fastsda._shares import fit_posterior, likeliest_curve

_MOST_ROWS = 3000  # the work grows as their cube

#: The step's values of C. The first suits most targets, and each later one must gain some nats.
_CS, _EVIDENCE = (10, 2, 0.4), 3


def checked_model(
    model: Model,
    documents: Any,
    scored: Scored,
    classes: np.ndarray,
    labels: np.ndarray,
    defer: float,
    n_threads: int | None,
) -> Model:
    """`model` is as `fit` built it, and `scored` is what it makes of the documents, with this `defer`."""
    widen = widening(model.classes, classes)
    logits, marks, scorer = model.logits(scored.scores) @ widen, scored.scores[:, 0], None
    rows = np.random.default_rng(0).permutation(np.flatnonzero(scored.known))[:_MOST_ROWS]
    # The margins by which a model defers must keep their meaning.
    if model.steps.features is not None and not defer and len(rows):
        curve = likeliest_curve(logits, labels)
        before, truth = curve[0] * logits[rows], np.eye(len(classes))[labels[rows]]
        change, unseen = _step(model, take_documents(documents, rows), before + curve[1:], truth, n_threads)
        mixing = curve[0] * as_scores(by_class(np.eye(scored.scores.shape[1])) @ widen)
        scorer = model.scorer.moved(mixing, change, classes)
        scores = scorer.score(model.steps, documents, n_threads).scores
        logits, marks = model.sharpness * by_class(scores), scores[:, 0]
        logits[rows] = before + unseen
    sample = Sample(logits, labels, marks.astype(np.float64))
    return replace(model, checked=Checked(classes, fit_posterior(logits, labels), defer, scorer, sample))


def _step(
    model: Model, documents: Any, logits: np.ndarray, truth: np.ndarray, n_threads: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """The change of the weights, and that of each row's logits had it been left out."""
    chances, ridge = softmax(logits), _ridge(model, documents, n_threads)
    residuals, curvature = as_scores(truth - chances), np.mean(1 - np.square(chances).sum(axis=1))
    steps = [ridge(C * residuals, C * curvature) for C in _CS]
    fits = [np.sum(truth * log_softmax(logits + by_class(unseen), axis=1)) for _, unseen in steps]
    change, unseen = steps[np.argmax(fits - _EVIDENCE * np.arange(len(steps)))]
    return change / model.sharpness, by_class(unseen)


def _ridge(
    model: Model, documents: Any, n_threads: int | None
) -> Callable[[np.ndarray, float], tuple[np.ndarray, np.ndarray]]:
    """From targets and a cost to the weights X' (cost X X' + I)^-1 targets, and to leave-one-out scores."""
    steps, backend = model.steps, CpuBackend(n_threads)
    views = [steps.features.view] if steps.features is not None and steps.features.view is not None else []
    with plain_settings(documents):
        parts = steps.parts(vectorise(steps.vectorizer, documents))
    with backend.active():
        space = FeatureSpace(backend, beside(parts, [view.code(as_sparse(parts[0])) for view in views]))
        gram = space.gram() - 1  # without the intercept, which is the curve's to set

    def solve(targets: np.ndarray, cost: float) -> tuple[np.ndarray, np.ndarray]:
        with backend.active():
            inverse = inv(cost * gram + np.eye(len(gram)))
            duals = inverse @ targets
            weights = space.pull(duals.T)
        weights[:, -1] = 0
        leverages = np.einsum("ij,ij->i", gram, inverse) / inverse.diagonal()
        return folded(weights, views), gram @ duals - leverages[:, None] * duals

    return solve
