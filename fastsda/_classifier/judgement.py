"""From scores to what the user is told, before or after `calibrate`."""

from typing import NamedTuple

import numpy as np

from fastsda._classifier.calibration import Calibration
from fastsda._classifier.posterior import Posterior
from fastsda._classifier.scoring import Scored
from fastsda._linear import predicted_classes


class Judgement(NamedTuple):
    """All that one pass over some documents tells."""

    #: Positions in `classes_`.
    classes: np.ndarray
    probabilities: np.ndarray

    #: The model's own logits, a column for each class, which `calibrate` does not change.
    scores: np.ndarray

    #: False for a document without a known term.
    known: np.ndarray

    #: How many documents the teacher answered.
    n_deferred: int = 0


class Judge(NamedTuple):
    calibration: Calibration
    posterior: Posterior | None

    def margins(self, scores: np.ndarray) -> np.ndarray:
        """The one score from which the rest derives, with a single column for two classes."""
        if self.posterior is None:
            return scores
        logits = self.posterior.logits(self.calibration.logits(scores))
        return logits[:, 1:] - logits[:, :1] if logits.shape[1] == 2 else logits

    def classes(self, scored: Scored) -> np.ndarray:
        if scored.decisions is not None and self.posterior is None:
            return scored.decisions
        return predicted_classes(self.margins(scored.scores))

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        logits = self.calibration.logits(scores)
        logits = logits if self.posterior is None else self.posterior.logits(logits)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def judge(self, scored: Scored) -> Judgement:
        probabilities, logits = self.probabilities(scored.scores), self.calibration.logits(scored.scores)
        return Judgement(self.classes(scored), probabilities, logits, scored.known, scored.n_deferred)
