"""Labelled files: the sources of a fit, and the checked sample of a target."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, cast

import numpy as np

from fastsda._files import (
    Documents,
    Label,
    LabelTally,
    ReviewFile,
    collect,
    count_labels,
    label_key,
    listed,
    shown,
)
from fastsda.datasets import fetch_public_reviews

_FRACTION = re.compile(r"[+-]?\d*[.,]\d*[1-9]\d*(e[+-]?\d+)?")
_MOST_CODES = 50


@dataclass(frozen=True)
class Labelled:
    """The labelled rows of a file, in memory. `spellings` gives the class, or the labels, of each cell."""

    name: str

    #: How to choose another column of labels.
    advice: str

    X: Documents
    y: np.ndarray
    spellings: Mapping[Any, Label | frozenset[Label] | None]
    n_blank: int
    notes: list[str]

    @property
    def is_multilabel(self) -> bool:
        return isinstance(self.y[0], frozenset)

    @property
    def counts(self) -> dict[Label, int]:
        return count_labels(self.y)


def read_source(file: ReviewFile, *, is_partial: bool = False) -> Labelled:
    cure = (
        f"Put the labelled file first. {file.choose('--label')} Repeat it if each label has its own column."
    )
    return _read(LabelTally(file, is_partial=is_partial), None, cure)


def public_source() -> Labelled:
    reviews = fetch_public_reviews()
    return Labelled("the public reviews", "", reviews.X, cast(np.ndarray, reviews.y), {}, 0, [])


def read_checked(file: ReviewFile, classes: Sequence[Label], n_features: int | None) -> Labelled:
    """A label is one of the classes in any spelling, or a new one."""
    column = (
        "a column named 'label'" if file.label_column is None else f"the column {shown(file.label_column)}"
    )
    cure = f"Type each row's class in {column}, and save the file. The classes are {listed(classes)}."
    if file.label_column is None:
        cure += f" Or name another column. {file.choose(file.reading.label_option)}"
    return _read(LabelTally(file, classes), n_features, cure)


def _read(labels: LabelTally, n_features: int | None, cure: str) -> Labelled:
    reviews = collect(labels, n_features=n_features)
    if reviews.y is None:
        raise ValueError(f"{labels.file.name} has no labels. {cure}")
    name, advice = labels.file.name, labels.file.choose("--label")
    return Labelled(
        name,
        advice,
        reviews.X,
        reviews.y,
        labels.sets or labels.classes,
        reviews.n_no_label,
        reviews.notes,
    )


def pooled_labels(sources: Sequence[Labelled]) -> np.ndarray:
    """The labels of all the sources, each class spelt as the first source to have it spells it."""
    is_multilabel = any(source.is_multilabel for source in sources)
    for first, second in combinations(() if is_multilabel else sources, 2):
        _check_alike(first, second)
    spelling: dict[object, Label] = {}
    for source in sources:
        for label in source.counts:
            spelling.setdefault(label_key(label), label)
    spelt = {label: spelling[label_key(label)] for source in sources for label in source.counts}
    if is_multilabel:
        rows = (row if source.is_multilabel else [row] for source in sources for row in source.y.tolist())
        return np.array([frozenset(spelt[label] for label in row) for row in rows])
    _check_classes(sources, list(spelling.values()))
    return np.array([spelt[label] for source in sources for label in source.y.tolist()])


def _check_alike(first: Labelled, second: Labelled) -> None:
    """0 and 1 beside negative and positive are not four classes. But a file for each class is in order."""
    keys = [set(map(label_key, source.counts)) for source in (first, second)]
    is_numeric = [source.y.dtype.kind != "U" for source in (first, second)]
    if keys[0].isdisjoint(keys[1]) and (min(map(len, keys)) > 1 or is_numeric[0] != is_numeric[1]):
        raise ValueError(
            f"{first.name} has the labels {listed(first.counts)}, and {second.name} has "
            f"{listed(second.counts)}. Use the same labels in both or, if these are all different classes, "
            "join the files."
        )


def _check_classes(sources: Sequence[Labelled], classes: list[Label]) -> None:
    name = sources[0].name if len(sources) == 1 else "The labelled data"
    if len(classes) < 2:
        raise ValueError(
            f"{name} has only one label, {classes[0]!r}. Add rows of another, or check the column. "
            f"{sources[0].advice}"
        )
    # Decimals that recur are codes if they are few, or if there are two such as 1.1 and 1.10.
    fractions = [label for label in classes if _FRACTION.fullmatch(str(label))]
    has_twins = any(f"{label}0" in classes for label in fractions[:_MOST_CODES])
    n_rows = sum(len(source.y) for source in sources)
    if fractions and (2 * len(classes) > n_rows or (len(classes) > _MOST_CODES and not has_twins)):
        raise ValueError(
            f"{name} has labels such as {fractions[0]}, which are measurements and not classes. Group them "
            f"into classes, or check --stars and the column. {sources[0].advice}"
        )
