"""How common each class is among documents that come in batches."""

import math
import warnings
from itertools import accumulate
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from fastsda._model import Model, Posterior, Scored, TransferWarning, softmax
from fastsda._shares.curves import favourites, plausible_probabilities

_KEPT_ROWS = 2000
_SEED = 0x5EED_5A7E  # not one with which the user may have drawn or shuffled the rows
_UNIT = 2**24  # probabilities are summed as integers, whose sum is the same in any order
_THINNEST_TAIL = 0.005  # that the draws can show

# Two sets of scores differ plainly if chance seldom parts them so far, and this share of rows would move.
_PLAIN_DIFFERENCE = 0.1
_SHUFFLES = 500

_UNLIKE = (
    "The model scores these documents plainly unlike the checked ones, so the shares and their intervals may "
    "be wrong. Check a random sample of these documents, and calibrate on it."
)


class Share(NamedTuple):
    """A class's share of some documents, from 0 to 1, and an interval that should hold the true share.

    `low` and `high` are None until the model is calibrated.

    Examples
    --------
    >>> from fastsda import Share
    >>> share = Share(estimate=0.09, low=0.04, high=0.16)
    >>> print(f"{share.estimate:.0%}, from {share.low:.0%} to {share.high:.0%}")
    9%, from 4% to 16%
    """

    estimate: float
    low: float | None
    high: float | None


def check_level(level: Any) -> None:
    if not isinstance(level, Real) or not 0 < float(level) < 1:
        raise ValueError(f"level must be a number between 0 and 1, such as 0.95; got {level!r}.")


class ShareTally:
    """Sums every row's probabilities for the estimate, and keeps a random few rows for the interval."""

    def __init__(self, model: Model) -> None:
        self._model, classes = model, model.classes
        self._posterior = None if model.checked is None else model.checked.posterior
        self._n_rows = 0
        self._sums = np.zeros(len(classes), dtype=np.int64)
        self._lottery = np.random.default_rng(_SEED)
        self._tickets, self._kept = np.empty(0), np.empty((0, len(classes)))

    def add(self, scored: Scored) -> None:
        self._n_rows += len(scored.scores)
        if self._posterior is None:  # the probabilities would lean further toward the assumed shares
            self._sums += np.bincount(self._model.decisions(scored), minlength=len(self._sums))
        else:
            probabilities = self._model.probabilities(scored.scores)
            self._sums += np.rint(probabilities * _UNIT).astype(np.int64).sum(axis=0)
            self._keep(self._model.logits(scored.scores))

    def shares(self, level: float = 0.95) -> dict[Any, Share]:
        check_level(level)
        if self._n_rows == 0:
            raise ValueError("X has no rows, so it has no class shares.")
        estimates = self._sums / self._sums.sum()
        lows = highs = [None] * len(estimates)
        if self._posterior is not None:
            if is_unlike(self._posterior, self._kept):
                warnings.warn(_UNLIKE, TransferWarning, stacklevel=3)
            lows, highs = self._intervals(self._posterior, estimates, float(level)).tolist()
        return dict(
            zip(self._model.classes.tolist(), map(Share, estimates.tolist(), lows, highs), strict=True)
        )

    def _keep(self, logits: np.ndarray) -> None:
        """The rows with the lowest tickets are a random sample, and the same one in any batching."""
        tickets = self._lottery.random(len(logits))
        wins = tickets < (self._tickets[-1] if len(self._tickets) == _KEPT_ROWS else 1)
        if wins.any():
            tickets = np.concatenate([self._tickets, tickets[wins]])
            lowest = np.argsort(tickets, kind="stable")[:_KEPT_ROWS]
            self._tickets, self._kept = tickets[lowest], np.concatenate([self._kept, logits[wins]])[lowest]

    def _intervals(self, posterior: Posterior, estimates: np.ndarray, level: float) -> np.ndarray:
        """A row of low ends, and one of high ends."""
        tail = (1 - level) / 2
        shown = max(tail, _THINNEST_TAIL)
        ends = np.quantile(self._plausible_counts(posterior, estimates), [shown, 1 - shown], axis=1)
        # Further out, a log-concave tail falls at least exponentially.
        ends += (ends - self._n_rows * estimates) * (math.log(tail) / math.log(shown) - 1)
        low = (np.floor(ends[0]) / self._n_rows).clip(0, estimates)
        high = (np.ceil(ends[1]) / self._n_rows).clip(estimates, 1)
        counts = posterior.counts
        if (unseen := counts == 0).any():
            # Classes that the sample lacks may be absent, or the model may be blind to them: no curve says
            # either. Between them, they could hold as many rows as a sample of this size can miss.
            missed = (1 - (1 - level) ** (1 / counts.sum())) / unseen.sum()
            low = np.where(unseen, 0, np.minimum(low, 1 - missed))
            high = np.where(counts == counts.sum(), 1, np.maximum(high, missed * unseen))
        return np.array([low, high])

    def _plausible_counts(self, posterior: Posterior, estimates: np.ndarray) -> np.ndarray:
        """By class and curve: how many rows are of the class, when each row's is drawn by the curve."""
        rng, expected, drawn = np.random.default_rng(_SEED), [], []
        for probabilities in plausible_probabilities(posterior, self._kept):
            expected.append(probabilities.sum(axis=2))
            drawn.append(_draw_counts(probabilities, rng))
        means, counts = np.hstack(expected).astype(np.float64), np.hstack(drawn)
        if len(self._kept) == self._n_rows:
            return counts
        # The kept rows stand for all. Doubt about the curve grows as the rows do, and chance as their root.
        factor = self._n_rows / len(self._kept)
        doubt = means - softmax(posterior.logits(self._kept)).sum(axis=0)[:, None]
        return self._n_rows * estimates[:, None] + factor * doubt + math.sqrt(factor) * (counts - means)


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


def _draw_counts(probabilities: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw a class for each curve and row, and count the rows by class and curve."""
    darts = rng.random(probabilities.shape[1:], dtype=np.float32)
    up_to = [np.count_nonzero(darts < edge, axis=1) for edge in accumulate(probabilities[:-1])]
    return np.diff(up_to, axis=0, prepend=0, append=darts.shape[1])
