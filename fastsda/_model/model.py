"""All that `fit` and `calibrate` learn, and how every answer derives from one score."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, Self, TypeAlias

import numpy as np

from fastsda._model.posterior import Posterior
from fastsda._model.scores import (
    Scored,
    as_scores,
    by_class,
    margins_of,
    predicted_classes,
    softmax,
    widening,
)
from fastsda._tokens import Terms

if TYPE_CHECKING:
    from fastsda._pretrained import Deferral

DECISIONS = ("likeliest", "balanced")

#: The fitted steps before the scorer: the estimator's, or a `TextSteps`. Their `terms` may be None.
Steps: TypeAlias = Any


class TextSteps(NamedTuple):
    terms: Terms


class Scorer(Protocol):
    @property
    def n_quick(self) -> int:
        """How many documents' effects take about a second."""

    def score(self, steps: Steps, documents: Any, n_threads: int | None) -> Scored: ...

    def effects(self, steps: Steps, documents: Any) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each document, its columns, and a row of what each adds to its scores."""

    def moved(self, mixing: np.ndarray, change: np.ndarray, classes: np.ndarray) -> Self:
        """For a linear scorer: its scores times a matrix, plus these weights of its features and of a one."""


@dataclass(frozen=True, eq=False)
class Record:
    """What a fit found out on its way. No score depends on it."""

    C: float | None
    validation_score: float
    self_trained: bool

    #: Codes with their messages.
    diagnostics: Sequence[tuple[str, str]]

    #: Which columns the source's rows use, if the input is a bag of words.
    in_source: np.ndarray | None

    #: The class shares that the probabilities assume.
    shares: np.ndarray


@dataclass(frozen=True, eq=False)
class Sample:
    """The checked rows, without their texts."""

    #: By the weights that the other rows would have given, before the curve.
    logits: np.ndarray
    labels: np.ndarray

    #: Each row's `Model.marks` by the final weights.
    marks: np.ndarray


@dataclass(frozen=True, eq=False)
class Checked:
    """What `calibrate` adds."""

    #: Those of the fit, and any that only the checked rows have.
    classes: np.ndarray

    posterior: Posterior

    #: The share that was deferred to the teacher. The posterior suits no other.
    defer: float

    #: None unless the checked rows have moved the weights.
    scorer: Scorer | None

    #: None in a model of format 2.
    sample: Sample | None


@dataclass(frozen=True, eq=False)
class Model:
    """It answers one question of each document: which class? `MultilabelModel` answers several."""

    is_multilabel: ClassVar = False

    fitted_classes: np.ndarray
    steps: Steps
    fitted_scorer: Scorer

    #: The factor from scores to logits.
    sharpness: Any

    record: Record
    deferral: "Deferral | None" = None
    checked: Checked | None = None

    #: Whether decisions divide the probabilities by the class shares.
    is_balanced: bool = False

    @property
    def classes(self) -> np.ndarray:
        return self.fitted_classes if self.checked is None else self.checked.classes

    @property
    def scorer(self) -> Scorer:
        return (self.checked and self.checked.scorer) or self.fitted_scorer

    @property
    def checks(self) -> Sequence[Checked]:
        """One for each question, once it is calibrated."""
        return [] if self.checked is None else [self.checked]

    @property
    def shares(self) -> np.ndarray:
        if self.checked is None:
            return self.record.shares
        counts = self.checked.posterior.counts + 1 / len(self.classes)  # so that none is zero
        return counts / counts.sum()

    def unchecked(self) -> Self:
        """The model as `fit` built it."""
        return replace(self, checked=None)

    def deciding(self, decision: object) -> Self:
        if not (isinstance(decision, str) and decision in DECISIONS):
            raise ValueError(f"decision must be 'likeliest' or 'balanced'; got {decision!r}.")
        is_balanced = decision == "balanced"
        return self if is_balanced == self.is_balanced else replace(self, is_balanced=is_balanced)

    def score(self, documents: Any, n_threads: int | None) -> Scored:
        return self.scorer.score(self.steps, documents, n_threads)

    def logits(self, scores: np.ndarray) -> np.ndarray:
        """A column for each class, before the posterior's curve."""
        logits = self.sharpness * by_class(scores)
        if logits.shape[1] == len(self.classes):
            return logits
        return logits @ widening(self.fitted_classes, self.classes)

    def question(self, logits: np.ndarray, number: int) -> np.ndarray:
        """Of all the logits, a column for each answer to one question."""
        return logits

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        logits = self.logits(scores)
        return softmax(logits if self.checked is None else self.checked.posterior.logits(logits))

    def margins(self, scores: np.ndarray) -> np.ndarray:
        """The scores by which it decides."""
        if self.checked is not None:
            return self.checked_margins(self.logits(scores))
        return scores - as_scores(np.log(self.shares)) / self.sharpness if self.is_balanced else scores

    def checked_margins(self, logits: np.ndarray) -> np.ndarray:
        assert self.checked is not None
        return as_scores(self.checked.posterior.logits(logits) - self.is_balanced * np.log(self.shares))

    def margin_changes(self, changes: np.ndarray) -> np.ndarray:
        """From changes of the scores."""
        return (
            changes
            if self.checked is None
            else self.checked.posterior.curve[0] * as_scores(self.logits(changes))
        )

    def decision_values(self, scores: np.ndarray) -> np.ndarray:
        """What `decision_function` gives."""
        margins = self.margins(scores)
        return margins[:, 0] if margins.shape[1] == 1 else margins

    def decisions(self, scored: Scored) -> np.ndarray:
        """Positions in `classes`."""
        if scored.decisions is not None and self.checked is None and not self.is_balanced:
            return scored.decisions
        return predicted_classes(self.margins(scored.scores))

    def favourites(self, scored: Scored) -> np.ndarray:
        """The position of the one class that stands for each document."""
        return self.decisions(scored)

    def sureness(self, scores: np.ndarray) -> np.ndarray:
        """How far each document is from another decision, in logits, before any calibration."""
        return self.sharpness * margins_of(scores)

    def marks(self, scores: np.ndarray) -> np.ndarray:
        """A number for each document, the same to the bit in any batch, by which it is found again."""
        return scores[:, 0]

    def predict(self, documents: Any, score: Callable[[Any], Scored]) -> Any:
        return self.classes[self.decisions(score(documents))]
