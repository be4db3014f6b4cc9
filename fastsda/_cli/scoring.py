"""How good a model's answers are, by scikit-learn's and SciPy's metrics."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.stats import binomtest, spearmanr
from sklearn.metrics import accuracy_score, confusion_matrix, precision_recall_fscore_support, roc_auc_score
from sklearn.preprocessing import MultiLabelBinarizer

from fastsda._files import Label
from fastsda._model import Model
from fastsda._report import ClassScores, Confusion, Scores


class Errors(NamedTuple):
    """Of a regressor. The names are those of `evaluate --json`."""

    rows: int
    mean_absolute_error: float

    #: Of the best single answer for all the rows, which is their median.
    baseline_error: float

    #: None if either side has only one value.
    spearman: float | None


def score_numbers(truth: np.ndarray, predictions: np.ndarray) -> Errors:
    has_order = np.ptp(truth) > 0 and np.ptp(predictions) > 0
    return Errors(
        len(truth),
        mean_absolute_error=float(np.abs(predictions - truth).mean()),
        baseline_error=float(np.abs(np.median(truth) - truth).mean()),
        spearman=float(spearmanr(truth, predictions).statistic) if has_order else None,
    )


def area_under_curve(first: np.ndarray, second: np.ndarray) -> float | None:
    """The ROC curve's, from the second class's probability in the rows of each class, if both have some."""
    if not (len(first) and len(second)):
        return None
    return float(roc_auc_score(np.repeat([False, True], [len(first), len(second)]), np.r_[first, second]))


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
