"""From features to a calibrated classifier: train on the source, then adapt to the target."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from sklearn.base import clone

from fastsda._classifier.anchor import Anchor, spread
from fastsda._classifier.calibration import Calibration
from fastsda._classifier.caution import blend, risk, trust
from fastsda._classifier.features import Features
from fastsda._classifier.heads import Examples, Head, LinearHead
from fastsda._input.matrix import as_sparse
from fastsda._input.parameters import is_auto
from fastsda._linear import HeldOut, predicted_classes
from fastsda._utils.types import Block, is_sparse

_N_ROUNDS = 4
N_STEPS = 3 + _N_ROUNDS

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


class _Plain(NamedTuple):
    """A model of the input alone, and what it makes of the source and the target."""

    head: Head
    held_out: HeldOut
    scores: np.ndarray


@dataclass(frozen=True, eq=False)
class Training:
    """`parts` stand side by side, and hold the source's rows and then the target's."""

    parts: Sequence[Block]
    examples: Examples
    prior: np.ndarray | None
    advance: Callable[[], object]

    #: What made the parts for the "auto" classifier, whose first part is the input. None for any other.
    features: Features | None

    def run(self, head: Head, *, self_training: bool | Literal["auto"]) -> Trained:
        """Fit the head in place."""
        held_out, is_ours = self._fit(head, self.parts), self.features is not None
        calibration = Calibration.fit(held_out)
        if self._n_target == 0:
            return Trained(self._by_bayes(calibration), held_out, False)

        scores, anchor = self._target_scores(head, self.parts), None
        is_informed = self._has_enough_target and skill(held_out) >= _LEAST_SKILL
        plain = _Plain(head, held_out, scores)
        if is_ours and len(self.parts) > 1:
            plain = self._fit_plain(head, self.parts[0])
            # The input's scores shrink as the domains move apart, as confidence should. The code's do not.
            sharpness = Calibration.fit(plain.held_out).sharpness * spread(plain.scores) / spread(scores)
            calibration = replace(calibration, sharpness=min(sharpness, calibration.sharpness))
        if is_ours and is_informed and self.prior is None:
            anchor = Anchor.fit(plain.held_out, plain.scores, held_out, scores)
            calibration = replace(calibration, offsets=anchor.offsets(scores))
        elif self.prior is None and not is_auto(self_training) and self_training:
            anchor = Anchor.holding(scores)
        kept = 1.0 if self_training and not is_auto(self_training) else self._trust(plain)
        if is_auto(self_training):
            is_safe = is_informed and kept > 0 and self._has_every_class(scores + calibration.offsets)
            self_training = is_ours and is_safe
        if self_training:
            calibration, scores = self._self_train(head, calibration, scores, anchor)
        if self.features is not None and kept < 1:
            calibration = self._retreat(head, self.features, calibration, scores, kept)
        if self.prior is not None and self._has_enough_target:
            calibration = calibration.dividing(scores, self.prior)
        else:
            calibration = self._by_bayes(calibration)
        return Trained(calibration, held_out, bool(self_training))

    def _fit(self, head: Head, parts: Sequence[Block]) -> HeldOut:
        held_out = head.fit([part[: len(self.examples)] for part in parts], self.examples)
        self.advance()
        return held_out

    def _fit_plain(self, head: Head, inputs: Block) -> _Plain:
        plain = LinearHead(clone(head.estimator).set_params(C=head.C_))
        return _Plain(plain, self._fit(plain, [inputs]), self._target_scores(plain, [inputs]))

    def _trust(self, plain: _Plain) -> float:
        if self.features is None or self.prior is not None or not is_sparse(inputs := self.parts[0]):
            return 1.0
        source, target = inputs[: len(self.examples)], inputs[len(self.examples) :]
        found = risk(source, target, plain.head.estimator.coef_, plain.held_out, plain.scores)
        return trust(found, self._n_target, has_wide_code=self.features.has_wide_code)

    def _retreat(
        self, head: Head, features: Features, calibration: Calibration, scores: np.ndarray, kept: float
    ) -> Calibration:
        """Keep this share of the head's logits, and take the rest from a model that has not adapted."""
        inputs, n_source = as_sparse(self.parts[0]), len(self.examples)
        target = inputs[n_source:]
        source, factors = features.unadapted(inputs[:n_source], target)
        safe = clone(head.estimator)
        scale = Calibration.fit(self._fit(LinearHead(safe), [source])).sharpness / calibration.sharpness
        coef = factors * safe.coef_
        # Blind to the change of domain, it may be much the surer of the two, and would then drown the other.
        scale = min(scale, spread(scores) / spread(target @ coef.T))
        blend(head.estimator, kept, scale * coef, scale * safe.intercept_)
        return replace(calibration, offsets=kept * calibration.offsets)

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
