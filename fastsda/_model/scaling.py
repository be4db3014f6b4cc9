"""Fitting what turns held-out scores into logits, and logits into decisions."""

import numpy as np

from fastsda._model.logits import by_class, offsets_for_shares, sigmoid

# How far a label's curve may stray from the one that all share: its slope by this part, and its offset.
_SLOPE_DEVIATION = 0.25
_OFFSET_DEVIATION = 1.0

_N_NEWTON_STEPS = 12
_N_BINS = 256
_MIN_THRESHOLD = 0.02  # a label that is seldom right would otherwise be given to most texts


def temperature_scaling(
    scores: np.ndarray, labels: np.ndarray, weights: np.ndarray, *, with_offsets: bool
) -> tuple[float, np.ndarray]:
    """The inverse temperature, and the offsets of the logits, that make the labels likeliest."""
    from scipy.optimize import minimize_scalar
    from scipy.special import log_softmax

    size = float(np.abs(scores).mean()) or 1.0
    # As in Platt's method, a label is a little less than certain, so few rows cannot prove certainty.
    smoothing = 1 / (np.count_nonzero(weights) + 2)
    targets = labels * (1 - smoothing * labels.shape[1]) + smoothing
    shares = np.average(labels, axis=0, weights=weights)

    def offsets(logits: np.ndarray) -> np.ndarray:
        return offsets_for_shares(logits, shares, weights) if with_offsets else np.zeros(scores.shape[1])

    def loss(exponent: float) -> float:
        logits = np.exp(exponent) / size * scores
        return -weights @ (targets * log_softmax(by_class(logits + offsets(logits)), axis=1)).sum(axis=1)

    inverse_temperature = float(np.exp(minimize_scalar(loss, bounds=(-3, 5), method="bounded").x)) / size
    return inverse_temperature, offsets(inverse_temperature * scores)


def platt_scaling(
    scores: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A slope and an offset for each label. A rare label's stay near the others'."""
    scores, sizes, hits = _binned(scores, labels, weights / weights[weights > 0].mean())
    size = float(np.sqrt(np.sum(sizes * scores**2) / sizes.sum())) or 1.0
    pooled = (each.reshape(-1, 1) for each in (scores, sizes, hits))
    slope, offset = _newton(*pooled, centre=(1 / size, 0.0), deviations=(5 / size, 10.0))
    slope = max(float(slope[0]), 0.1 / size)
    deviations = _SLOPE_DEVIATION * slope, _OFFSET_DEVIATION
    slopes, offsets = _newton(scores, sizes, hits, centre=(slope, float(offset[0])), deviations=deviations)
    return np.maximum(slopes, slope / 10), offsets


def best_thresholds(logits: np.ndarray) -> np.ndarray:
    """The probabilities above which to give each label, for the best F1 that these rows lead us to expect.

    That is half of the F1 itself (Lipton et al. 2014). Unlike a search among the true labels, it does not
    hang on where a rare label's few rows fell. Scores that say little would get the best F1 from giving the
    label to every text, so it is never given where it is both unlikely and less likely than usual.
    """
    logits, sizes, _ = _binned(logits, None, np.ones(len(logits)))
    found = np.cumsum((sizes * sigmoid(logits))[::-1], axis=0)
    given = np.cumsum(sizes[::-1], axis=0)
    usual = np.clip(found[-1] / given[-1], _MIN_THRESHOLD, 0.5)
    return np.maximum((found / (given + found[-1] + 1e-9)).max(axis=0), usual)


def _binned(scores: np.ndarray, truth: np.ndarray | None, weights: np.ndarray) -> list[np.ndarray]:
    """For each narrow band of a label's scores: their mean, their weight, and that of the true ones."""
    bands = np.zeros((3, _N_BINS, scores.shape[1]))
    for k, column in enumerate(scores.T):
        places = ((column - column.min()) * ((_N_BINS - 1) / (np.ptp(column) or 1))).astype(np.intp)
        for sums, values in zip(bands, (column, 1, 0 if truth is None else truth[:, k]), strict=True):
            sums[:, k] = np.bincount(places, weights * values, _N_BINS)
    return [bands[0] / np.where(bands[1] > 0, bands[1], 1), bands[1], bands[2]]


def _newton(
    scores: np.ndarray,
    sizes: np.ndarray,
    hits: np.ndarray,
    *,
    centre: tuple[float, float],
    deviations: tuple[float, float],
) -> np.ndarray:
    """A logistic regression for each column, with a normal prior. A step is halved until it gains."""
    inputs = np.stack([scores, np.ones_like(scores)])
    precisions = np.array(deviations)[:, None] ** -2.0
    start = curves = np.tile(np.array(centre)[:, None], scores.shape[1])

    def loss(curves: np.ndarray) -> np.ndarray:
        logits = curves[0] * scores + curves[1]
        prior = (precisions * (curves - start) ** 2).sum(axis=0) / 2
        return prior + (sizes * np.logaddexp(0, logits) - hits * logits).sum(axis=0)

    for _ in range(_N_NEWTON_STEPS):
        probabilities = sigmoid(curves[0] * scores + curves[1])
        before = loss(curves)
        pulls = (inputs * (hits - sizes * probabilities)).sum(axis=1) - precisions * (curves - start)
        hessians = np.einsum("ibk,jbk->kij", inputs * (sizes * probabilities * (1 - probabilities)), inputs)
        steps = np.linalg.solve(hessians + np.diag(precisions[:, 0]), pulls.T[..., None])[..., 0].T
        while (is_worse := loss(curves + steps) > before + 1e-6 * (1 + np.abs(before))).any():
            steps[:, is_worse] /= 2
        curves = curves + steps
    return curves
