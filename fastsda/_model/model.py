"""All that `fit` and `calibrate` learn, and how every answer derives from one score."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self, TypeAlias

import numpy as np

from fastsda._model.posterior import Posterior
from fastsda._model.scores import Scored, as_scores, by_class, predicted_classes, softmax
from fastsda._tokens import Terms

if TYPE_CHECKING:
    from fastsda._pretrained import Deferral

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

    def moved(self, slope: float, change: np.ndarray) -> Self:
        """For a linear scorer: its weights times a slope, plus these of the steps' features and of a one."""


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


@dataclass(frozen=True, eq=False)
class Checked:
    """What `calibrate` adds."""

    posterior: Posterior

    #: The share that was deferred to the teacher. The posterior suits no other.
    defer: float

    #: The scorer as `fit` left it, if the checked rows have moved its weights.
    fitted_scorer: Scorer | None


@dataclass(frozen=True, eq=False)
class Model:
    classes: np.ndarray
    steps: Steps
    scorer: Scorer

    #: The factor from scores to logits.
    sharpness: float

    record: Record
    deferral: "Deferral | None" = None
    checked: Checked | None = None

    def unchecked(self) -> Self:
        """The model as `fit` built it."""
        if self.checked is None:
            return self
        return replace(self, scorer=self.checked.fitted_scorer or self.scorer, checked=None)

    def score(self, documents: Any, n_threads: int | None) -> Scored:
        return self.scorer.score(self.steps, documents, n_threads)

    def logits(self, scores: np.ndarray) -> np.ndarray:
        """A column for each class, before the posterior's curve."""
        return self.sharpness * by_class(scores)

    def margins(self, scores: np.ndarray) -> np.ndarray:
        return (
            scores if self.checked is None else as_scores(self.checked.posterior.logits(self.logits(scores)))
        )

    def decision_values(self, scores: np.ndarray) -> np.ndarray:
        """What `decision_function` gives."""
        margins = self.margins(scores)
        return margins[:, 0] if margins.shape[1] == 1 else margins

    @property
    def margin_per_score(self) -> float:
        return 1.0 if self.checked is None else self.checked.posterior.curve[0] * self.sharpness

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return softmax(self.logits(scores) if self.checked is None else self.margins(scores))

    def decisions(self, scored: Scored) -> np.ndarray:
        """Positions in `classes`."""
        if scored.decisions is not None and self.checked is None:
            return scored.decisions
        return predicted_classes(self.margins(scored.scores))
