"""What checked rows of the target do to a model: they move its weights, and fit its curve.

The move is one Newton step of a logistic regression that starts from the model. That is a ridge regression,
so what it would make of each row without that row has a closed form. The curve is fitted to those scores,
which keeps its intervals honest.
"""

from collections.abc import Callable, Iterator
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
from fastsda._model import (
    Checked,
    CheckedLabels,
    Model,
    MultilabelModel,
    Sample,
    Scored,
    as_scores,
    by_class,
    logit,
    selecting,
    sigmoid,
    softmax,
    widening,
)
from fastsda._shares import best_thresholds, fit_posterior, likeliest_curve

_MOST_ROWS = 3000  # the work grows as their cube

#: The step's values of C. The first suits most targets, and each later one must gain some nats.
_CS, _EVIDENCE = (10, 2, 0.4), 3

#: For several labels: the curvature that they all share, and how many rows a source's threshold counts as.
_LABEL_CURVATURE, _SOURCE_ROWS = 0.1, 30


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


def checked_labels_model(
    model: MultilabelModel,
    documents: Any,
    scored: Scored,
    classes: np.ndarray,
    truth: np.ndarray,
    defer: float,
    n_threads: int | None,
) -> Model:
    """As `checked_model`, for several labels a text. `truth` has a column for each."""
    selection = selecting(model.classes, classes)
    is_new = ~selection.any(axis=0)
    logits, scores, scorer = model.logits(scored.scores) @ selection, scored.scores, None
    rows = np.random.default_rng(0).permutation(np.flatnonzero(scored.known))[:_MOST_ROWS]
    if model.steps.features is not None and not defer and len(rows):
        offsets = np.array([np.diff(likeliest_curve(*each)[1:]) for each in _questions(logits, truth)])[:, 0]
        chances, ridge = (
            sigmoid(logits[rows] + offsets),
            _ridge(model, take_documents(documents, rows), n_threads),
        )
        steps = [ridge(C * (truth[rows] - chances), C * _LABEL_CURVATURE) for C in _CS]
        moved = (logits[rows] + offsets + unseen for _, unseen in steps)
        fits = [np.sum(truth[rows] * each - np.logaddexp(0, each)) for each in moved]
        change, unseen = steps[np.argmax(fits - _EVIDENCE * np.arange(len(steps)))]
        scorer = model.scorer.moved(
            selection, change / (model.sharpness @ selection + is_new)[:, None], classes
        )
        scores = scorer.score(model.steps, documents, n_threads).scores
        logits[rows] += unseen
    marks, answers = model.marks(scores), np.array([False, True])
    each = [
        Checked(answers, fit_posterior(*question), defer, None, Sample(*question, marks))
        for question in _questions(logits, truth)
    ]
    unmoved = replace(model, checked=CheckedLabels(classes, each, np.full(len(classes), 0.5), defer, scorer))
    # A label's threshold leaves the score at which the source put it as far as it has checked rows.
    old = unmoved.checked_margins(logit(model.thresholds) @ selection)
    new = logit(best_thresholds(unmoved.checked_margins(logits)))
    trust = np.where(is_new, 1, truth.sum(axis=0) / (truth.sum(axis=0) + _SOURCE_ROWS))
    thresholds = sigmoid(trust * new + (1 - trust) * old)
    return replace(model, checked=CheckedLabels(classes, each, thresholds, defer, scorer))


def _questions(logits: np.ndarray, truth: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    return ((by_class(logits[:, [k]]), truth[:, k].astype(np.intp)) for k in range(truth.shape[1]))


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
