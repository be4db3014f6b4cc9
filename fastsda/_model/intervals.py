"""From the plausible curves to an interval for each class's share of some rows."""

import math
from itertools import accumulate

import numpy as np

from fastsda._model.calibration import Posterior
from fastsda._model.group_offsets import GroupScores, Offsets
from fastsda._model.logits import softmax
from fastsda._model.text_traits import count_copies, squared_copies

_SEED = 0x5EED_5A7E
_THINNEST_TAIL = 0.005  # that the draws can show


def plausible_counts(posterior: Posterior, group: GroupScores, offsets: Offsets) -> np.ndarray:
    """How many of the group's rows each class may have, by class and plausible curve."""
    rng = np.random.default_rng([_SEED, group.is_unfamiliar])
    firsts, copies = count_copies(group.keys)
    # The sample stands for all. Doubt about the curve grows as the rows do, and chance as their root.
    factor = group.n_rows / len(group.keys)
    by_doubt = (factor * copies).astype(np.float32)
    by_chance = np.sqrt(squared_copies(copies, group.n_rows)).astype(np.float32)
    counts = []
    for probabilities in posterior.plausible_probabilities(group.raw_logits[firsts], offsets.plausible):
        counts.append(probabilities @ (by_doubt - by_chance) + _draw_counts(probabilities, by_chance, rng))
    unseen = group.mean_with(offsets.likeliest) - softmax(group.logits + offsets.likeliest).mean(axis=0)
    return np.hstack(counts) + group.n_rows * unseen[:, None]


def intervals(
    posterior: Posterior, counts: np.ndarray, n_rows: int, estimates: np.ndarray, level: float
) -> np.ndarray:
    """A row of low ends, and one of high ends, from the `plausible_counts`."""
    tail = (1 - level) / 2
    shown = max(tail, _THINNEST_TAIL)
    ends = np.quantile(counts.round(3), [shown, 1 - shown], axis=1)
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


def _draw_counts(probabilities: np.ndarray, weights: np.ndarray, rng: "np.random.Generator") -> np.ndarray:
    """Draw a class for each curve and text, and add up the texts' weights by class and curve."""
    darts = rng.random(probabilities.shape[1:], dtype=np.float32)
    up_to = [(darts < edge) @ weights for edge in accumulate(probabilities[:-1])]
    return np.diff(up_to, axis=0, prepend=0, append=weights.sum())
