"""From features to a calibrated classifier: train on the source, then adapt to the target."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from sklearn.base import clone

from fastsda._classifier.anchor import Anchor, spread
from fastsda._classifier.calibration import Calibration
from fastsda._classifier.heads import Examples, Head, LinearHead
from fastsda._input.parameters import is_auto
from fastsda._linear import HeldOut, predicted_classes
from fastsda._utils.types import Block

_N_ROUNDS = 4
N_STEPS = 2 + _N_ROUNDS

#: Pseudo-labels are this much surer than the calibration. At 1 they would teach the model nothing new.
_BOLDNESS = 1.75

#: The most that the whole target may weigh, against the whole source.
_TARGET_WEIGHT = 2

FEWEST_ROWS_A_CLASS = 50
_SMALLEST_SHARE = 0.2  # of an even share
_LEAST_SKILL = 0.2


class Trained(NamedTuple):
    calibration: Calibration
    held_out: HeldOut
    self_trained: bool


@dataclass(frozen=True, eq=False)
class Training:
    """`parts` stand side by side, and hold the source's rows and then the target's."""

    parts: Sequence[Block]
    examples: Examples
    prior: np.ndarray | None
    advance: Callable[[], object]

    def run(self, head: Head, *, is_ours: bool, self_training: bool | Literal["auto"]) -> Trained:
        """Fit the head in place. `is_ours` means the "auto" classifier, whose first part is the input."""
        held_out = self._fit(head, self.parts)
        calibration = Calibration.fit(held_out)
        if self._n_target == 0:
            return Trained(self._by_bayes(calibration), held_out, False)

        scores, anchor = self._target_scores(head, self.parts), None
        is_informed = self._has_enough_target and skill(held_out) >= _LEAST_SKILL
        plain = held_out, scores
        if is_ours and is_informed and len(self.parts) > 1:
            plain = self._plain_scores(head)
            # The input's scores shrink as the domains move apart, as confidence should. The code's do not.
            sharpness = Calibration.fit(plain[0]).sharpness * spread(plain[1]) / spread(scores)
            calibration = replace(calibration, sharpness=min(sharpness, calibration.sharpness))
        if is_ours and is_informed and self.prior is None:
            anchor = Anchor.fit(*plain, held_out, scores)
            calibration = replace(calibration, offsets=anchor.offsets(scores))
        elif self.prior is None and not is_auto(self_training) and self_training:
            anchor = Anchor.holding(scores)
        if is_auto(self_training):
            self_training = is_ours and is_informed and self._has_every_class(scores + calibration.offsets)
        if self_training:
            calibration, scores = self._self_train(head, calibration, scores, anchor)
        if self.prior is not None and self._has_enough_target:
            calibration = calibration.dividing(scores, self.prior)
        else:
            calibration = self._by_bayes(calibration)
        return Trained(calibration, held_out, bool(self_training))

    def _fit(self, head: Head, parts: Sequence[Block]) -> HeldOut:
        held_out = head.fit([part[: len(self.examples)] for part in parts], self.examples)
        self.advance()
        return held_out

    def _plain_scores(self, head: Head) -> tuple[HeldOut, np.ndarray]:
        """What a model of the input alone makes of the source and the target."""
        plain = LinearHead(clone(head.estimator).set_params(C=head.C_))
        return self._fit(plain, self.parts[:1]), self._target_scores(plain, self.parts[:1])

    def _self_train(
        self, head: Head, calibration: Calibration, scores: np.ndarray, anchor: Anchor | None
    ) -> tuple[Calibration, np.ndarray]:
        """Label the target softly, train on source and target together, and repeat."""
        n_source, mean_weight = len(self.examples), self.examples.weights.mean()
        row_weight = mean_weight * min(1, _TARGET_WEIGHT * n_source / self._n_target)
        logit_spread, refit = calibration.sharpness * spread(scores), head.refitter(self.parts, mean_weight)
        for _ in range(_N_ROUNDS):
            bold = replace(calibration, sharpness=_BOLDNESS * calibration.sharpness)
            if self.prior is not None:
                bold = bold.matching(scores, self.prior)
            scores = refit(np.vstack([self.examples.costs, row_weight * bold.probabilities(scores)]))[
                n_source:
            ]
            # Agreeing with its own labels widens the scores, but is no evidence: stay as sure as before.
            offsets = calibration.offsets if anchor is None else anchor.offsets(scores)
            calibration = Calibration(logit_spread / spread(scores), offsets)
            self.advance()
        return calibration, scores

    def _by_bayes(self, calibration: Calibration) -> Calibration:
        """Move from the source's weighted class shares to the prior, without looking at the target."""
        if self.prior is None:
            return calibration
        return calibration.reweighted(self.prior / np.maximum(self.examples.shares, 1e-12))

    def _target_scores(self, head: Head, parts: Sequence[Block]) -> np.ndarray:
        return head.scores([part[len(self.examples) :] for part in parts])

    def _has_every_class(self, scores: np.ndarray) -> bool:
        """Self-training would invent a class that looks all but absent."""
        counts = np.bincount(predicted_classes(scores), minlength=self.examples.n_classes)
        return self.prior is not None or counts.min() >= _SMALLEST_SHARE * counts.mean()

    @property
    def _n_target(self) -> int:
        return self.parts[0].shape[0] - len(self.examples)

    @property
    def _has_enough_target(self) -> bool:
        return self._n_target >= FEWEST_ROWS_A_CLASS * self.examples.n_classes


def chance(held_out: HeldOut) -> float:
    """The accuracy of always naming the class of the greatest weight."""
    return float(np.bincount(held_out.labels, held_out.weights).max() / held_out.weights.sum())


def skill(held_out: HeldOut) -> float:
    """How much of the way from chance to perfect the accuracy has come."""
    return (held_out.accuracy - chance(held_out)) / max(1 - chance(held_out), 1e-12)
