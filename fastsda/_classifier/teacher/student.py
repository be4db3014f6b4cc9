"""Training our own classifier on the teacher's answers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fastsda._classifier.calibration import Calibration, as_probabilities
from fastsda._classifier.heads import Examples, Head
from fastsda._utils.types import Block

#: Softened answers keep the teacher's degrees of certainty apart, and those teach more than its verdicts.
_SOFTNESS = 0.5

_SOURCE_WEIGHT = 0.15  # of a source row, against a taught one
_N_ROUNDS = 2
_BOLDNESS = 1.75
_ENOUGH_UNSEEN, _ENOUGH_UNSEEN_TAUGHT = 1500, 300


@dataclass(frozen=True, eq=False)
class Student:
    """`parts` hold the source's rows and then the target's. `rows` and `folds` count the target's alone."""

    parts: Sequence[Block]
    examples: Examples

    #: The taught rows, and the logits that they were given.
    rows: np.ndarray
    logits: np.ndarray

    folds: np.ndarray
    self_training: bool

    def run(self, head: Head) -> tuple[Calibration, np.ndarray, np.ndarray]:
        """Fit the head in place. Returns its calibration, and some target rows with their held-out scores."""
        scores, is_tried = np.zeros((len(self.folds), self.logits.shape[1])), np.zeros(len(self.folds), bool)
        for fold in np.unique(self.folds):
            is_hidden = self.folds == fold
            self._learn(head, ~is_hidden)
            scores[is_hidden] = self._scores(head, np.flatnonzero(is_hidden))
            is_tried |= is_hidden
            if is_tried.sum() >= _ENOUGH_UNSEEN and is_tried[self.rows].sum() >= _ENOUGH_UNSEEN_TAUGHT:
                break
        self._learn(head, np.ones_like(is_tried))
        tried = is_tried[self.rows]
        calibration = Calibration.imitating(scores[self.rows[tried]], as_probabilities(self.logits[tried]))
        return calibration, np.flatnonzero(is_tried), scores[is_tried]

    def _learn(self, head: Head, is_visible: np.ndarray) -> None:
        rows, answers = self.rows[is_visible[self.rows]], self.logits[is_visible[self.rows]]
        answers = as_probabilities(_SOFTNESS * answers)
        self._refit(head, rows, answers)
        untaught = np.setdiff1d(np.flatnonzero(is_visible), rows)
        for _ in range(_N_ROUNDS if self.self_training and len(rows) and len(untaught) else 0):
            own, scores = (
                Calibration.imitating(self._scores(head, rows), answers),
                self._scores(head, untaught),
            )
            bold = replace(own, sharpness=_BOLDNESS * own.sharpness)
            self._refit(head, np.r_[rows, untaught], np.vstack([answers, bold.probabilities(scores)]))

    def _refit(self, head: Head, rows: np.ndarray, answers: np.ndarray) -> None:
        n_source, weight = len(self.examples), self.examples.weights.mean()
        parts = [part[np.r_[np.arange(n_source), n_source + rows]] for part in self.parts]
        head.refitter(parts, weight)(np.vstack([_SOURCE_WEIGHT * self.examples.costs, weight * answers]))

    def _scores(self, head: Head, rows: np.ndarray) -> np.ndarray:
        return head.scores([part[len(self.examples) + rows] for part in self.parts])
