"""Many two-class problems on the same rows, solved together by truncated Newton steps.

Problem k minimises, over the weights w and with scores z = X w,

    w'w / 2 + sum_i positive[k, i] loss(z_i) + negative[k, i] loss(-z_i),

where X has a column of ones, so that the intercept is penalised as in liblinear. The two cost matrices
express labels, soft labels, C, class weights and folds alike. Solving the problems side by side turns
matrix-vector products, which wait on memory, into matrix products, which do not.
"""

import warnings
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning

from fastsda._linear.spaces import Space

#: The value, slope and curvature at each margin.
Loss: TypeAlias = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray, np.ndarray]]

_MAX_STEPS = 100
_MAX_INNER_STEPS = 250
_INNER_TOLERANCE = 0.1


def squared_hinge(margins: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    shortfall = np.maximum(1 - margins, 0)
    return shortfall**2, -2 * shortfall, 2.0 * (shortfall > 0)


def logistic(margins: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    miss = expit(-margins)
    return np.logaddexp(0, -margins), -miss, miss * (1 - miss)


def minimise(
    space: Space,
    loss: Loss,
    positive: np.ndarray,
    negative: np.ndarray,
    start: np.ndarray | None = None,
    tolerance: float = 1e-5,
) -> tuple[np.ndarray, np.ndarray]:
    """Each problem's solution, in the space's coordinates, and its scores of all the rows.

    A problem is done when a step gains less than `tolerance` of its objective.
    """
    solutions = np.zeros((len(positive), space.size)) if start is None else start.copy()
    all_scores = np.zeros(positive.shape) if start is None else space.scores(solutions)
    open_ = np.arange(len(positive))

    def data_terms(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        up, down, p, n = loss(scores), loss(-scores), positive[open_], negative[open_]
        return (p * up[0] + n * down[0]).sum(axis=1), p * up[1] - n * down[1], p * up[2] + n * down[2]

    for _ in range(_MAX_STEPS):
        w, scores = solutions[open_], all_scores[open_]
        value, slope, curvature = data_terms(scores)
        step, step_scores = _newton_step(space, w + space.pull(slope), curvature)
        penalty = space.inner(w, w, scores) / 2
        cross, square = space.inner(w, step, step_scores), space.inner(step, step, step_scores)
        predicted = -(cross + (slope * step_scores).sum(axis=1))

        length = np.ones(len(open_))
        for _ in range(30):  # halve the steps that gain too little
            new_value = data_terms(scores + length[:, None] * step_scores)[0]
            gain = value - new_value - length * cross - length**2 * square / 2
            too_long = gain < 0.01 * length * predicted - 1e-12 * value
            if not too_long.any():
                break
            length[too_long] /= 2
        solutions[open_] += length[:, None] * step
        all_scores[open_] += length[:, None] * step_scores
        open_ = open_[(predicted > 2 * tolerance * (value + penalty)) & ~too_long]
        if len(open_) == 0:
            break
    else:
        warnings.warn(
            "The linear solver did not converge. Lower C, or scale the features.", ConvergenceWarning, 2
        )
    return solutions, all_scores


def _newton_step(space: Space, gradient: np.ndarray, curvature: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Conjugate gradients on (I + X' curvature X) step = -gradient; returns the step and its scores."""
    residual = -gradient
    direction, direction_scores = residual.copy(), space.scores(residual)
    step, step_scores = np.zeros_like(direction), np.zeros_like(direction_scores)
    size = space.inner(residual, residual, direction_scores)
    goal = _INNER_TOLERANCE**2 * size
    # The arrays shrink to the problems still open, which `live` numbers.
    live, unfinished = np.arange(len(gradient)), size > 0
    for _ in range(_MAX_INNER_STEPS):
        if not unfinished.all():
            state = live, residual, direction, direction_scores, curvature, size, goal
            live, residual, direction, direction_scores, curvature, size, goal = (
                a[unfinished] for a in state
            )
        if len(live) == 0:
            break
        bent = direction + space.pull(curvature * direction_scores)
        length = (size / space.inner(bent, direction, direction_scores))[:, None]
        step[live] += length * direction
        step_scores[live] += length * direction_scores
        residual -= length * bent
        residual_scores = space.scores(residual)
        size, previous = space.inner(residual, residual, residual_scores), size
        direction = residual + (size / previous)[:, None] * direction
        direction_scores = residual_scores + (size / previous)[:, None] * direction_scores
        unfinished = size > goal
    return step, step_scores
