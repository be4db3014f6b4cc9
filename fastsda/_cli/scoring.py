"""How often a model's decisions are right, by scikit-learn's metrics."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.stats import binomtest
from sklearn.metrics import accuracy_score, confusion_matrix, precision_recall_fscore_support
from sklearn.preprocessing import MultiLabelBinarizer

from fastsda._files import Label
from fastsda._model import Model
from fastsda._report import ClassScores, Confusion, Scores


def score_decisions(model: Model, labels: Any, decisions: Any, counts: Sequence[int] | None = None) -> Scores:
    """Both matrices have a column for each class, and their kth row stands for `counts[k]` rows, or one."""
    classes = model.classes.tolist()
    weights = np.ones(labels.shape[0], np.int64) if counts is None else np.array(counts)
    labels, decisions = _indicators(labels), _indicators(decisions)
    measure = partial(
        precision_recall_fscore_support, labels, decisions, sample_weight=weights, zero_division=np.nan
    )
    precision, recall, f1, support = measure()
    by_class = {
        classes[k]: ClassScores(int(support[k]), _defined(recall[k]), _defined(precision[k]), float(f1[k]))
        for k in np.flatnonzero(~np.isnan(f1)).tolist()
    }
    micro_f1, macro_f1 = (_defined(measure(average=average)[2]) or 0.0 for average in ("micro", "macro"))
    confusion = None
    if not model.link.is_multilabel:
        confusion = _confusion(classes, labels.indices, decisions.indices, weights, recall)
    return Scores(int(weights.sum()), by_class, micro_f1, macro_f1, confusion)


def indicator_matrix(rows: Sequence[Sequence[int]], n_classes: int) -> sp.csr_array:
    """From the positions of each row's classes."""
    return sp.csr_array(MultiLabelBinarizer(classes=range(n_classes), sparse_output=True).fit_transform(rows))


def wilson_interval(count: int, total: int) -> tuple[float, float]:
    """The 95% interval for a share that was counted in a random sample."""
    low, high = binomtest(count, total).proportion_ci(method="wilson")
    return float(low), float(high)


def _indicators(matrix: Any) -> sp.csr_array:
    """With a spare column, since scikit-learn would take a single one for the class of each row."""
    spare = sp.csr_array((matrix.shape[0], 1), dtype=np.int8)
    return sp.csr_array(sp.hstack([sp.csr_array(matrix), spare]))


def _confusion(
    classes: list[Label], true: np.ndarray, given: np.ndarray, counts: np.ndarray, recall: np.ndarray
) -> Confusion:
    matrix = confusion_matrix(true, given, labels=range(len(classes)), sample_weight=counts)
    n_rows = int(matrix.sum())
    return Confusion(
        classes,
        matrix,
        accuracy=float(accuracy_score(true, given, sample_weight=counts)),
        accuracy_interval=wilson_interval(int(matrix.trace()), n_rows),
        balanced_accuracy=float(np.nanmean(recall)),
        majority_rate=int(matrix.sum(axis=1).max()) / n_rows,
    )


def _defined(measure: float) -> float | None:
    return None if np.isnan(measure) else float(measure)
