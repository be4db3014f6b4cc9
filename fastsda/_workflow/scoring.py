"""How often a model is right on a labelled file."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy.stats import binomtest

from fastsda._files import Label, LabelTally
from fastsda._workflow.survey import Survey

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


def wilson_interval(count: int, total: int) -> tuple[float, float]:
    """The 95% interval for a share that was counted in a random sample."""
    low, high = binomtest(count, total).proportion_ci(method="wilson")
    return float(low), float(high)


def score(survey: Survey) -> tuple[Scores, list[str]]:
    """Run the survey, and compare its predictions with the labels. Also returns the notes on the file."""
    file = survey.texts.file
    labels = LabelTally(file, survey.classes)
    pairs: Counter[tuple[str | None, int]] = Counter()
    for batch, verdicts in survey:
        labels.add(batch)
        pairs.update(zip(batch.labels_of_documents, verdicts.classes.tolist(), strict=True))
    labels.settle()
    if not labels.classes:
        raise ValueError(f"{file.name} has no labels to score against. {file.choose('--label')}")

    confusion = np.zeros((len(survey.classes),) * 2, np.int64)
    for (spelling, predicted), n_rows in pairs.items():
        if spelling is not None and (label := labels.classes.get(spelling)) is not None:
            confusion[survey.classes.index(label), predicted] += n_rows
    return Scores(survey.classes, confusion), labels.notes
