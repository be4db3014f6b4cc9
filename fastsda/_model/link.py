"""The link function: all that differs between one label a text, several, and a number.

Labels and decisions are matrices of rows by classes. Scores have a column for each class too, except that
the two classes of a `Softmax` share one, which favours the second. Logits may come in either shape.
A number is a soft label for two classes, which are the ends of its scale.

Calibration works on questions, each of which has one right answer. A `Softmax` asks which class it is, and a
`Sigmoid` asks of each label whether it applies.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, ClassVar, Self

import numpy as np

from fastsda._model.logits import (
    as_scores,
    behind,
    by_class,
    logit,
    margins_of,
    offsets_for_shares,
    predicted_classes,
    sigmoid,
    softmax,
)
from fastsda._model.scaling import best_thresholds, platt_scaling, temperature_scaling

_CELLS_AT_ONCE = 2**19
_TAPER = 0.1  # if the mean is mid-scale; less if it lies near an end, where most rows then need the room
_SLOPES = 0.01, 10.0  # scores that say nothing keep their order, and tiny ones are not blown up
_MAX_SCALING_STEPS = 8
_N_BISECTIONS = 40


class Link(ABC):
    is_multilabel: ClassVar = False
    is_numeric: ClassVar = False

    @abstractmethod
    def by_class(self, scores: np.ndarray) -> np.ndarray:
        """With a column for each class."""

    @abstractmethod
    def as_scores(self, logits: np.ndarray) -> np.ndarray:
        """From a column for each class."""

    def n_answers(self, n_classes: int) -> int:
        """To each question."""
        return self.split_shares(np.zeros((1, n_classes)))[0].shape[1]

    def n_scores(self, n_classes: int) -> int:
        return len(self.as_scores(np.zeros(n_classes)))

    @abstractmethod
    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        """A column for each class."""

    @abstractmethod
    def scores_of(self, shares: np.ndarray) -> np.ndarray:
        """The logits whose probabilities are these shares, in the shape of one row's scores."""

    @abstractmethod
    def margins(
        self,
        scores: np.ndarray,
        inverse_temperature: float | np.ndarray = 1.0,
        prior: np.ndarray | None = None,
    ) -> np.ndarray:
        """The numbers that decide. With a `prior`, a class must be likelier than its share in that."""

    @abstractmethod
    def margin_scale(self, inverse_temperature: float | np.ndarray) -> float | np.ndarray:
        """How far the margins move when the scores move by one."""

    @abstractmethod
    def effects_by_class(self, effects: np.ndarray) -> np.ndarray:
        """From changes of the margins, to how far each speaks for each class."""

    @abstractmethod
    def decisions(self, margins: np.ndarray) -> np.ndarray:
        """Whether each row is given each class."""

    @abstractmethod
    def certainty(self, logits: np.ndarray) -> np.ndarray:
        """How far each row is from another decision, in logits."""

    @abstractmethod
    def confidences(self, probabilities: np.ndarray, decisions: np.ndarray) -> np.ndarray:
        """For each row, the probability of the least sure of its answers."""

    @abstractmethod
    def loss(self, logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Each row's log loss or, for a number, its squared error. The labels may be soft."""

    @abstractmethod
    def curvature(self, probabilities: np.ndarray) -> float:
        """One number that stands for the second derivative of these rows' loss."""

    def metric(self, decisions: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> float:
        """Micro-F1, which for one label a row is the accuracy."""
        n_found = weights @ (decisions * labels).sum(axis=1)
        n_given_or_true = weights @ (decisions.sum(axis=1) + labels.sum(axis=1))
        return float(2 * n_found / n_given_or_true) if n_given_or_true else 0.0

    @abstractmethod
    def best_metric(self, scores: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> float:
        """The metric of scores that have not been scaled."""

    @abstractmethod
    def chance(self, labels: np.ndarray, weights: np.ndarray) -> float:
        """The best metric that one answer for all rows could get."""

    @abstractmethod
    def fit_scaling(
        self, scores: np.ndarray, labels: np.ndarray, weights: np.ndarray, *, is_centred: bool = True
    ) -> tuple[Any, np.ndarray]:
        """The inverse temperature and the offsets that make logits of held-out scores.

        Scores are centred if training has suited them to these labels' shares.
        """

    def with_thresholds(self, logits: np.ndarray) -> Self:
        """The link that decides best for rows like these."""
        return self

    def offsets_for_shares(self, logits: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """What to add to the logits, so that the mean of the rows' probabilities is these shares."""
        questions = zip(self.split_logits(logits), self.split_shares(shares[None]), strict=True)
        return np.concatenate([offsets_for_shares(each, answers[0]) for each, answers in questions])

    @abstractmethod
    def widening(self, known: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """The matrix that takes logits of the known classes to those of all."""

    @abstractmethod
    def split_logits(self, logits: np.ndarray) -> Iterator[np.ndarray]:
        """For each question, a column for each of its answers."""

    @abstractmethod
    def split_shares(self, shares: np.ndarray) -> list[np.ndarray]:
        """As `split_logits`, for probabilities or labels."""

    @abstractmethod
    def join(self, answers: Sequence[Sequence[Any]]) -> list[Any]:
        """From a value for each answer to each question, to one for each class."""

    @abstractmethod
    def scaled(self, logits: np.ndarray, curves: np.ndarray) -> np.ndarray:
        """Platt scaling. `curves` has a row for each question: a slope, then an offset for each answer."""

    @abstractmethod
    def shared_scaling(self, curves: np.ndarray) -> tuple[float, np.ndarray]:
        """As much of the curves as one slope for all classes, and an offset for each, can hold."""

    @abstractmethod
    def predict(self, classes: np.ndarray, documents: Any, decide: Callable[[Any], np.ndarray]) -> Any:
        """The labels, in the form that `fit` was given them. `decide` gives the margins of documents."""


class _Exclusive(Link):
    """The classes exclude each other, so a row's labels add up to one."""

    def by_class(self, scores: np.ndarray) -> np.ndarray:
        return by_class(scores)

    def as_scores(self, logits: np.ndarray) -> np.ndarray:
        return as_scores(logits)

    def margins(
        self,
        scores: np.ndarray,
        inverse_temperature: float | np.ndarray = 1.0,
        prior: np.ndarray | None = None,
    ) -> np.ndarray:
        return scores if prior is None else scores - as_scores(np.log(prior)) / inverse_temperature

    def effects_by_class(self, effects: np.ndarray) -> np.ndarray:
        """What speaks for one class speaks against the others."""
        return effects * [-1, 1] if effects.shape[1] == 1 else effects - effects.mean(axis=1, keepdims=True)

    def decisions(self, margins: np.ndarray) -> np.ndarray:
        return predicted_classes(margins)[:, None] == np.arange(max(2, margins.shape[1]))

    def certainty(self, logits: np.ndarray) -> np.ndarray:
        return margins_of(logits)

    def confidences(self, probabilities: np.ndarray, decisions: np.ndarray) -> np.ndarray:
        return probabilities[decisions]

    def curvature(self, probabilities: np.ndarray) -> float:
        return float(np.mean(1 - np.square(probabilities).sum(axis=1)))

    def widening(self, known: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """A new class starts midway between the others."""
        selection = _selection(known, classes)
        return np.where(selection.any(axis=0), selection, 1 / len(known))

    def split_logits(self, logits: np.ndarray) -> Iterator[np.ndarray]:
        yield by_class(logits)

    def split_shares(self, shares: np.ndarray) -> list[np.ndarray]:
        return [shares]

    def join(self, answers: Sequence[Sequence[Any]]) -> list[Any]:
        return list(answers[0])

    def scaled(self, logits: np.ndarray, curves: np.ndarray) -> np.ndarray:
        return curves[0, 0] * behind(logits) + curves[0, 1:]

    def shared_scaling(self, curves: np.ndarray) -> tuple[float, np.ndarray]:
        return float(curves[0, 0]), curves[0, 1:]


@dataclass(frozen=True, eq=False)
class Softmax(_Exclusive):
    """One label a text."""

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return softmax(logits)

    def scores_of(self, shares: np.ndarray) -> np.ndarray:
        logits = np.log(np.maximum(shares, 1e-12)).round(9)  # equal shares tie exactly
        return as_scores(logits - logits.mean())

    def margin_scale(self, inverse_temperature: float | np.ndarray) -> float | np.ndarray:
        return 1.0

    def loss(self, logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
        logits = by_class(logits)
        return (labels * (np.logaddexp.reduce(logits, axis=1, keepdims=True) - logits)).sum(axis=1)

    def best_metric(self, scores: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> float:
        return float(np.average(labels[np.arange(len(labels)), predicted_classes(scores)], weights=weights))

    def chance(self, labels: np.ndarray, weights: np.ndarray) -> float:
        return float((weights @ labels).max() / weights.sum())

    def fit_scaling(
        self, scores: np.ndarray, labels: np.ndarray, weights: np.ndarray, *, is_centred: bool = True
    ) -> tuple[float, np.ndarray]:
        return temperature_scaling(scores, labels, weights, with_offsets=not is_centred)

    def predict(self, classes: np.ndarray, documents: Any, decide: Callable[[Any], np.ndarray]) -> Any:
        return classes[predicted_classes(decide(documents))]


@dataclass(frozen=True, eq=False)
class Sigmoid(Link):
    """Several labels a text."""

    is_multilabel: ClassVar = True

    #: The probability above which each label is given.
    thresholds: float | np.ndarray = 0.5

    #: How `fit` was given the labels: "set", "list", or the dtype of a matrix.
    form: str = "int64"

    def by_class(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def as_scores(self, logits: np.ndarray) -> np.ndarray:
        return logits

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return sigmoid(logits)

    def scores_of(self, shares: np.ndarray) -> np.ndarray:
        return logit(shares)

    def margins(
        self,
        scores: np.ndarray,
        inverse_temperature: float | np.ndarray = 1.0,
        prior: np.ndarray | None = None,
    ) -> np.ndarray:
        return inverse_temperature * scores - logit(np.asarray(self.thresholds) if prior is None else prior)

    def margin_scale(self, inverse_temperature: float | np.ndarray) -> float | np.ndarray:
        return inverse_temperature

    def effects_by_class(self, effects: np.ndarray) -> np.ndarray:
        return effects

    def decisions(self, margins: np.ndarray) -> np.ndarray:
        return margins > 0

    def certainty(self, logits: np.ndarray) -> np.ndarray:
        return np.abs(self.margins(logits)).min(axis=1)

    def confidences(self, probabilities: np.ndarray, decisions: np.ndarray) -> np.ndarray:
        return np.where(decisions, probabilities, 1 - probabilities).min(axis=1)

    def loss(self, logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return (np.logaddexp(0, logits) - labels * logits).sum(axis=1)

    def curvature(self, probabilities: np.ndarray) -> float:
        """The mean would be next to nothing, since most labels are far from most rows."""
        return 0.1

    def best_metric(self, scores: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> float:
        """At the best threshold that all the labels could share."""
        # F1 is at least that of chance, which bounds how many cells it can pay to give.
        n_cells = min(int(2 * labels.sum() / max(self.chance(labels, weights), 1e-9)) + 1, scores.size)
        best = np.argpartition(-scores, n_cells - 1, axis=None)[:n_cells]
        rows, columns = np.divmod(best[np.argsort(-scores.flat[best])], scores.shape[1])
        found = np.cumsum(weights[rows] * labels[rows, columns])
        given = np.cumsum(weights[rows])
        return float(np.max(2 * found / (given + weights @ labels.sum(axis=1) + 1e-9)))

    def chance(self, labels: np.ndarray, weights: np.ndarray) -> float:
        totals = np.sort(weights @ labels)[::-1]
        given = weights.sum() * np.arange(1, len(totals) + 1)
        return float(np.max(2 * np.cumsum(totals) / (given + totals.sum() + 1e-9)))

    def fit_scaling(
        self, scores: np.ndarray, labels: np.ndarray, weights: np.ndarray, *, is_centred: bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        """A label's score of zero is no even chance, so it always gets an offset."""
        return platt_scaling(scores, labels, weights)

    def with_thresholds(self, logits: np.ndarray) -> Self:
        return replace(self, thresholds=best_thresholds(logits))

    def widening(self, known: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """A new label starts at zero."""
        return _selection(known, classes)

    def split_logits(self, logits: np.ndarray) -> Iterator[np.ndarray]:
        return (by_class(column[:, None]) for column in logits.T)

    def split_shares(self, shares: np.ndarray) -> list[np.ndarray]:
        return [np.column_stack([1 - column, column]) for column in shares.T]

    def join(self, answers: Sequence[Sequence[Any]]) -> list[Any]:
        return [yes for _, yes in answers]

    def scaled(self, logits: np.ndarray, curves: np.ndarray) -> np.ndarray:
        slopes, no, yes = curves.T
        return slopes * logits + (yes - no)

    def shared_scaling(self, curves: np.ndarray) -> tuple[float, np.ndarray]:
        return 1.0, curves[:, 2] - curves[:, 1]

    def predict(self, classes: np.ndarray, documents: Any, decide: Callable[[Any], np.ndarray]) -> Any:
        """A few documents at a time, since their scores take far more memory than their labels."""
        n_rows = documents.shape[0] if hasattr(documents, "shape") else len(documents)
        step = max(1, _CELLS_AT_ONCE // len(classes))
        batches = [documents] if n_rows <= step else (documents[k : k + step] for k in range(0, n_rows, step))
        decisions = (decide(batch) > 0 for batch in batches)
        if self.form not in ("set", "list"):
            return np.concatenate(list(decisions), dtype=self.form, casting="unsafe")
        collection = set if self.form == "set" else list
        predictions: list[Any] = []
        for given in decisions:
            rows, columns = np.divmod(np.flatnonzero(given), len(classes))
            labels = iter(classes[columns].tolist())
            counts = np.bincount(rows, minlength=len(given)).tolist()
            predictions += [collection(islice(labels, count)) for count in counts]
        return predictions


@dataclass(frozen=True, eq=False)
class Identity(_Exclusive):
    """A number a text. Its labels are how near it lies to `low` and to `high`, which score -1 and 1.

    Between those scores, the squared hinge of such labels is the squared error, so that the classifier's
    solver fits a ridge regression. A logit is a score that has been scaled.
    """

    is_numeric: ClassVar = True

    low: float
    high: float

    #: This near to an end, in logits, predictions begin to flatten. They stay on the scale, and never tie.
    taper: float

    @classmethod
    def of(cls, numbers: np.ndarray, weights: np.ndarray) -> Self:
        low, high = numbers[weights > 0].min(), numbers[weights > 0].max()
        mean = np.average((numbers - low) / (high - low), weights=weights)
        return cls(float(low), float(high), float(_TAPER * 4 * mean * (1 - mean)))

    def labels(self, numbers: np.ndarray) -> np.ndarray:
        upper = np.clip((numbers - self.low) / (self.high - self.low), 0, 1)
        return np.column_stack([1 - upper, upper])

    def numbers(self, probabilities: np.ndarray) -> np.ndarray:
        """The inverse of `labels`."""
        return self.low + (self.high - self.low) * probabilities[..., 1]

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        logits = as_scores(by_class(logits))[:, 0].astype(np.float64)
        excess = self._excess(logits)
        upper = (1 + logits - np.sign(logits) * excess**2 / (excess + self.taper)) / 2
        return np.column_stack([1 - upper, upper])

    def scores_of(self, shares: np.ndarray) -> np.ndarray:
        return as_scores(shares)

    def margin_scale(self, inverse_temperature: float | np.ndarray) -> float | np.ndarray:
        """Effects are in the units of the numbers."""
        return inverse_temperature * (self.high - self.low) / 2

    def loss(self, logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return np.square(self.probabilities(logits) - labels).sum(axis=1)

    def best_metric(self, scores: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> float:
        """Pearson's correlation."""
        covariance = np.cov(scores[:, 0], labels[:, 1], aweights=weights, bias=True)
        spread = np.sqrt(covariance[0, 0] * covariance[1, 1])
        return float(covariance[0, 1] / spread) if spread > 0 else 0.0

    def chance(self, labels: np.ndarray, weights: np.ndarray) -> float:
        return 0.0

    def fit_scaling(
        self, scores: np.ndarray, labels: np.ndarray, weights: np.ndarray, *, is_centred: bool = True
    ) -> tuple[float, np.ndarray]:
        """By least squares, which undoes as much of the ridge's shrinkage as held-out rows bear out.

        A straight line comes first. Gauss-Newton steps then allow for the flat ends, at which it costs little
        to overshoot.
        """
        wanted = as_scores(labels)

        def error(line: tuple[float, np.ndarray]) -> float:
            return float(weights @ self.loss(line[0] * scores + line[1], labels))

        line = _fit_line(scores, wanted, weights)
        for _ in range(_MAX_SCALING_STEPS):
            logits = line[0] * scores + line[1]
            slopes = (self.taper / (self._excess(logits) + self.taper)) ** 2
            missed = wanted - as_scores(self.probabilities(logits))
            better = _fit_line(scores, logits + missed / slopes, weights * slopes[:, 0] ** 2)
            if not error(better) < error(line):
                break
            line = better
        return line

    def offsets_for_shares(self, logits: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """By bisection, since the mean rises with the offset."""
        low, high = -2 - logits.max(), 2 - logits.min()
        for _ in range(_N_BISECTIONS):
            middle = (low + high) / 2
            if self.probabilities(logits + middle)[:, 1].mean() < shares[1]:
                low = middle
            else:
                high = middle
        return np.array([low])

    def predict(self, classes: np.ndarray, documents: Any, decide: Callable[[Any], np.ndarray]) -> Any:
        return self.numbers(self.probabilities(decide(documents)))

    def margins(
        self,
        scores: np.ndarray,
        inverse_temperature: float | np.ndarray = 1.0,
        prior: np.ndarray | None = None,
    ) -> np.ndarray:
        return inverse_temperature * scores

    def _excess(self, logits: np.ndarray) -> np.ndarray:
        """How far each lies beyond the straight part."""
        return np.maximum(np.abs(logits) - (1 - self.taper), 0)


def _fit_line(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
    """The slope and the offset, from one column to another."""
    covariance = np.cov(x[:, 0], y[:, 0], aweights=weights, bias=True)
    slope = float(np.clip(covariance[0, 1] / (covariance[0, 0] + 1e-30), *_SLOPES))
    return slope, np.average(y - slope * x, axis=0, weights=weights)


def _selection(known: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The matrix that puts the known classes' columns in their places among all."""
    places = {label: k for k, label in enumerate(classes.tolist())}
    selection = np.zeros((len(known), len(classes)))
    selection[np.arange(len(known)), [places[label] for label in known.tolist()]] = 1
    return selection
