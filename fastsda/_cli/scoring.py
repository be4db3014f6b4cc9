"""How good a model's answers are. These agree with scikit-learn, whose import would take most of the time."""

from collections import Counter
from collections.abc import Mapping
from statistics import NormalDist
from typing import NamedTuple, TypeAlias

import numpy as np

from fastsda._cli.prediction import positions_by_row
from fastsda._files import Label
from fastsda._model import Model
from fastsda._report import ClassScores, Confusion, Scores
from fastsda._utils.ranks import rank_correlation

#: How many rows have these true classes and these given ones, each by its position.
Outcomes: TypeAlias = Mapping[tuple[tuple[int, ...], tuple[int, ...]], int]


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
        spearman=rank_correlation(truth, predictions) if has_order else None,
    )


def score_decisions(model: Model, labels: np.ndarray, decisions: np.ndarray) -> Scores:
    """Both matrices have a column for each class."""
    return score_outcomes(
        model, Counter(zip(positions_by_row(labels), positions_by_row(decisions), strict=True))
    )


def score_outcomes(model: Model, outcomes: Outcomes) -> Scores:
    classes = model.classes.tolist()
    n_true, n_given, n_right = Counter[int](), Counter[int](), Counter[int]()
    for (true, given), n_rows in outcomes.items():
        for counts, positions in (n_true, true), (n_given, given), (n_right, {*true} & {*given}):
            counts.update(dict.fromkeys(positions, n_rows))
    by_class = {
        classes[k]: ClassScores(
            n_true[k],
            n_right[k] / n_true[k] if n_true[k] else None,
            n_right[k] / n_given[k] if n_given[k] else None,
            2 * n_right[k] / (n_true[k] + n_given[k]),
        )
        for k in sorted(n_true + n_given)
    }
    micro_f1 = 2 * n_right.total() / max(n_true.total() + n_given.total(), 1)
    macro_f1 = sum(own.f1 for own in by_class.values()) / max(len(by_class), 1)
    confusion = None if model.link.is_multilabel else _confusion(classes, outcomes)
    return Scores(sum(outcomes.values()), by_class, micro_f1, macro_f1, confusion)


def wilson_interval(count: int, total: int) -> tuple[float, float]:
    """The 95% interval for a share that was counted in a random sample."""
    z = NormalDist().inv_cdf(0.975)
    centre = (count + z**2 / 2) / (total + z**2)
    radius = z * (count * (total - count) / total + z**2 / 4) ** 0.5 / (total + z**2)
    return centre - radius if count else 0.0, centre + radius if count < total else 1.0


def _confusion(classes: list[Label], outcomes: Outcomes) -> Confusion:
    matrix = np.zeros((len(classes), len(classes)), np.int64)
    for ([true], [given]), count in outcomes.items():
        matrix[true, given] = count
    n_true = matrix.sum(axis=1)
    n_rows, n_right = int(n_true.sum()), int(matrix.trace())
    return Confusion(
        classes,
        matrix,
        accuracy=n_right / n_rows,
        accuracy_interval=wilson_interval(n_right, n_rows),
        balanced_accuracy=float(np.mean(matrix.diagonal()[n_true > 0] / n_true[n_true > 0])),
        majority_rate=int(n_true.max()) / n_rows,
    )
