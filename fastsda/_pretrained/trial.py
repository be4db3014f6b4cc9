"""Whether the teacher is any better than we are, judged on labelled rows that neither has trained on."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from fastsda._linear import HeldOut, HeldOutLabels, assign_folds, duplicate_groups
from fastsda._model import Diagnostic, by_class
from fastsda._pretrained.embedders import Encodings
from fastsda._pretrained.reader import Reader
from fastsda._shares import fit_sharpness

BLENDED, DROPPED = "teacher_blended", "teacher_dropped"

# The reader gains nothing from more reviews than these. Short texts are harder and cheaper, so it gets more.
_SOURCE_ROWS, _FEWEST_SOURCE_ROWS_A_CLASS = 256, 40
_SOURCE_CHARACTERS, _MOST_SOURCE_ROWS = 120_000, 1500
_MOST_ROWS_FOR_LABELS = 3000  # a rare one needs many

_CURE = "A teacher that suits this language and task may do better."
_LEAST_EVIDENCE = 3.0  # in nats over all the rows; chance gives this much about once in a hundred times


class Verdict(NamedTuple):
    """How much of the teacher's logits, and of our own, make a label."""

    teacher: float
    own: float
    diagnostics: list[Diagnostic]

    #: It gives the teacher's part. None if the teacher is dropped.
    reader: Reader | None = None


def rows_to_teach(texts: list[str], n_taught: int, seed: int) -> np.ndarray:
    """The rows of up to `n_taught` different texts, drawn at random."""
    first_rows = dict[str, int]()
    for row in np.random.default_rng(seed).permutation(len(texts)).tolist():
        if texts[row].strip():
            first_rows.setdefault(texts[row], row)
    if not first_rows:
        raise ValueError("Every target text is blank, so the teacher has none to label. Check X_target.")
    return np.sort(list(first_rows.values())[:n_taught])


def try_teacher(
    teacher: Encodings,
    texts: list[str],
    labels: np.ndarray,
    weights: np.ndarray,
    ours: HeldOut,
    seed: int,
    is_foreign: bool,
) -> Verdict:
    """Fit a reader on a few source rows of each class, and compare it with our own model on them.

    `is_foreign` says that our skill will not reach the target.
    """
    validated = slice(None) if ours.rows is None else ours.rows
    own, counts = np.zeros((len(labels), ours.scores.shape[1])), np.zeros(len(labels), bool)
    own[validated] = fit_sharpness(ours.scores, ours.targets, ours.weights) * ours.scores
    counts[validated] = ours.weights > 0
    rows = _source_rows(texts, labels, counts, seed)

    # Each class keeps the weight that it has in the whole source.
    shares, texts = np.bincount(labels, weights) / weights.sum(), [texts[row] for row in rows]
    labels, weights = labels[rows], weights[rows]
    weights = weights * (len(rows) * shares / np.maximum(np.bincount(labels, weights), 1e-12))[labels]
    folds = assign_folds(labels, duplicate_groups(texts), seed)
    embeddings = teacher.embed(texts, "source texts")
    reader, theirs = Reader.fit(embeddings, labels, weights, folds, teacher.running.n_threads)
    if theirs.rows is not None:
        rows, labels, weights = rows[theirs.rows], labels[theirs.rows], weights[theirs.rows]
    ours = HeldOut(own[rows], labels, weights * counts[rows])
    verdict = _judge(theirs._replace(weights=ours.weights), ours, is_foreign=is_foreign)
    part = verdict.teacher
    return verdict._replace(reader=Reader(part * reader.coef, part * reader.intercept)) if part else verdict


def try_teacher_on_labels(
    teacher: Encodings, texts: list[str], ours: HeldOutLabels, seed: int, is_foreign: bool
) -> Verdict:
    """As `try_teacher`, for several labels a text. `ours` holds logits, of these texts."""
    rows = np.sort(np.random.default_rng(seed).permutation(len(texts))[:_MOST_ROWS_FOR_LABELS])
    texts, labels, weights = [texts[row] for row in rows], ours.labels[rows], ours.weights[rows]
    folds = assign_folds(labels.argmax(axis=1), duplicate_groups(texts), seed)
    embeddings = teacher.embed(texts, "source texts")
    reader, theirs = Reader.fit(embeddings, labels, weights, folds, teacher.running.n_threads)
    # Each answer, to each label for each row, is a row with two classes.
    cells = HeldOut(ours.scores[rows].reshape(-1, 1), labels.ravel() * 1, np.repeat(weights, labels.shape[1]))
    (part, own), loss = _best_blend([theirs.scores.reshape(-1, 1), cells.scores], cells)
    if is_foreign:
        part, own = 1.0, 0.0
    elif theirs.is_near_chance or _best_blend([cells.scores], cells)[1] - loss < _LEAST_EVIDENCE:
        message = (
            f"On labelled rows that neither had seen, the teacher added nothing, so it is not used. {_CURE}"
        )
        return Verdict(0.0, 1.0, [Diagnostic(DROPPED, message)])
    return Verdict(float(part), float(own), [], Reader(part * reader.coef, part * reader.intercept))


def _source_rows(texts: list[str], labels: np.ndarray, is_preferred: np.ndarray, seed: int) -> np.ndarray:
    order, n_classes = np.random.default_rng(seed).permutation(len(labels)), labels.max() + 1
    order = order[np.argsort(~is_preferred[order], kind="stable")]
    mean_length = float(np.mean([len(texts[row]) for row in order[:_MOST_SOURCE_ROWS]]))
    n_rows = int(np.clip(_SOURCE_CHARACTERS / max(mean_length, 1), _SOURCE_ROWS, _MOST_SOURCE_ROWS))
    each = max(_FEWEST_SOURCE_ROWS_A_CLASS, n_rows // n_classes)
    return np.concatenate([order[labels[order] == k][:each] for k in range(n_classes)])


def _judge(theirs: HeldOut, ours: HeldOut, *, is_foreign: bool) -> Verdict:
    """Both hold logits of the same rows."""
    if not theirs.is_near_chance and (is_foreign or theirs.accuracy >= ours.accuracy):
        return Verdict(1.0, 0.0, [])
    facts = (
        f"On labelled rows that neither had seen, the teacher was right {theirs.accuracy:.0%} of the time, "
        f"and the model without it {ours.accuracy:.0%}."
    )
    (teacher, own), loss = _best_blend([theirs.scores, ours.scores], ours)
    if theirs.is_near_chance or _best_blend([ours.scores], ours)[1] - loss < _LEAST_EVIDENCE:
        message = f"{facts} The teacher added nothing, so it is not used. {_CURE}"
        return Verdict(0.0, 1.0, [Diagnostic(DROPPED, message)])
    message = (
        f"{facts} Their answers are blended, with {teacher / (teacher + own):.0%} for the teacher's. {_CURE}"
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
