"""Whether the teacher is any better than we are, judged on labelled rows that neither has trained on."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from fastsda._linear import HeldOut, assign_folds, duplicate_groups
from fastsda._model import Diagnostic, Link
from fastsda._pretrained.embedders import EmbeddingCache
from fastsda._pretrained.probe import LinearProbe

BLENDED = "teacher_blended"
DROPPED = "teacher_dropped"

# The probe gains nothing from more reviews than these. Short texts are harder and cheaper, so it gets more.
_SOURCE_CHARACTERS = 120_000
_SOURCE_ROWS = (256, 1500)

# Each class gets at least so many rows, unless that would pass the total.
_ROWS_A_CLASS = 40
_MAX_ROWS = 3100

_CURE = "A teacher that suits this language and task may do better."
_MIN_EVIDENCE = 3.0  # in nats over all the rows; chance gives this much about once in a hundred times


class Verdict(NamedTuple):
    """A label's logits are the probe's, plus the untaught model's times its weight."""

    #: None if the teacher is dropped.
    probe: LinearProbe | None
    untaught_weight: float = 0.0

    #: The probe's logits for source rows, if it stands alone.
    held_out: HeldOut | None = None

    diagnostics: tuple[Diagnostic, ...] = ()


def evaluate_teacher(
    teacher: EmbeddingCache,
    texts: list[str],
    labels: np.ndarray,
    strata: np.ndarray,
    weights: np.ndarray,
    ours: HeldOut,
    seed: int,
    *,
    is_foreign: bool,
) -> Verdict:
    """Fit a probe on a few source rows of each stratum, and compare it with our own logits for them.

    `is_foreign` says that our skill will not reach the target.
    """
    validated = np.arange(len(texts)) if ours.rows is None else ours.rows
    positions = np.full(len(texts), -1)  # in `ours`
    positions[validated[ours.weights > 0]] = np.flatnonzero(ours.weights > 0)
    rows = _source_rows(texts, strata, positions >= 0, ours.link, seed)

    # Each stratum keeps the weight that it has in the whole source.
    totals = np.bincount(strata, weights) * len(rows) / weights.sum()
    sampled_totals = np.bincount(strata[rows], weights[rows])
    row_weights = weights[rows] * (totals / np.maximum(sampled_totals, 1e-12))[strata[rows]]

    sample = [texts[row] for row in rows]
    folds = assign_folds(strata[rows], duplicate_groups(sample), seed)
    embeddings = teacher.embed(sample, "source texts")
    probe, theirs = LinearProbe.fit(
        embeddings, labels[rows], row_weights, folds, ours.link, teacher.settings.n_threads
    )
    positions = positions[rows if theirs.rows is None else rows[theirs.rows]]
    compared = replace(theirs, weights=np.where(positions >= 0, theirs.weights, 0))
    ours = replace(compared, scores=ours.scores[positions])
    if not compared.is_near_chance and (is_foreign or compared.accuracy >= ours.accuracy):
        return Verdict(probe, held_out=theirs)
    return _blended_or_dropped(probe, compared, ours)


def _source_rows(
    texts: list[str], strata: np.ndarray, is_preferred: np.ndarray, link: Link, seed: int
) -> np.ndarray:
    """As many of each stratum and, for several labels, as many more as there is room for."""
    order = np.random.default_rng(seed).permutation(len(strata))
    order = order[np.argsort(~is_preferred[order], kind="stable")]
    mean_length = float(np.mean([len(texts[row]) for row in order[: _SOURCE_ROWS[1]]]))
    n_rows = int(np.clip(_SOURCE_CHARACTERS / max(mean_length, 1), *_SOURCE_ROWS))
    present = np.unique(strata)
    each = max(n_rows // len(present), min(_ROWS_A_CLASS, _MAX_ROWS // len(present)), 2)
    rows = np.concatenate([order[strata[order] == stratum][:each] for stratum in present])
    n_others = _MAX_ROWS - len(rows) if link.is_multilabel else 0  # most rows say no to most labels
    return np.r_[rows, order[~np.isin(order, rows)][: max(n_others, 0)]]


def _blended_or_dropped(probe: LinearProbe, theirs: HeldOut, ours: HeldOut) -> Verdict:
    """Both hold logits of the same rows."""
    facts = (
        f"On labelled rows that neither had seen, the teacher scored {theirs.accuracy:.0%}, and the model "
        f"without it {ours.accuracy:.0%}."
    )
    (teacher_weight, own_weight), loss = _best_blend([theirs.scores, ours.scores], ours)
    if theirs.is_near_chance or _best_blend([ours.scores], ours)[1] - loss < _MIN_EVIDENCE:
        message = f"{facts} The teacher added nothing, so it is not used. {_CURE}"
        return Verdict(None, diagnostics=(Diagnostic(DROPPED, message),))
    share = teacher_weight / (teacher_weight + own_weight)
    message = f"{facts} Their answers are blended, with {share:.0%} for the teacher's. {_CURE}"
    return Verdict(
        probe.weighted(teacher_weight), float(own_weight), diagnostics=(Diagnostic(BLENDED, message),)
    )


def _best_blend(logits: list[np.ndarray], rows: HeldOut) -> tuple[np.ndarray, float]:
    """The likeliest weights of the logits, and their log loss over all the rows."""
    stacked = np.stack(logits)
    weights = rows.weights / rows.weights.mean()

    def loss(blend: np.ndarray) -> float:
        return weights @ rows.link.loss(np.tensordot(blend, stacked, 1), rows.labels)

    best = minimize(loss, np.full(len(logits), 0.5), bounds=[(0, 1.5)] * len(logits))
    return best.x, best.fun
