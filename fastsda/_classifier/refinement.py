"""Letting hundreds of checked rows improve the weights, and not only the threshold.

The change is one Newton step of a logistic regression that starts from the calibrated model. That is a ridge
regression, so what it would make of each row without that row has a closed form. The calibration is fitted to
those scores, which keeps its intervals honest.
"""

from copy import copy
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import inv
from scipy.special import log_softmax, softmax

from fastsda._backends.cpu import CpuBackend
from fastsda._classifier.calibration import by_class
from fastsda._classifier.posterior import Posterior
from fastsda._classifier.scoring import Scored, Steps
from fastsda._input.documents import take_documents
from fastsda._linear import FeatureSpace, LinearClassifier

_FEWEST_ROWS = 200
_MOST_ROWS = 3000  # the work grows as their cube
_C = 10
_LENGTHS = (0, 0.5, 1)  # of the step
_LEAST_CURVATURE = 0.05
_LEAST_SLOPE = 0.2  # a calibration that all but ignores the scores would ignore the change too


class Refinement(NamedTuple):
    classifier: LinearClassifier

    #: Each checked row's score by weights that have not learned from it.
    scores: np.ndarray


def refine(
    steps: Steps, documents: Any, scored: Scored, labels: np.ndarray, posterior: Posterior
) -> Refinement | None:
    """None if the checked rows would not be predicted better. `posterior` is fitted to `scored`."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(scored.known))[:_MOST_ROWS]
    if len(rows) < _FEWEST_ROWS or posterior.curve[0] < _LEAST_SLOPE:
        return None
    logits = posterior.logits(steps.calibration.logits(scored.scores[rows]))
    probabilities, truth = softmax(logits, axis=1), np.eye(logits.shape[1])[labels[rows]]
    curvature = np.maximum((1 - np.square(probabilities).sum(axis=1)) / 2, _LEAST_CURVATURE)
    targets = (truth - probabilities)[:, -scored.scores.shape[1] :] / curvature[:, None]

    backend = CpuBackend(steps.head.estimator.n_threads)
    with backend.active():
        features = FeatureSpace(backend, steps.parts(take_documents(documents, rows)))
        inverse = inv(features.gram() + np.diag(1 / (_C * curvature)))
        duals = inverse @ targets
        change = features.pull(duals.T)
    unseen = targets - duals / inverse.diagonal()[:, None]
    length = max(
        _LENGTHS, key=lambda each: np.sum(truth * log_softmax(logits + each * by_class(unseen), axis=1))
    )
    if length == 0:
        return None

    per_logit, model = length / (posterior.curve[0] * steps.calibration.sharpness), copy(steps.head.estimator)
    model.coef_ = (model.coef_ + per_logit * change[:, :-1]).astype(model.coef_.dtype)
    model.intercept_ = model.intercept_ + per_logit * change[:, -1]
    scores = steps.with_classifier(model).score(documents, None).scores
    scores[rows] = scored.scores[rows] + per_logit * unseen
    return Refinement(model, scores)
