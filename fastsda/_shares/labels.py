"""Probabilities and thresholds for several labels a text. Arrays have a column for each label."""

import numpy as np

from fastsda._model import sigmoid

# How far a label's curve may stray from the one that all share: its slope by this part, and its offset.
_SLOPE_DEVIATION, _OFFSET_DEVIATION = 0.25, 1.0
_N_STEPS, _MOST_BINS = 12, 256
_LEAST_THRESHOLD = 0.02  # a label that is seldom right would otherwise be given to most texts


def fit_curves(scores: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The slopes and offsets that make logits of held-out scores. A rare label's stay near the others'."""
    scores, sizes, hits = _binned(scores, truth, weights / weights[weights > 0].mean())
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
    found, given = np.cumsum((sizes * sigmoid(logits))[::-1], axis=0), np.cumsum(sizes[::-1], axis=0)
    usual = np.clip(found[-1] / given[-1], _LEAST_THRESHOLD, 0.5)
    return np.maximum((found / (given + found[-1] + 1e-9)).max(axis=0), usual)


def _binned(scores: np.ndarray, truth: np.ndarray | None, weights: np.ndarray) -> list[np.ndarray]:
    """For each narrow band of a label's scores: their mean, their weight, and that of the true ones."""
    bands = np.zeros((3, _MOST_BINS, scores.shape[1]))
    for k, column in enumerate(scores.T):
        places = ((column - column.min()) * ((_MOST_BINS - 1) / (np.ptp(column) or 1))).astype(np.intp)
        for sums, values in zip(bands, (column, 1, 0 if truth is None else truth[:, k]), strict=True):
            sums[:, k] = np.bincount(places, weights * values, _MOST_BINS)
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
    inputs, precisions = np.stack([scores, np.ones_like(scores)]), np.array(deviations)[:, None] ** -2.0
    start = curves = np.tile(np.array(centre)[:, None], scores.shape[1])

    def loss(curves: np.ndarray) -> np.ndarray:
        logits, prior = curves[0] * scores + curves[1], (precisions * (curves - start) ** 2).sum(axis=0) / 2
        return prior + (sizes * np.logaddexp(0, logits) - hits * logits).sum(axis=0)

    for _ in range(_N_STEPS):
        chances, before = sigmoid(curves[0] * scores + curves[1]), loss(curves)
        pulls = (inputs * (hits - sizes * chances)).sum(axis=1) - precisions * (curves - start)
        hessians = np.einsum("ibk,jbk->kij", inputs * (sizes * chances * (1 - chances)), inputs)
        steps = np.linalg.solve(hessians + np.diag(precisions[:, 0]), pulls.T[..., None])[..., 0].T
        while (is_worse := loss(curves + steps) > before + 1e-6 * (1 + np.abs(before))).any():
            steps[:, is_worse] /= 2
        curves = curves + steps
    return curves
