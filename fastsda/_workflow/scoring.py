"""How often a model is right on a labelled file."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from scipy.stats import binomtest

from fastsda._files import Label, LabelTally, Spelt
from fastsda._workflow.survey import Survey, positions_by_row

_READABLE_CLASSES = 12


@dataclass(frozen=True)
class ClassScores:
    """A measure is None where it would divide by zero: with no row of the class, or none given it."""

    n_rows: int
    recall: float | None
    precision: float | None
    f1: float


@dataclass(frozen=True)
class Scores:
    """`confusion[t, p]` rows of `classes[t]` were given `classes[p]`."""

    classes: list[Label]
    confusion: np.ndarray

    @property
    def n_rows(self) -> int:
        return int(self.confusion.sum())

    @property
    def accuracy(self) -> float:
        return int(self.confusion.trace()) / self.n_rows

    @property
    def accuracy_interval(self) -> tuple[float, float]:
        return wilson_interval(int(self.confusion.trace()), self.n_rows)

    @property
    def majority_rate(self) -> float:
        return int(self.confusion.sum(axis=1).max()) / self.n_rows

    @property
    def balanced_accuracy(self) -> float:
        """The mean recall of the classes that the file has."""
        recalls = [scores.recall for scores in self.by_class.values() if scores.recall is not None]
        return sum(recalls) / len(recalls)

    @property
    def by_class(self) -> dict[Label, ClassScores]:
        """For the classes that the file has, or that a row was given."""
        totals = self.confusion.diagonal(), self.confusion.sum(axis=1), self.confusion.sum(axis=0)
        return {
            label: ClassScores(
                n_rows=n_rows,
                recall=n_right / n_rows if n_rows else None,
                precision=n_right / n_given if n_given else None,
                f1=2 * n_right / (n_rows + n_given),
            )
            for label, (n_right, n_rows, n_given) in zip(
                self.classes, np.transpose(totals).tolist(), strict=True
            )
            if n_rows or n_given
        }

    @property
    def is_wide(self) -> bool:
        """Whether the confusion matrix is too large to read, so that its commonest mistakes say more."""
        return len(self.classes) > _READABLE_CLASSES

    def commonest_mistakes(self) -> list[tuple[Label, Label, int]]:
        """As (true class, class given, rows)."""
        mistakes = Counter({(t, p): int(n) for (t, p), n in np.ndenumerate(self.confusion) if n and t != p})
        return [
            (self.classes[t], self.classes[p], n) for (t, p), n in mistakes.most_common(_READABLE_CLASSES)
        ]


@dataclass(frozen=True)
class LabelScores:
    """For several labels a text. A label counts if the file has it, or a row was given it."""

    n_rows: int
    micro_f1: float
    macro_f1: float
    by_class: dict[Label, ClassScores]

    @classmethod
    def of(cls, classes: list[Label], truth: Any, given: Any, counts: np.ndarray) -> Self:
        """Both matrices have a column for each label, and a row that stands for some `counts` rows."""
        from sklearn.metrics import precision_recall_fscore_support

        # scikit-learn would take a single column for a class of each row, so there is a spare one.
        truth, given = (
            sp.hstack([sp.csr_array(each), sp.csr_array((len(counts), 1))], "csr") for each in (truth, given)
        )
        measure = partial(
            precision_recall_fscore_support, truth, given, sample_weight=counts, zero_division=np.nan
        )
        precision, recall, f1, n_rows = measure()
        by_class = {
            classes[k]: ClassScores(
                int(n_rows[k]),
                _known(recall[k]),
                _known(precision[k]),
                float(f1[k]),
            )
            for k in np.flatnonzero(~np.isnan(f1)).tolist()
        }
        micro, macro = (float(np.nan_to_num(measure(average=average)[2])) for average in ("micro", "macro"))
        return cls(int(counts.sum()), micro, macro, by_class)


def _known(measure: float) -> float | None:
    return None if np.isnan(measure) else float(measure)


def wilson_interval(count: int, total: int) -> tuple[float, float]:
    """The 95% interval for a share that was counted in a random sample."""
    low, high = binomtest(count, total).proportion_ci(method="wilson")
    return float(low), float(high)


def score(survey: Survey) -> tuple[Scores | LabelScores, list[str]]:
    """Run the survey, and compare its predictions with the labels. Also returns the notes on the file."""
    file = survey.texts.file
    labels = LabelTally(file, survey.classes)
    pairs: Counter[tuple[Spelt, Any]] = Counter()
    for batch, verdicts in survey:
        labels.add(batch)
        given = positions_by_row(verdicts.classes) if survey.is_multilabel else verdicts.classes.tolist()
        pairs.update(zip(batch.labels_of_documents, given, strict=True))
    labels.settle()
    if not (labels.classes or labels.sets):
        raise ValueError(f"{file.name} has no labels to score against. {file.choose('--label')}")

    if survey.is_multilabel:
        places, kept = (
            {label: k for k, label in enumerate(survey.classes)},
            [each for each in pairs if each[0] in labels.sets],
        )
        truth = _matrix(([places[label] for label in labels.sets[cell]] for cell, _ in kept), len(places))
        predicted, counts = (
            _matrix((row for _, row in kept), len(places)),
            np.array([pairs[each] for each in kept]),
        )
        return LabelScores.of(survey.classes, truth, predicted, counts), labels.notes
    confusion = np.zeros((len(survey.classes),) * 2, np.int64)
    for (spelling, position), n_rows in pairs.items():
        if isinstance(spelling, str) and (label := labels.classes.get(spelling)) is not None:
            confusion[survey.classes.index(label), position] += n_rows
    return Scores(survey.classes, confusion), labels.notes


def _matrix(rows: Iterable[Any], width: int) -> sp.csr_array:
    """From each row's positions."""
    rows = list(rows)
    columns, starts = np.array([k for row in rows for k in row], int), np.cumsum([0, *map(len, rows)])
    return sp.csr_array((np.ones(len(columns)), columns, starts), (len(rows), width))
