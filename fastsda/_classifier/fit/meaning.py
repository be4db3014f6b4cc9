"""Pretrained word vectors as a second view of the terms, which counts as much as validation says."""

from dataclasses import replace
from typing import Any

import numpy as np

from fastsda._classifier.fit.adaptation import Trained, train_on_source
from fastsda._classifier.fit.corpus import Corpus
from fastsda._classifier.fit.source import FEWEST_ROWS_A_CLASS
from fastsda._classifier.fit.task import LENT_WEIGHT, Task
from fastsda._classifier.scoring import Head
from fastsda._model import softmax

_EVENNESS = 0.5  # a rare word says less by its vector than by itself, so part of its weight is undone
_LENGTHS = (0.55, 0.25, 0)  # of the view, against the terms' 1


def train_with_meanings(head: Head, task: Task, features: Any, corpus: Corpus) -> tuple[Task, Trained]:
    """The task as it was if there are no vectors, or they are no help."""
    if corpus.meanings is None:
        return task, train_on_source(head, task)
    columns, vectors = corpus.meanings
    lent = np.where(np.isin(columns, corpus.lent[0] if corpus.lent else []), LENT_WEIGHT, 1)
    factors = (features.term_weights[columns] / lent) ** -_EVENNESS / lent
    longest = task.with_view(columns, vectors * factors[:, None].astype(np.float32), _LENGTHS[0])
    if task.has_few_rows and not task.is_multilabel:  # which cannot tell where scores usually lie, either
        first = train_on_source(head, longest)
        is_placed = task.prior is None and task.n_target >= FEWEST_ROWS_A_CLASS * task.n_classes
        return longest, replace(first, offsets=-first.target_scores.mean(axis=0)) if is_placed else first
    tasks = (longest.with_last_view_scaled(length / _LENGTHS[0]) if length else task for length in _LENGTHS)
    return min(((each, train_on_source(head, each)) for each in tasks), key=lambda trial: _loss(trial[1]))


def _loss(trained: Trained) -> float:
    """The log loss of the held-out rows."""
    scores, labels, weights, *_ = trained.held_out
    if labels.ndim == 2:
        logits = trained.held_out_logits
        return float(weights @ (np.logaddexp(0, logits) - labels * logits).sum(axis=1))
    chances = softmax(trained.sharpness * scores)[np.arange(len(labels)), labels]
    return float(-weights @ np.log(chances + 1e-12))
