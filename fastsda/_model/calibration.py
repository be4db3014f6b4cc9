"""What a few checked rows say about how a model's logits turn into the target's classes.

A curve is Platt scaling for any number of answers: P(answer | logits) = softmax(slope * logits + offsets). It
is held as one vector, the slope first. `_shares` fits it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastsda._model.logits import behind, margins_of

_CELLS_AT_ONCE = 2**17


@dataclass(frozen=True, eq=False)
class Posterior:
    """Of the curve for one of a link's questions. Logits have a column for each answer."""

    #: The one curve that stands for all the plausible ones, in predictions.
    curve: np.ndarray

    #: The plausible curves: a slope for each, and a row of offsets.
    slopes: np.ndarray
    offsets: np.ndarray

    #: The checked rows: how many have each answer, how many the model gave each, and by what margins.
    counts: np.ndarray
    favoured: np.ndarray
    margins: np.ndarray

    @property
    def prior(self) -> np.ndarray:
        """The answers' shares of the checked rows, smoothed so that none is zero."""
        counts = self.counts + 1 / len(self.counts)
        return counts / counts.sum()

    def logits(self, logits: np.ndarray) -> np.ndarray:
        """The calibrated logits."""
        return self.curve[0] * behind(logits) + self.curve[1:]

    def plausible_probabilities(self, logits: np.ndarray, offsets: np.ndarray) -> Iterator[np.ndarray]:
        """Arrays by answer, curve and row, for a few curves at a time. Each adds a row of `offsets`."""
        curves = np.column_stack([self.slopes, (self.offsets + offsets).astype(np.float32)])
        for probabilities, _ in curve_probabilities(curves, by_answer(logits).astype(np.float32)):
            yield probabilities


@dataclass(frozen=True, eq=False)
class Calibration:
    #: One for each of the link's questions.
    posteriors: Sequence[Posterior]

    #: The share that was deferred to the teacher. The posteriors suit no other.
    defer: float

    #: The checked rows, if they were kept: their logits by the weights that the other rows would have given,
    #: their labels, and their `marks_of` by the final weights.
    logits: np.ndarray
    labels: np.ndarray
    marks: np.ndarray
    mark_weights: np.ndarray

    #: Where the command line read them.
    files: tuple[str, ...] = ()

    @property
    def n_rows(self) -> int:
        return int(self.posteriors[0].counts.sum())

    @cached_property
    def curves(self) -> np.ndarray:
        return np.array([posterior.curve for posterior in self.posteriors])


def marks_of(scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A number by which each row is found again. A matrix product would differ between batches."""
    return np.multiply(scores, weights, order="C").sum(axis=1)


def favourites(logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How many rows favour each answer, and each row's margin over its second choice."""
    margins = margins_of(behind(logits))
    return np.bincount(logits.argmax(axis=1), minlength=logits.shape[1]), margins.astype(np.float32)


def by_answer(logits: np.ndarray) -> np.ndarray:
    """A row for each answer: NumPy sums a few long rows far faster than many short ones."""
    return np.ascontiguousarray(behind(logits).T, dtype=np.float64)


def curve_probabilities(curves: np.ndarray, table: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """By answer, curve and row; and the log of what they were divided by, by curve and row.

    `table` is from `by_answer`. As many curves come at a time as keep their probabilities in the cache.
    """
    step = max(1, _CELLS_AT_ONCE // table.size)
    for start in range(0, len(curves), step):
        some = curves[start : start + step]
        cells = some[:, :1] * table[:, None, :]
        cells += some.T[1:, :, None]
        top = cells.max(axis=0)
        cells -= top
        total = np.exp(cells, out=cells).sum(axis=0)
        cells /= total
        yield cells, top + np.log(total)
