"""How common each class is among documents that come in batches."""

import warnings
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from fastsda._classifier.diagnostics import TransferWarning
from fastsda._classifier.posterior import Posterior, by_class, in_groups, probabilities, summarise

_KEPT_ROWS = 2000
_UNIT = 2**32  # probabilities are summed as integers, whose sum is the same in any order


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
    if not isinstance(level, Real) or not 0 < level < 1:
        raise ValueError(f"level must be a number between 0 and 1, such as 0.95; got {level!r}.")


class ShareTally:
    """Sums every row's probabilities for the estimate, and keeps a random few rows for the interval."""

    def __init__(self, classes: np.ndarray, posterior: Posterior | None) -> None:
        self._classes, self._posterior = classes, posterior
        self._n_rows = 0
        self._sums = np.zeros(len(classes), dtype=np.int64)
        self._lottery = np.random.default_rng(0)
        self._tickets, self._kept = np.empty(0), np.empty((0, len(classes)))

    def add(self, judgement: Any) -> None:
        logits = judgement.scores
        self._n_rows += len(logits)
        self._sums += np.rint(self._probabilities(logits) * _UNIT).astype(np.int64).sum(axis=0)
        if self._posterior is not None:
            self._keep(logits)

    def shares(self, level: float = 0.95) -> dict[Any, Share]:
        check_level(level)
        if self._n_rows == 0:
            raise ValueError("X has no rows, so it has no class shares.")
        estimates = self._sums / self._sums.sum()
        lows = highs = [None] * len(estimates)
        if self._posterior is not None:
            if _differs(self._posterior, by_class(self._kept)):
                warnings.warn(
                    "The model scores these documents plainly unlike the checked ones, so the shares and "
                    "their intervals may be wrong. Check a random sample of these, and calibrate on it.",
                    TransferWarning,
                    stacklevel=3,
                )
            ends = np.quantile(self._plausible(estimates), [(1 - level) / 2, (1 + level) / 2], axis=1)
            lows, highs = ends[0].clip(0, estimates).tolist(), ends[1].clip(estimates, 1).tolist()
        return dict(zip(self._classes.tolist(), map(Share, estimates.tolist(), lows, highs), strict=True))

    def _probabilities(self, logits: np.ndarray) -> np.ndarray:
        return softmax(logits if self._posterior is None else self._posterior.logits(logits), axis=1)

    def _keep(self, logits: np.ndarray) -> None:
        """The rows with the lowest tickets are a random sample, and the same one in any batching."""
        tickets = self._lottery.random(len(logits))
        wins = tickets < (self._tickets[-1] if len(self._tickets) == _KEPT_ROWS else 1)
        if wins.any():
            tickets = np.concatenate([self._tickets, tickets[wins]])
            lowest = np.argsort(tickets, kind="stable")[:_KEPT_ROWS]
            self._tickets, self._kept = tickets[lowest], np.concatenate([self._kept, logits[wins]])[lowest]

    def _plausible(self, estimates: np.ndarray) -> np.ndarray:
        """Each class's share under each plausible curve, with the documents' classes drawn by that curve."""
        rng, evidence = np.random.default_rng(0), by_class(self._kept).astype(np.float32)
        expected, drawn = [], []
        for curves in in_groups(self._posterior.draws, evidence):
            table, _ = probabilities(curves, evidence)
            expected.append(table.mean(axis=2))
            drawn.append((rng.random(table.shape[1:], dtype=np.float32) < table).mean(axis=2))
        means, shares = np.hstack(expected).astype(np.float64), np.hstack(drawn)
        unkept = estimates - self._probabilities(self._kept).mean(axis=0)
        return means + unkept[:, None] + (shares - means) * np.sqrt(len(self._kept) / self._n_rows)


def _differs(posterior: Posterior, evidence: np.ndarray) -> bool:
    """Whether these documents' scores are further from the checked ones' than chance would put them."""
    from scipy.stats import ks_2samp

    favoured, margins = summarise(evidence)
    gap = ks_2samp(posterior.margins, margins, method="asymp") if len(margins) > 1 else None
    if gap is not None and gap.statistic > 0.1 and gap.pvalue < 0.002:
        return True
    pooled, n_checked = posterior.favoured + favoured, posterior.favoured.sum()
    by_chance = np.random.default_rng(0).multivariate_hypergeometric(pooled, n_checked, 500)
    counts = np.vstack([posterior.favoured, by_chance])
    distance = np.abs(counts / n_checked - (pooled - counts) / len(margins)).sum(axis=1) / 2
    return bool(distance[0] > max(0.1, distance[1:].max()))
