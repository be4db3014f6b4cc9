"""Labelled files: the sources of a fit, and the checked sample of a target."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations, compress
from typing import Any, cast

import numpy as np

from fastsda._cli.printing import say_read, tally
from fastsda._files import (
    Documents,
    Label,
    LabelTally,
    ReviewFile,
    ScoreReader,
    Spelt,
    collect,
    count_labels,
    label_key,
    listed,
    shown,
)
from fastsda._input.documents import join_documents
from fastsda.datasets import fetch_public_reviews

_FRACTION = re.compile(r"[+-]?\d*[.,]\d*[1-9]\d*(e[+-]?\d+)?")
_MAX_CODES = 50


@dataclass(frozen=True)
class LabelledRows:
    name: str
    X: Documents
    y: np.ndarray

    #: How many rows each entry of `y` stands for, if the texts are not in memory.
    repeats: np.ndarray | None = None

    is_multilabel: bool = False
    is_numeric: bool = False

    #: The labels of each cell that is no blank. Three stars have none.
    cells: Mapping[Spelt, frozenset[Label]] = field(default_factory=dict)

    #: What stood between several labels in a cell.
    separator: str = ""

    n_blank: int = 0
    notes: Sequence[str] = ()

    #: How to choose another column of labels.
    advice: str = ""

    @cached_property
    def counts(self) -> dict[Label, int]:
        return {} if self.is_numeric else count_labels(self.y, self.repeats)

    @property
    def n_rows(self) -> int:
        return len(self.y) if self.repeats is None else int(self.repeats.sum())

    def say(self, kind: str) -> None:
        found = tally(self.counts)
        if self.is_numeric:
            mean = np.average(self.y, weights=self.repeats)
            found = f"scores from {self.y.min():g} to {self.y.max():g}, with a mean of {mean:.3g}"
        say_read(self.name, [*self.notes, f"{self.n_rows:,} {kind} rows: {found}."])

    def to_json(self) -> dict[str, Any]:
        return {
            "file": self.name,
            "notes": self.notes,
            "rows": self.n_rows,
            "labels": self.counts,
            "blank": self.n_blank,
        }


def read_source(file: ReviewFile, *, is_partial: bool = False) -> LabelledRows:
    if file.reading.numeric:
        return _read_scored(file)
    return _read(
        LabelTally(file, is_partial=is_partial),
        None,
        f"Put the labelled file first. {how_to_name_labels(file)}",
    )


def how_to_name_labels(file: ReviewFile) -> str:
    return f"{file.choose('--label')} Repeat it if the labels stand in several columns."


def read_public_reviews() -> LabelledRows:
    reviews = fetch_public_reviews()
    return LabelledRows("the public reviews", reviews.X, cast(np.ndarray, reviews.y))


def read_checked(file: ReviewFile, classes: Sequence[Label], n_features: int | None) -> LabelledRows:
    """A label is one of the classes in any spelling, or a new one."""
    column = (
        "a column named 'label'" if file.label_column is None else f"the column {shown(file.label_column)}"
    )
    cure = f"Type each row's class in {column}, and save the file. The classes are {listed(classes)}."
    if file.label_column is None:
        cure += f" Or name another column. {file.choose(file.reading.label_option)}"
    return _read(LabelTally(file, classes), n_features, cure)


def _read(labels: LabelTally, n_features: int | None, cure: str) -> LabelledRows:
    file = labels.file
    reviews = collect(labels, n_features=n_features)
    if reviews.y is None:
        raise ValueError(f"{file.name} has no labels. {cure}")
    no_labels: dict[Spelt, frozenset[Label]] = dict.fromkeys(labels.classes, frozenset())
    return LabelledRows(
        file.name,
        reviews.X,
        reviews.y,
        is_multilabel=labels.is_multilabel,
        cells=no_labels | labels.labels_by_cell(),
        separator=file.label_separator,
        n_blank=reviews.n_no_label,
        notes=reviews.notes,
        advice=file.choose("--label"),
    )


def _read_scored(file: ReviewFile) -> LabelledRows:
    reader = ScoreReader(file)
    documents: list[Any] = []
    cells: list[Spelt] = []
    scores: list[float] = []
    for batch in file.batches():
        found = reader.read(batch)
        is_scored = ~np.isnan(found)
        documents += compress(batch.documents(), is_scored)
        cells += compress(batch.labels_of_documents, is_scored)
        scores += found[is_scored].tolist()
    notes = reader.finish()
    return LabelledRows(
        file.name,
        file.stack(documents),
        np.array(scores),
        is_numeric=True,
        cells={cell: frozenset([score]) for cell, score in dict(zip(cells, scores, strict=True)).items()},
        n_blank=reader.n_no_score,
        notes=notes,
        advice=file.choose("--score"),
    )


def pool_sources(sources: Sequence[LabelledRows]) -> LabelledRows:
    """All their rows, with each class spelt as the first source to have it spells it."""
    if sources[0].is_numeric:
        return _pool_scores(sources)
    spelling: dict[object, Label] = {}
    for source in sources:
        for label in source.counts:
            spelling.setdefault(label_key(label), label)
    spelt = {label: spelling[label_key(label)] for source in sources for label in source.counts}
    if is_multilabel := any(source.is_multilabel for source in sources):
        rows = (row if source.is_multilabel else [row] for source in sources for row in source.y.tolist())
        y = np.array([frozenset(spelt[label] for label in row) for row in rows])
    else:
        for first, second in combinations(sources, 2):
            _check_alike(first, second)
        _check_classes(sources, list(spelling.values()))
        y = np.array([spelt[label] for source in sources for label in source.y.tolist()])
    separator = next(
        (source.separator for source in sources if source.is_multilabel and source.separator), ""
    )
    return LabelledRows("the sources", _joined(sources), y, is_multilabel=is_multilabel, separator=separator)


def _pool_scores(sources: Sequence[LabelledRows]) -> LabelledRows:
    y = np.concatenate([source.y for source in sources])
    if y.min() == y.max():
        raise ValueError(
            f"Every row has the score {y[0]:g}. Add others, or check the column. {sources[0].advice}"
        )
    return LabelledRows("the sources", _joined(sources), y, is_numeric=True)


def _joined(sources: Sequence[LabelledRows]) -> Documents:
    """Sources that are stored have no documents here."""
    return join_documents([source.X for source in sources]) if sources[0].repeats is None else []


def _check_alike(first: LabelledRows, second: LabelledRows) -> None:
    """0 and 1 beside negative and positive are not four classes. But a file for each class is in order."""
    keys = [set(map(label_key, source.counts)) for source in (first, second)]
    are_numbers = [source.y.dtype.kind != "U" for source in (first, second)]
    if keys[0].isdisjoint(keys[1]) and (min(map(len, keys)) > 1 or are_numbers[0] != are_numbers[1]):
        raise ValueError(
            f"{first.name} has the labels {listed(first.counts)}, and {second.name} has "
            f"{listed(second.counts)}. Use the same labels in both or, if these are all different classes, "
            "join the files."
        )


def _check_classes(sources: Sequence[LabelledRows], classes: list[Label]) -> None:
    name = sources[0].name if len(sources) == 1 else "The labelled data"
    if len(classes) < 2:
        raise ValueError(
            f"{name} has only one label, {classes[0]!r}. Add rows of another, or check the column. "
            f"{sources[0].advice}"
        )
    # Decimals that recur are codes if they are few, or if there are two such as 1.1 and 1.10.
    fractions = [label for label in classes if _FRACTION.fullmatch(str(label))]
    has_twins = any(f"{label}0" in classes for label in fractions[:_MAX_CODES])
    n_rows = sum(source.n_rows for source in sources)
    if fractions and (2 * len(classes) > n_rows or (len(classes) > _MAX_CODES and not has_twins)):
        raise ValueError(
            f"{name} has labels such as {fractions[0]}, which are measurements and not classes. To learn "
            f"such numbers, name the column with --score. Or check the column. {sources[0].advice}"
        )
