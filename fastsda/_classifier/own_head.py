"""A classifier that the user brings, used as scikit-learn would use it."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from fastsda._input.matrix import as_dense
from fastsda._input.parameters import is_auto
from fastsda._linear import HeldOut
from fastsda._model import Link, logit
from fastsda._utils.types import Block, CLike

_PROBED_ROWS = 500


@dataclass(frozen=True, eq=False)
class UsersHead:
    """It is trained and asked as a `LinearClassifier` is."""

    estimator: Any
    classes: np.ndarray
    link: Link

    #: It was given the labels' positions, 0, 1, ..., and not the labels.
    encoded: bool = False

    #: Its `decision_function` has a column for each pair of classes.
    pairwise: bool = False

    #: Its `predict` has the last word, until something moves the threshold. Of several labels it never has.
    decides: bool = False

    C: CLike = "auto"

    @property
    def C_(self) -> float | None:
        C = getattr(last_step(self.estimator), "C", None)
        return None if isinstance(C, str) else C  # "deprecated", in scikit-learn 1.10's LogisticRegression

    def fit(
        self, parts: Sequence[Block], labels: np.ndarray, weights: np.ndarray, folds: np.ndarray, link: Link
    ) -> tuple[Self, HeldOut]:
        _warn_if_weights_are_lost(self.estimator, weights)
        try:
            return self._search(parts[0], labels, weights, folds)
        except Exception as error:
            # Some classifiers take only 0, 1, ..., or have a setting that names classes in that way.
            if self.classes.tolist() == list(range(len(self.classes))) and self.classes.dtype.kind in "iu":
                raise
            try:
                return replace(self, encoded=True)._search(parts[0], labels, weights, folds)
            except Exception:
                raise error from None

    def refitter(
        self, parts: Sequence[Block], mean_weight: float
    ) -> Callable[[np.ndarray, np.ndarray], tuple[Self, np.ndarray]]:
        def refit(labels: np.ndarray, weights: np.ndarray) -> tuple[Self, np.ndarray]:
            """A soft label becomes a hard one, which counts as far as it is sure."""
            rows = np.flatnonzero(weights)
            decisions = self.link.decisions(self.link.as_scores(labels[rows] - 0.5))
            confidences = self.link.confidences(labels[rows], decisions)
            head = self._fitted(parts[0][rows], decisions, weights[rows] * confidences)
            return head, head.scores(parts)

        return refit

    def scores(self, parts: Sequence[Block]) -> np.ndarray:
        X = parts[0]
        n_classes = len(self.classes)
        if hasattr(self.estimator, "decision_function"):
            scores = np.asarray(self.estimator.decision_function(X), np.float64).reshape(X.shape[0], -1)
            scores = _votes(scores, n_classes) if self.pairwise else scores
        elif self.link.is_multilabel:
            scores = logit(np.clip(self._label_probabilities(X), 0.01, 0.99))
        else:
            has_probabilities = hasattr(self.estimator, "predict_proba")
            probabilities = self.estimator.predict_proba(X) if has_probabilities else self._decisions(X)
            scores = np.log(np.maximum(probabilities, 1e-12), dtype=np.float64)
        if scores.shape[1] not in (n_classes, self.link.n_scores(n_classes)):
            raise ValueError(
                f"The classifier must give one score for each class, and gives {scores.shape[1]}."
            )
        if not np.isfinite(scores).all():
            raise ValueError("The classifier gave NaN or infinity. Check its settings and its input.")
        return self.link.as_scores(scores) if scores.shape[1] == n_classes else scores

    def decide(self, parts: Sequence[Block]) -> np.ndarray:
        """The classifier's own predictions of one label a row, as positions among the classes."""
        positions = {label: position for position, label in enumerate(self._labels.tolist())}
        try:
            return np.array(
                [positions[label] for label in np.ravel(self.estimator.predict(parts[0])).tolist()]
            )
        except KeyError as error:
            raise ValueError(
                f"The classifier predicts {error}, and the classes are {self.classes.tolist()}. If it is "
                "frozen, give it the labels that it was fitted on."
            ) from None

    def _decisions(self, X: Block) -> np.ndarray:
        return self.decide([X])[:, None] == np.arange(len(self.classes))

    def _label_probabilities(self, X: Block) -> np.ndarray:
        found = getattr(self.estimator, "predict_proba", self.estimator.predict)(X)
        if not isinstance(found, list):
            return as_dense(found)
        # There is a matrix for each label, which lacks a class that was never seen.
        return np.column_stack(
            [each @ seen for each, seen in zip(found, self.estimator.classes_, strict=True)]
        )

    @property
    def _labels(self) -> np.ndarray:
        return np.arange(len(self.classes)) if self.encoded else self.classes

    def _search(
        self, X: Block, labels: np.ndarray, weights: np.ndarray, folds: np.ndarray
    ) -> tuple[Self, HeldOut]:
        candidates = [self]
        if not is_auto(self.C):
            name = parameter_path(self.estimator, "C")
            estimators = (clone(self.estimator).set_params(**{name: C}) for C in np.unique(self.C).tolist())
            candidates = [replace(self, estimator=estimator, C="auto") for estimator in estimators]
        trials = [candidate._held_out(X, labels, weights, folds) for candidate in candidates]
        best = int(np.argmax([trial.accuracy for trial in trials]))
        fitted = candidates[best]._fitted(X, labels, weights)
        if self.decides:
            fitted.decide([X[:_PROBED_ROWS]])  # so that a fault shows while there is another way to try
        return fitted, trials[best]

    def _held_out(self, X: Block, labels: np.ndarray, weights: np.ndarray, folds: np.ndarray) -> HeldOut:
        scores = self.link.as_scores(np.zeros(labels.shape))
        decisions = self.link.decisions(scores) if self.decides else None
        for fold in np.unique(folds[folds >= 0]):
            train, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
            if self.decides and not labels[train].any(axis=0).all():
                continue  # a class is missing, so these rows stay undecided
            fitted = self._fitted(X[train], labels[train], weights[train])
            scores[test] = fitted.scores([X[test]])
            if decisions is not None:
                decisions[test] = fitted._decisions(X[test])
        return HeldOut(self.link, scores, labels, np.where(folds >= 0, weights, 0), decisions)

    def _fitted(self, X: Block, labels: np.ndarray, weights: np.ndarray) -> Self:
        is_weighted = takes_weights(self.estimator) and (weights != 1).any()
        options = {parameter_path(self.estimator, "sample_weight"): weights} if is_weighted else {}
        estimator = clone(self.estimator)
        if self.link.is_multilabel:
            estimator.fit(X, labels.astype(int), **options)
            return replace(self, estimator=estimator)
        estimator.fit(X, self._labels[labels.argmax(axis=1)], **options)
        fitted = replace(self, estimator=estimator)
        return replace(fitted, pairwise=fitted._scores_pairs(X[:: -(-len(labels) // _PROBED_ROWS)]))

    def _scores_pairs(self, X: Block) -> bool:
        """Three classes make three pairs, so there only agreement with `predict` can tell."""
        n_classes = len(self.classes)
        if n_classes == 2 or not hasattr(self.estimator, "decision_function"):
            return False
        scores = np.asarray(self.estimator.decision_function(X), np.float64).reshape(X.shape[0], -1)
        if scores.shape[1] != n_classes * (n_classes - 1) // 2:
            return False
        if n_classes > 3:
            return True
        decisions = self.decide([X])
        as_pairs, as_classes = (np.mean(s.argmax(axis=1) == decisions) for s in (_votes(scores, 3), scores))
        return bool(as_pairs > as_classes)


def last_step(classifier: Any) -> Any:
    return last_step(classifier.steps[-1][1]) if isinstance(classifier, Pipeline) else classifier


def parameter_path(classifier: Any, name: str) -> str:
    """The name by which a parameter reaches the last step."""
    if not isinstance(classifier, Pipeline):
        return name
    return f"{classifier.steps[-1][0]}__{parameter_path(classifier.steps[-1][1], name)}"


def takes_weights(classifier: Any) -> bool:
    return has_fit_parameter(last_step(classifier), "sample_weight")


def _warn_if_weights_are_lost(classifier: Any, weights: np.ndarray) -> None:
    step = last_step(classifier)
    if not (takes_weights(step) or isinstance(step, FrozenEstimator) or np.allclose(weights, weights[0])):
        warnings.warn(
            f"{type(step).__name__} takes no sample_weight, so class_weight has no effect on its training. "
            "Pass class_weight=None, or use a classifier that takes weights.",
            UserWarning,
            stacklevel=6,
        )


def _votes(pairs: np.ndarray, n_classes: int) -> np.ndarray:
    """Each class's wins, with ties broken by its summed margins. A positive margin favours a pair's first."""
    first, second = np.eye(n_classes)[np.array(list(combinations(range(n_classes), 2))).T]
    margins = pairs @ (first - second)
    return (pairs >= 0) @ first + (pairs < 0) @ second + margins / (3 * (np.abs(margins) + 1))
