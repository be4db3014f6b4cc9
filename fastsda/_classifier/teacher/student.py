"""Training our own classifier on the teacher's answers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fastsda._classifier.calibration import Calibration, as_probabilities
from fastsda._classifier.heads import Examples, Head
from fastsda._utils.types import Block

_SOURCE_WEIGHT = 0.2  # of a source row, against a taught one
_N_ROUNDS = 2
_BOLDNESS = 1.75
_ENOUGH_TRIED, _ENOUGH_TRIED_TAUGHT = 1500, 300


class Exam(NamedTuple):
    """Some target rows, scored by students that had not seen them."""

    rows: np.ndarray
    scores: np.ndarray
    calibration: Calibration

    #: The log loss against the teacher's probabilities.
    loss: float


@dataclass(frozen=True, eq=False)
class Student:
    """`parts` hold the source's rows and then the target's. All else counts the target's rows alone."""

    parts: Sequence[Block]
    examples: Examples

    #: The taught rows, and the logits that they were given.
    rows: np.ndarray
    logits: np.ndarray

    folds: np.ndarray
    self_training: bool

    def run(self, head: Head, strengths: Sequence[float]) -> Exam:
        """Fit the head in place, with the best of the strengths by which to multiply every row's weight."""
        exams = {strength: self._examine(head, strength) for strength in strengths}
        best = min(exams, key=lambda strength: exams[strength].loss)
        self._learn(head, np.ones(len(self.folds), bool), best)
        return exams[best]

    def _examine(self, head: Head, strength: float) -> Exam:
        scores, is_tried = np.zeros((len(self.folds), self.logits.shape[1])), np.zeros(len(self.folds), bool)
        for fold in np.unique(self.folds):
            hidden = np.flatnonzero(self.folds == fold)
            # The other rows make up the hidden ones' weight, or the scores would be smaller than at the end.
            self._learn(head, self.folds != fold, strength / max(0.5, np.mean(self.folds != fold)))
            scores[hidden], is_tried[hidden] = self._scores(head, hidden), True
            if is_tried.sum() >= _ENOUGH_TRIED and is_tried[self.rows].sum() >= _ENOUGH_TRIED_TAUGHT:
                break
        tried = is_tried[self.rows]
        own, answers = scores[self.rows[tried]], as_probabilities(self.logits[tried])
        calibration = Calibration.imitating(own, answers)
        loss = -np.sum(answers * np.log(calibration.probabilities(own) + 1e-12))
        return Exam(np.flatnonzero(is_tried), scores[is_tried], calibration, float(loss))

    def _learn(self, head: Head, is_visible: np.ndarray, strength: float) -> None:
        rows = self.rows[is_visible[self.rows]]
        # Softened answers keep degrees of certainty apart, which teach more than verdicts do. Among many
        # classes, the same softening would drown the right one.
        answers = as_probabilities((1 - 1 / self.examples.n_classes) * self.logits[is_visible[self.rows]])
        self._refit(head, rows, answers, strength)
        untaught = np.setdiff1d(np.flatnonzero(is_visible), rows)
        for _ in range(_N_ROUNDS if self.self_training and len(rows) and len(untaught) else 0):
            own = Calibration.imitating(self._scores(head, rows), answers)
            guesses = replace(own, sharpness=_BOLDNESS * own.sharpness).probabilities(
                self._scores(head, untaught)
            )
            self._refit(head, np.r_[rows, untaught], np.vstack([answers, guesses]), strength)

    def _refit(self, head: Head, rows: np.ndarray, answers: np.ndarray, strength: float) -> None:
        n_source, weight = len(self.examples), self.examples.weights.mean()
        parts = [part[np.r_[np.arange(n_source), n_source + rows]] for part in self.parts]
        costs = strength * np.vstack([_SOURCE_WEIGHT * self.examples.costs, weight * answers])
        head.refitter(parts, strength * weight)(costs)

    def _scores(self, head: Head, rows: np.ndarray) -> np.ndarray:
        return head.scores([part[len(self.examples) + rows] for part in self.parts])
