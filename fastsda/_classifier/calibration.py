"""What checked rows of the target do to a model: they move its weights, and fit its curves.

The move is one Newton step of a logistic regression that starts from the model. That is a ridge regression,
so what it would make of each row without that row has a closed form. The curves are fitted to those logits,
which keeps their intervals honest.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import inv

from fastsda._backends.cpu import CpuBackend
from fastsda._classifier.features import beside, folded
from fastsda._classifier.steps import Steps, plain_settings, vectorise
from fastsda._input.documents import take_documents
from fastsda._input.matrix import as_sparse
from fastsda._linear import FeatureSpace
from fastsda._model import (
    SEEN_BY_FIT,
    Calibration,
    Link,
    Model,
    Scored,
    Sigmoid,
    best_thresholds,
    logit,
    sigmoid,
    were_seen_by_fit,
)
from fastsda._model.calibration import marks_of
from fastsda._shares import fit_posterior, likeliest_curve

_MAX_ROWS = 3000  # the work grows as their cube

#: The step's values of C. The first suits most targets, and each later one must gain some nats.
_CS, _EVIDENCE = (10, 2, 0.4), 3

#: How many checked rows with a label count as much as the threshold that the source gave it.
_SOURCE_ROWS = 30


def calibrate(
    model: Model,
    steps: Steps,
    documents: Any,
    scored: Scored,
    classes: np.ndarray,
    labels: np.ndarray,
    defer: float,
    files: tuple[str, ...],
) -> Model:
    """`model` is as `fit` built it, and `scored` is what it makes of the documents, with this `defer`.

    `classes` holds the model's, and any that only these rows have. `labels` has a column for each.
    """
    link = model.link
    calibrated = replace(model, classes=classes, uncalibrated=model)
    scores = scored.scores
    logits = calibrated.logits(scores)

    rows = np.random.default_rng(0).permutation(np.flatnonzero(scored.known))[:_MAX_ROWS]
    # The certainties by which a model defers must keep their meaning.
    if steps.features is not None and not defer and len(rows):
        curves = np.array([likeliest_curve(*question) for question in _questions(link, logits, labels)])
        slope, offsets = link.shared_scaling(curves)
        before = slope * logits[rows]
        ridge = _ridge(steps, take_documents(documents, rows), model.n_threads)
        change, left_out = _newton_step(link, ridge, before + offsets, labels[rows])
        calibrated = _moved(calibrated, model, slope, change, scores.shape[1])
        scores = calibrated.score(documents).scores
        logits = calibrated.logits(scores)
        logits[rows] = before + link.by_class(left_out)

    posteriors = [fit_posterior(*question) for question in _questions(link, logits, labels)]
    mark_weights = np.sqrt(1 + np.arange(scores.shape[1]))  # unequal, or opposite labels would cancel
    marks = marks_of(scores, mark_weights)
    calibration = Calibration(posteriors, defer, logits, labels, marks, mark_weights, files)
    if isinstance(link, Sigmoid):
        link = replace(link, thresholds=_thresholds(link, link.widening(model.classes, classes), calibration))
    prior = np.array(link.join([posterior.prior.tolist() for posterior in posteriors]))
    info = model.info
    if were_seen_by_fit(documents, info.source_checksums):
        info = replace(info, diagnostics=(*info.diagnostics, SEEN_BY_FIT))
    return replace(calibrated, link=link, prior=prior, calibration=calibration, info=info)


def _questions(link: Link, logits: np.ndarray, labels: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each, the logits of its answers, and the position of the right one."""
    answers = (each.argmax(axis=1) for each in link.split_shares(labels))
    return zip(link.split_logits(logits), answers, strict=True)


def _newton_step(
    link: Link,
    ridge: Callable[[np.ndarray, float], tuple[np.ndarray, np.ndarray]],
    logits: np.ndarray,
    labels: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The change of the weights, in logits, and that of each row had it been left out."""
    probabilities = link.probabilities(logits)
    residuals = link.as_scores(labels - probabilities)
    candidates = [ridge(C * residuals, C * link.curvature(probabilities)) for C in _CS]
    losses = [link.loss(logits + link.by_class(left_out), labels).sum() for _, left_out in candidates]
    return candidates[np.argmin(losses + _EVIDENCE * np.arange(len(candidates)))]


def _moved(calibrated: Model, fitted: Model, slope: float, change: np.ndarray, n_scores: int) -> Model:
    """With a scorer for all the classes: the fitted logits times `slope`, plus the `change`."""
    link = fitted.link
    widening = link.widening(fitted.classes, calibrated.classes)
    inverse_temperature = fitted.inverse_temperature
    if isinstance(inverse_temperature, np.ndarray):  # one for each class, and a new class's is one
        inverse_temperature = np.where(widening.any(axis=0), inverse_temperature @ widening, 1)
    mixing = slope * link.as_scores(link.by_class(np.eye(n_scores)) @ widening)
    scorer = fitted.scorer.moved(mixing, (change.T / inverse_temperature).T, calibrated.classes)
    return replace(calibrated, scorer=scorer, inverse_temperature=inverse_temperature)


def _thresholds(link: Sigmoid, widening: np.ndarray, calibration: Calibration) -> np.ndarray:
    """A label's threshold leaves the score at which the source put it, as far as it has checked rows."""
    old = link.scaled(logit(np.asarray(link.thresholds)) @ widening, calibration.curves)
    new = logit(best_thresholds(link.scaled(calibration.logits, calibration.curves)))
    counts = calibration.labels.sum(axis=0)
    trust = np.where(widening.any(axis=0), counts / (counts + _SOURCE_ROWS), 1)
    return sigmoid(trust * new + (1 - trust) * old)


def _ridge(
    steps: Steps, documents: Any, n_threads: int | None
) -> Callable[[np.ndarray, float], tuple[np.ndarray, np.ndarray]]:
    """From targets and a cost to the weights X' (cost X X' + I)^-1 targets, and to leave-one-out scores."""
    backend = CpuBackend(n_threads)
    projections = (
        [steps.features.projection]
        if steps.features is not None and steps.features.projection is not None
        else []
    )
    with plain_settings(documents):
        parts = steps.parts(vectorise(steps.vectorizer, documents))
    with backend.active():
        space = FeatureSpace(
            backend, beside(parts, [projection.code(as_sparse(parts[0])) for projection in projections])
        )
        gram = space.gram() - 1  # without the intercept, which is the curve's to set

    def solve(targets: np.ndarray, cost: float) -> tuple[np.ndarray, np.ndarray]:
        with backend.active():
            inverse = inv(cost * gram + np.eye(len(gram)))
            duals = inverse @ targets
            weights = space.pull(duals.T)
        weights[:, -1] = 0
        leverages = np.einsum("ij,ij->i", gram, inverse) / inverse.diagonal()
        return folded(weights, projections), gram @ duals - leverages[:, None] * duals

    return solve
