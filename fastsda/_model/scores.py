"""Scores have a column for each class or, for two classes, one column that favours the second."""

from typing import NamedTuple

import numpy as np


class Scored(NamedTuple):
    scores: np.ndarray

    #: False for a document without a known word.
    known: np.ndarray

    #: The positions of the classes that the user's classifier chose, if it has the last word.
    decisions: np.ndarray | None = None

    #: How many documents the teacher answered.
    n_deferred: int = 0


def by_class(scores: np.ndarray) -> np.ndarray:
    return scores if scores.shape[-1] > 1 else np.concatenate([np.zeros_like(scores), scores], axis=-1)


def as_scores(logits: np.ndarray) -> np.ndarray:
    """From a column for each class."""
    return logits if logits.shape[-1] > 2 else logits[..., 1:] - logits[..., :1]


def predicted_classes(scores: np.ndarray) -> np.ndarray:
    return (scores[:, 0] > 0).astype(np.intp) if scores.shape[1] == 1 else scores.argmax(axis=1)


def softmax(logits: np.ndarray) -> np.ndarray:
    logits = by_class(logits)
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.clip(logits, -30, 30)))


def logit(probabilities: np.ndarray) -> np.ndarray:
    return np.log(probabilities) - np.log1p(-probabilities)


def margins_of(logits: np.ndarray) -> np.ndarray:
    """How far each row's favourite class leads its second."""
    second, first = np.partition(by_class(logits), -2, axis=1)[:, -2:].T
    return first - second


def widening(known: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """From logits of the known classes to those of all. A new class starts midway between the others."""
    matrix = np.array([[old == new for new in classes.tolist()] for old in known.tolist()], np.float64)
    return np.where(matrix.any(axis=0), matrix, 1 / len(known))
