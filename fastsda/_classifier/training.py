"""From features to a calibrated classifier: train on the source, then adapt to the target."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from fastsda._classifier.anchor import Anchor, spread
from fastsda._classifier.calibration import Calibration
from fastsda._classifier.heads import fit_head, head_scores, refit_head
from fastsda._input.parameters import is_auto
from fastsda._linear import HeldOut, LinearClassifier, predicted_classes
from fastsda._utils.types import Block

_N_ROUNDS = 6
N_STEPS = 2 + _N_ROUNDS

#: Pseudo-labels are this much surer than the calibration. At 1 they would teach the model nothing new.
_BOLDNESS = 1.75

#: The most that the whole target may weigh, against the whole source.
_TARGET_WEIGHT = 3

_FEWEST_ROWS_A_CLASS = 50
_SMALLEST_SHARE = 0.2  # of an even share
_LEAST_SKILL = 0.2  # of the way from chance to perfect


class Trained(NamedTuple):
    head: Any
    calibration: Calibration
    validation_score: float
    self_trained: bool


@dataclass(frozen=True, eq=False)
class Training:
    """`parts` stand side by side, and hold the source's rows and then the target's."""

    parts: Sequence[Block]
    labels: np.ndarray
    weights: np.ndarray
    folds: np.ndarray
    prior: np.ndarray | None
    advance: Callable[[], object]

    def run(self, classifier: Any, C: Any, self_training: Any, n_threads: int | None) -> Trained:
        """The arguments are those of `TransferClassifier`."""
        is_ours, head = is_auto(classifier), classifier
        if isinstance(classifier, str):
            head = LinearClassifier(C=C, cautious=is_ours, n_threads=n_threads)
        head, held_out = self._fit(head, C, self.parts)
        calibration = Calibration.fit(*held_out)
        if self._n_target == 0:
            return Trained(head, self._by_bayes(calibration), held_out.accuracy, False)

        scores, anchor = self._target_scores(head, self.parts), None
        is_informed = self._has_enough_target and self._skill(held_out) >= _LEAST_SKILL
        plain = held_out, scores
        if is_ours and is_informed and len(self.parts) > 1:
            plain = self._plain_scores(head)
            # The input's scores shrink as the domains move apart, as confidence should. The code's do not.
            sharpness = Calibration.fit(*plain[0]).sharpness * spread(plain[1]) / spread(scores)
            calibration = replace(calibration, sharpness=min(sharpness, calibration.sharpness))
        if is_ours and is_informed and self.prior is None:
            anchor = Anchor.fit(*plain, held_out, scores)
            calibration = replace(calibration, offsets=anchor.offsets(scores))
        elif self.prior is None and not is_auto(self_training) and self_training:
            anchor = Anchor.holding(scores)
        if is_auto(self_training):
            self_training = is_ours and is_informed and self._has_every_class(scores + calibration.offsets)
        if self_training:
            head, calibration, scores = self._self_train(head, calibration, scores, anchor)
        if self.prior is not None and self._has_enough_target:
            calibration = calibration.dividing(scores, self.prior)
        else:
            calibration = self._by_bayes(calibration)
        return Trained(head, calibration, held_out.accuracy, bool(self_training))

    def _fit(self, head: Any, C: Any, parts: Sequence[Block]) -> tuple[Any, HeldOut]:
        source = [part[: len(self.labels)] for part in parts]
        fitted = fit_head(head, C, source, self.labels, self.weights, self.folds)
        self.advance()
        return fitted

    def _plain_scores(self, head: LinearClassifier) -> tuple[HeldOut, np.ndarray]:
        """What a model of the input alone makes of the source and the target."""
        plain, held_out = self._fit(clone(head).set_params(C=head.C_), head.C_, self.parts[:1])
        return held_out, self._target_scores(plain, self.parts[:1])

    def _self_train(
        self, head: Any, calibration: Calibration, scores: np.ndarray, anchor: Anchor | None
    ) -> tuple[Any, Calibration, np.ndarray]:
        """Label the target softly, train on source and target together, and repeat."""
        row_weight = self.weights.mean() * min(1, _TARGET_WEIGHT * len(self.labels) / self._n_target)
        logit_spread = calibration.sharpness * spread(scores)
        for _ in range(_N_ROUNDS):
            bold = replace(calibration, sharpness=_BOLDNESS * calibration.sharpness)
            if self.prior is not None:
                bold = bold.matching(scores, self.prior)
            costs = np.vstack([self._source_costs, row_weight * bold.probabilities(scores)])
            head = refit_head(head, self.parts, costs)
            scores = self._target_scores(head, self.parts)
            # Agreeing with its own labels widens the scores, but is no evidence: stay as sure as before.
            offsets = calibration.offsets if anchor is None else anchor.offsets(scores)
            calibration = Calibration(logit_spread / spread(scores), offsets)
            self.advance()
        return head, calibration, scores

    def _by_bayes(self, calibration: Calibration) -> Calibration:
        """Move from the source's weighted class shares to the prior, without looking at the target."""
        if self.prior is None:
            return calibration
        totals = self._source_costs.sum(axis=0)
        return calibration.reweighted(self.prior * totals.sum() / np.maximum(totals, 1e-12))

    def _target_scores(self, head: Any, parts: Sequence[Block]) -> np.ndarray:
        return head_scores(head, [part[len(self.labels) :] for part in parts])

    def _has_every_class(self, scores: np.ndarray) -> bool:
        """Self-training would invent a class that looks all but absent."""
        counts = np.bincount(predicted_classes(scores), minlength=self._n_classes)
        return self.prior is not None or counts.min() >= _SMALLEST_SHARE * counts.mean()

    def _skill(self, held_out: HeldOut) -> float:
        chance = self._source_costs.sum(axis=0).max() / self.weights.sum()
        return (held_out.accuracy - chance) / max(1 - chance, 1e-12)

    @property
    def _source_costs(self) -> np.ndarray:
        return np.eye(self._n_classes)[self.labels] * self.weights[:, None]

    @property
    def _n_classes(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def _n_target(self) -> int:
        return self.parts[0].shape[0] - len(self.labels)

    @property
    def _has_enough_target(self) -> bool:
        return self._n_target >= _FEWEST_ROWS_A_CLASS * self._n_classes
