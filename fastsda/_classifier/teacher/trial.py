"""Whether the teacher is any better than we are, judged on labelled rows that neither has trained on."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from fastsda._classifier.calibration import by_class
from fastsda._classifier.diagnostics import BLENDED, DROPPED, Diagnostic, is_near_chance
from fastsda._linear import HeldOut

_LEAST_EVIDENCE = 3.0  # in nats over all the rows; chance gives this much about once in a hundred times


class Verdict(NamedTuple):
    """How much of the teacher's logits, and of our own, make a label. At 0 the teacher is dropped."""

    teacher: float
    own: float
    diagnostics: list[Diagnostic]


def judge_teacher(theirs: HeldOut, ours: HeldOut, *, is_foreign: bool) -> Verdict:
    """Both hold logits of the same rows. `is_foreign` says that our skill will not reach the target."""
    if not is_near_chance(theirs) and (is_foreign or theirs.accuracy >= ours.accuracy):
        return Verdict(1.0, 0.0, [])
    facts = (
        f"On labelled rows that neither had seen, the teacher was right {theirs.accuracy:.0%} of the time, "
        f"and the model without it {ours.accuracy:.0%}."
    )
    cure = "A teacher that suits this language and task may do better."
    (teacher, own), loss = _best_blend([theirs.scores, ours.scores], ours)
    if is_near_chance(theirs) or _best_blend([ours.scores], ours)[1] - loss < _LEAST_EVIDENCE:
        message = f"{facts} The teacher added nothing, so it is not used. {cure}"
        return Verdict(0.0, 1.0, [Diagnostic(DROPPED, message)])
    message = (
        f"{facts} Their answers are blended, with {teacher / (teacher + own):.0%} for the teacher's. {cure}"
    )
    return Verdict(float(teacher), float(own), [Diagnostic(BLENDED, message)])


def _best_blend(logits: list[np.ndarray], rows: HeldOut) -> tuple[np.ndarray, float]:
    """The most likely weights of the logits, and their log loss over all the rows."""
    tables, weights = np.stack(list(map(by_class, logits))), rows.weights / rows.weights.mean()

    def loss(blend: np.ndarray) -> float:
        chances = log_softmax(np.tensordot(blend, tables, 1), axis=1)
        return -weights @ chances[np.arange(len(weights)), rows.labels]

    best = minimize(loss, np.full(len(logits), 0.5), bounds=[(0, 1.5)] * len(logits))
    return best.x, best.fun
