"""The results of a pass over a file, which the page, the terminal and the JSON all show."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from fastsda._files import Label
from fastsda._model import Diagnostic, Share
from fastsda._report.groups import Breakdowns
from fastsda._report.highlights import Highlights
from fastsda._report.themes import ThemeCollector

_MAX_READABLE_CLASSES = 12


@dataclass(frozen=True)
class Findings:
    """What a model makes of a file.

    Attributes
    ----------
    file : str
    is_multilabel : bool
    n_rows, n_texts, n_no_text : int
    n_given : int
        The rows of a partly labelled file that have a label already.
    n_no_known_term : int
        The texts about which the model knows nothing.
    n_deferred : int or None
        The texts that the teacher answered. None if the model does not defer.
    predictions : {label: count}
    prior : {label: share}
        The shares that the predictions assume. Both are empty for a regressor, which has no classes.
    shares : {label: Share} or None
        None unless the model is calibrated, and the file has a text.
    n_checked : int
        The rows that the model was calibrated on.
    groups : Breakdowns or None
    diagnostics : list of Diagnostic
    highlights : Highlights or None
        Only if they were asked for.
    for_themes : ThemeCollector or None
        With the highlights, if the documents are texts.
    """

    file: str
    is_multilabel: bool
    n_rows: int
    n_texts: int
    n_no_text: int
    n_given: int
    n_no_known_term: int
    n_deferred: int | None
    predictions: dict[Label, int]
    prior: dict[Label, float]
    shares: dict[Label, Share] | None
    n_checked: int
    groups: Breakdowns | None
    diagnostics: list[Diagnostic]
    highlights: Highlights | None
    for_themes: ThemeCollector | None


@dataclass(frozen=True)
class ClassScores:
    """A measure is None where it would divide by zero: with no row of the class, or none given it."""

    n_rows: int
    recall: float | None
    precision: float | None
    f1: float


@dataclass(frozen=True)
class Confusion:
    """What needs one label a text. `matrix[t, p]` rows of `classes[t]` were given `classes[p]`."""

    classes: list[Label]
    matrix: np.ndarray
    accuracy: float
    accuracy_interval: tuple[float, float]
    balanced_accuracy: float
    majority_rate: float

    @property
    def is_wide(self) -> bool:
        """Whether the matrix is too large to read, so that its commonest mistakes say more."""
        return len(self.classes) > _MAX_READABLE_CLASSES

    def commonest_mistakes(self) -> list[tuple[Label, Label, int]]:
        """As (true class, class given, rows)."""
        mistakes = Counter({(t, p): int(n) for (t, p), n in np.ndenumerate(self.matrix) if n and t != p})
        commonest = mistakes.most_common(_MAX_READABLE_CLASSES)
        return [(self.classes[t], self.classes[p], n_rows) for (t, p), n_rows in commonest]


@dataclass(frozen=True)
class Scores:
    """How often a model is right. A class counts if the file has it, or a row was given it."""

    n_rows: int
    by_class: dict[Label, ClassScores]
    micro_f1: float
    macro_f1: float
    confusion: Confusion | None
