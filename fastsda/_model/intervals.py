"""From the plausible curves to an interval for each class's share of some rows."""

import math
from dataclasses import replace
from itertools import accumulate

import numpy as np

from fastsda._model.calibration import Posterior, favourites
from fastsda._model.logits import softmax

_SEED = 0x5EED_5A7E
_THINNEST_TAIL = 0.005  # that the draws can show

# Two sets of scores differ plainly if chance seldom parts them so far, and this share of rows would move.
_PLAIN_DIFFERENCE = 0.1
_SHUFFLES = 500


def intervals(
    posterior: Posterior,
    kept: np.ndarray,
    n_rows: int,
    estimates: np.ndarray,
    likeliest: np.ndarray,
    offsets: np.ndarray,
    level: float,
) -> np.ndarray:
    """A row of low ends, and one of high ends.

    `kept` has the logits of some of the rows. Their group adds `offsets` to the plausible curves, and
    `likeliest` to the one that gave the estimates.
    """
    rng = np.random.default_rng(_SEED)
    expected, drawn = [], []
    shifted = replace(posterior, offsets=(posterior.offsets + offsets).astype(np.float32))
    for probabilities in shifted.plausible_probabilities(kept):
        expected.append(probabilities.sum(axis=2))
        drawn.append(_draw_counts(probabilities, rng))
    means, counts = np.hstack(expected).astype(np.float64), np.hstack(drawn)
    if len(kept) < n_rows:
        # The kept rows stand for all. Doubt about the curve grows as the rows do, and chance as their root.
        factor = n_rows / len(kept)
        doubt = means - softmax(posterior.logits(kept) + likeliest).sum(axis=0)[:, None]
        counts = n_rows * estimates[:, None] + factor * doubt + math.sqrt(factor) * (counts - means)

    tail = (1 - level) / 2
    shown = max(tail, _THINNEST_TAIL)
    ends = np.quantile(counts, [shown, 1 - shown], axis=1)
    # Further out, a log-concave tail falls at least exponentially.
    ends += (ends - n_rows * estimates) * (math.log(tail) / math.log(shown) - 1)
    low = (np.floor(ends[0]) / n_rows).clip(0, estimates)
    high = (np.ceil(ends[1]) / n_rows).clip(estimates, 1)
    seen = posterior.counts
    if (unseen := seen == 0).any():
        # Classes that the sample lacks may be absent, or the model may be blind to them: no curve says
        # either. Between them, they could hold as many rows as a sample of this size can miss.
        missed = (1 - (1 - level) ** (1 / seen.sum())) / unseen.sum()
        low = np.where(unseen, 0, np.minimum(low, 1 - missed))
        high = np.where(seen == seen.sum(), 1, np.maximum(high, np.where(unseen, missed, 0)))
    return np.array([low, high])


def is_unlike(posterior: Posterior, logits: np.ndarray) -> bool:
    """Whether these rows' scores plainly differ from the checked rows'."""
    favoured, margins = favourites(logits)
    n_checked, n_rows = len(posterior.margins), len(margins)
    if min(n_checked, n_rows) > 1:
        samples = np.sort(posterior.margins), np.sort(margins)
        below = [np.searchsorted(each, np.concatenate(samples), "right") / len(each) for each in samples]
        # Kolmogorov and Smirnov's distance, and what chance gives once in so many shuffles.
        by_chance = math.sqrt(math.log(2 * _SHUFFLES) / 2 * (1 / n_checked + 1 / n_rows))
        if np.abs(below[0] - below[1]).max() > max(_PLAIN_DIFFERENCE, by_chance):
            return True
    pooled = posterior.favoured + favoured
    shuffled = np.random.default_rng(0).multivariate_hypergeometric(pooled, n_checked, _SHUFFLES)
    checked = np.vstack([posterior.favoured, shuffled])
    moved = np.abs(checked / n_checked - (pooled - checked) / n_rows).sum(axis=1) / 2
    return bool(moved[0] > max(_PLAIN_DIFFERENCE, moved[1:].max()))


def _draw_counts(probabilities: np.ndarray, rng: "np.random.Generator") -> np.ndarray:
    """Draw a class for each curve and row, and count the rows by class and curve."""
    darts = rng.random(probabilities.shape[1:], dtype=np.float32)
    up_to = [np.count_nonzero(darts < edge, axis=1) for edge in accumulate(probabilities[:-1])]
    return np.diff(up_to, axis=0, prepend=0, append=darts.shape[1])
