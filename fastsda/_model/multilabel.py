"""The model for several labels a text. Each label is a question of its own, with two answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, ClassVar

import numpy as np

from fastsda._model.model import Checked, Model, Scorer
from fastsda._model.scores import Scored, by_class, logit, sigmoid

_CELLS_AT_ONCE = 2**19


@dataclass(frozen=True, eq=False)
class CheckedLabels:
    """As `Checked`, with one of those for each label: its classes are False and True."""

    is_multilabel: ClassVar = True

    classes: np.ndarray
    each: Sequence[Checked]
    thresholds: np.ndarray
    defer: float
    scorer: Scorer | None


@dataclass(frozen=True, eq=False)
class MultilabelModel(Model):
    """There is a score for each label, and `sharpness` has a factor for each."""

    is_multilabel: ClassVar = True

    checked: CheckedLabels | None = None  # type: ignore[assignment]

    #: The probability above which each fitted label is given.
    thresholds: np.ndarray = field(kw_only=True)

    #: How `fit` was given the labels: "set", "list", or the dtype of a matrix.
    form: str = field(kw_only=True)

    @property
    def checks(self) -> Sequence[Checked]:
        return [] if self.checked is None else self.checked.each

    @property
    def shares(self) -> np.ndarray:
        if self.checked is None:
            return self.record.shares
        counts = np.array([each.posterior.counts for each in self.checks]) + 0.5
        return counts[:, 1] / counts.sum(axis=1)

    def logits(self, scores: np.ndarray) -> np.ndarray:
        """A label that only checked rows have starts at zero, and its sharpness is one."""
        if len(self.classes) == len(self.fitted_classes):
            return self.sharpness * scores
        selection = selecting(self.fitted_classes, self.classes)
        scores = scores if scores.shape[1] == len(self.classes) else scores @ selection
        return (self.sharpness @ selection + 1 - selection.sum(axis=0)) * scores

    def question(self, logits: np.ndarray, number: int) -> np.ndarray:
        return by_class(logits[:, [number]])

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return sigmoid(self._curved(self.logits(scores)))

    def margins(self, scores: np.ndarray) -> np.ndarray:
        return self.checked_margins(self.logits(scores))

    def checked_margins(self, logits: np.ndarray) -> np.ndarray:
        thresholds = (self.checked or self).thresholds
        return self._curved(logits) - logit(self.shares if self.is_balanced else thresholds)

    def margin_changes(self, changes: np.ndarray) -> np.ndarray:
        return self._curved(self.logits(changes)) - self._curved(np.zeros(len(self.classes)))

    def decision_values(self, scores: np.ndarray) -> np.ndarray:
        return self.margins(scores)

    def decisions(self, scored: Scored) -> np.ndarray:
        """Whether each document has each label."""
        return self.margins(scored.scores) > 0

    def favourites(self, scored: Scored) -> np.ndarray:
        return self._curved(self.logits(scored.scores)).argmax(axis=1)

    def sureness(self, scores: np.ndarray) -> np.ndarray:
        return np.abs(self.sharpness * scores - logit(self.thresholds)).min(axis=1)

    def marks(self, scores: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(scores).sum(axis=1)  # many texts leave one label's score untouched

    def predict(self, documents: Any, score: Callable[[Any], Scored]) -> Any:
        """A few documents at a time, since their scores take far more memory than their labels."""
        n_rows = documents.shape[0] if hasattr(documents, "shape") else len(documents)
        step = max(1, _CELLS_AT_ONCE // len(self.classes))
        parts = [documents] if n_rows <= step else (documents[k : k + step] for k in range(0, n_rows, step))
        decisions = (self.decisions(score(part)) for part in parts)
        if self.form not in ("set", "list"):
            return np.concatenate(list(decisions), dtype=self.form, casting="unsafe")
        form, found = {"set": set, "list": list}[self.form], list[Any]()
        for given in decisions:
            rows, columns = np.divmod(np.flatnonzero(given), len(self.classes))
            labels = iter(self.classes[columns].tolist())
            found += [form(islice(labels, n)) for n in np.bincount(rows, minlength=len(given)).tolist()]
        return found

    def _curved(self, logits: np.ndarray) -> np.ndarray:
        if self.checked is None:
            return logits
        slopes, against, toward = np.transpose([each.posterior.curve for each in self.checks])
        return slopes * logits + (toward - against)


def selecting(known: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The matrix that puts the known labels' columns in their places among all."""
    places, matrix = (
        {label: k for k, label in enumerate(classes.tolist())},
        np.zeros((len(known), len(classes))),
    )
    matrix[np.arange(len(known)), [places[label] for label in known.tolist()]] = 1
    return matrix
