"""The labelled rows, with the weight of each and the class shares that the user expects."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeAlias

import numpy as np

from fastsda._input.documents import count_documents
from fastsda._input.label_sets import read_label_sets
from fastsda._input.labels import encode_labels, read_weights
from fastsda._input.parameters import check_number

ClassWeight: TypeAlias = Literal["balanced"] | Mapping[Any, float] | None

# A class is a few stray rows if it falls short of both. Balancing would make each count as hundreds.
FEWEST_ROWS_A_CLASS = 10
_SMALLEST_SHARE = 0.04  # of the largest class


@dataclass(frozen=True, eq=False)
class Source:
    documents: Any
    classes: np.ndarray

    #: By row: its position among the classes or whether it has each label, and its weight, times its class's.
    labels: np.ndarray
    weights: np.ndarray

    #: By class: its rows, whether to train on them, and its share in `target_prior`.
    counts: np.ndarray
    is_learned: np.ndarray
    prior: np.ndarray | None

    #: As for `MultilabelModel`, or None for one label a row.
    form: str | None = None

    @classmethod
    def read(cls, documents: Any, y: Any, sample_weight: Any, class_weight: ClassWeight, prior: Any) -> Self:
        if sets := read_label_sets(y, count_documents(documents)):
            if prior is not None or class_weight not in ("balanced", None):
                raise ValueError(
                    "class_weight and target_prior are for one label a text. With several, each label gets "
                    "its own threshold. Leave them out, and call calibrate to suit the target."
                )
            weights, is_learned = (
                read_weights(sample_weight, len(sets.given)),
                np.ones(len(sets.classes), bool),
            )
            counts = sets.given[weights > 0].sum(axis=0)
            return cls(documents, sets.classes, sets.given, weights, counts, is_learned, None, sets.form)
        classes, labels = encode_labels(y, count_documents(documents))
        weights = read_weights(sample_weight, len(labels))
        counts = np.bincount(labels, weights > 0)
        is_learned = ~is_stray(counts)
        is_learned[np.argsort(-counts, kind="stable")[:2]] = True  # there must be two
        weights = (
            weights * _class_weights(class_weight, classes, np.bincount(labels, weights), is_learned)[labels]
        )
        return cls(documents, classes, labels, weights, counts, is_learned, _read_prior(prior, classes))

    @property
    def strata(self) -> np.ndarray:
        """One class for each row, which folds share out evenly. Of several labels it is the rarest."""
        if not self.form:
            return self.labels
        by_rarity = np.argsort(self.counts, kind="stable")
        return by_rarity[self.labels[:, by_rarity].argmax(axis=1)]

    def assumed_shares(self, estimate: np.ndarray | None) -> np.ndarray:
        """Of every class. The `estimate` is of those that were trained on, and leaves the others theirs."""
        if self.form:
            return np.clip(np.average(self.labels, axis=0, weights=self.weights), 1e-6, 1 - 1e-6)
        shares = (
            np.maximum(np.bincount(self.labels, self.weights), 1e-12) if self.prior is None else self.prior
        )
        shares = shares / shares.sum()
        if estimate is not None:
            trained = self.is_learned | (len(estimate) == len(shares))
            shares[trained] = estimate * shares[trained].sum()
        return shares

    def __len__(self) -> int:
        return len(self.labels)


def are_few(n_rows: int, n_classes: int) -> bool:
    """Too few for validation to judge anything, so that a pretrained model is taken on trust."""
    return n_rows < FEWEST_ROWS_A_CLASS * n_classes


def is_stray(counts: np.ndarray) -> np.ndarray:
    return (counts < FEWEST_ROWS_A_CLASS) & (counts < _SMALLEST_SHARE * counts.max())


def _class_weights(
    given: ClassWeight, classes: np.ndarray, totals: np.ndarray, is_learned: np.ndarray
) -> np.ndarray:
    if given is None or isinstance(given, Mapping):
        return _by_class("class_weight", given or {}, classes, default=1)
    if not (isinstance(given, str) and given == "balanced"):
        raise ValueError(f"class_weight must be 'balanced', None or {{label: weight}}; got {given!r}.")
    return np.where(is_learned, totals[is_learned].mean() / np.where(totals > 0, totals, 1), 1)


def _read_prior(target_prior: Mapping[Any, float] | None, classes: np.ndarray) -> np.ndarray | None:
    if target_prior is None:
        return None
    if not isinstance(target_prior, Mapping):
        raise ValueError(f"target_prior must be None or {{label: share}}; got {target_prior!r}.")
    shares = _by_class("target_prior", target_prior, classes, default=None)
    if abs(shares.sum() - 1) > 0.02:
        raise ValueError(f"The shares in target_prior must add up to 1, and add up to {shares.sum():g}.")
    return shares / shares.sum()


def _by_class(name: str, values: Mapping[Any, Any], classes: np.ndarray, default: float | None) -> np.ndarray:
    known = classes.tolist()
    if set(values) - set(known) or (default is None and len(values) < len(known)):
        raise ValueError(
            f"{name} has the labels {list(values)}, and the classes are {known}. Make them agree."
        )
    for label, value in values.items():
        check_number(f"{name}[{label!r}]", value, positive=True)
    return np.array([values.get(label, default) for label in known], np.float64)
