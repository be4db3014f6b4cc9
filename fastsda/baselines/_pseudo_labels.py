"""The labels that MCT and CODA give to target rows, a few each round."""

import numpy as np

from fastsda.baselines._base import Task

UNLABELLED = -1


class PseudoLabels:
    def __init__(self, task: Task, n_rounds: int) -> None:
        self.labels = np.full(task.n_target, UNLABELLED)
        # In the source's proportions: left alone, the class that starts ahead would feed on itself.
        self._quotas = np.ceil(task.class_shares * task.n_target / n_rounds).astype(np.intp)
        self._row_weight = task.weights[task.weights > 0].mean()

    def add(self, guesses: np.ndarray, confidence: np.ndarray, eligible: np.ndarray) -> None:
        """Label, for good, one round's worth of the most confident eligible rows."""
        open_ = eligible & (self.labels == UNLABELLED)
        available, wanted = np.bincount(guesses[open_], minlength=len(self._quotas)), self._quotas > 0
        # The class that falls furthest short of its quota holds the others back.
        filled = np.min(available[wanted] / self._quotas[wanted], initial=1)
        for label, quota in enumerate(np.rint(filled * self._quotas).astype(np.intp)):
            rows = np.flatnonzero(open_ & (guesses == label))
            self.labels[rows[np.argsort(-confidence[rows], kind="stable")[:quota]]] = label

    @property
    def costs(self) -> np.ndarray:
        """The weight of each target row as an example of each class."""
        return (self.labels[:, None] == np.arange(len(self._quotas))) * self._row_weight
