"""The labelled rows, with the weight of each and the class shares that the user expects."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeAlias

import numpy as np

from fastsda._input.batches import TextBatches
from fastsda._input.documents import count_documents
from fastsda._input.label_sets import LabelSets, read_label_sets
from fastsda._input.labels import encode_labels, read_by_class, read_prior, read_scores, read_weights
from fastsda._model import Identity, Link, Sigmoid, Softmax

ClassWeight: TypeAlias = Literal["balanced"] | Mapping[Any, float] | None

# A class is a few stray rows if it falls short of both. Balancing would make each count as hundreds.
MIN_ROWS_A_CLASS = 10
_MIN_SHARE = 0.04  # of the largest class


@dataclass(frozen=True, eq=False)
class Source:
    documents: Any
    classes: np.ndarray
    link: Link

    #: By row: whether it has each class, the one class by which folds share it out, and its weight.
    labels: np.ndarray
    strata: np.ndarray
    weights: np.ndarray

    #: By class: its rows, whether it has enough to train on, and its share of the weight.
    counts: np.ndarray
    is_learned: np.ndarray
    shares: np.ndarray

    #: The shares in `target_prior`.
    prior: np.ndarray | None = None

    #: Too few for validation to judge anything, so that a pretrained model is taken on trust.
    has_few_rows: bool = False

    @classmethod
    def read(cls, documents: Any, y: Any, sample_weight: Any, class_weight: ClassWeight, prior: Any) -> Self:
        repeats = _repeats(documents)
        n_rows = len(repeats)
        if sets := read_label_sets(y, n_rows):
            if prior is not None or class_weight not in ("balanced", None):
                raise ValueError(
                    "class_weight and target_prior are for one label a text. With several, each label gets "
                    "its own threshold. Leave them out, and call calibrate to suit the target."
                )
            return cls._of_label_sets(documents, sets, read_weights(sample_weight, n_rows), repeats)

        classes, positions = encode_labels(y, n_rows, is_checked=isinstance(documents, TextBatches))
        weights = read_weights(sample_weight, n_rows)
        counts = np.bincount(positions, repeats * (weights > 0))
        is_learned = ~is_stray(counts)
        is_learned[np.argsort(-counts, kind="stable")[:2]] = True  # there must be two
        totals = np.bincount(positions, repeats * weights)
        weights = weights * _class_weights(class_weight, classes, totals, is_learned)[positions]
        totals = np.maximum(np.bincount(positions, repeats * weights), 1e-12)
        return cls(
            documents,
            classes,
            Softmax(),
            labels=positions[:, None] == np.arange(len(classes)),
            strata=positions,
            weights=weights,
            counts=counts,
            is_learned=is_learned,
            shares=totals / totals.sum(),
            prior=read_prior(prior, classes),
            has_few_rows=int(repeats.sum()) < MIN_ROWS_A_CLASS * int(is_learned.sum()),
        )

    @classmethod
    def _of_label_sets(
        cls, documents: Any, sets: LabelSets, weights: np.ndarray, repeats: np.ndarray
    ) -> Self:
        counts = np.einsum("i,ij->j", repeats * (weights > 0), sets.given)
        by_rarity = np.argsort(counts, kind="stable")
        return cls(
            documents,
            sets.classes,
            Sigmoid(form=sets.form),
            labels=sets.given,
            strata=by_rarity[sets.given[:, by_rarity].argmax(axis=1)],
            weights=weights,
            counts=counts,
            is_learned=np.ones(len(sets.classes), bool),
            shares=np.clip(np.average(sets.given, axis=0, weights=repeats * weights), 1e-6, 1 - 1e-6),
        )

    @classmethod
    def of_scores(cls, documents: Any, y: Any, sample_weight: Any) -> Self:
        """The classes are the two ends of the scale, and each row belongs to both in part."""
        repeats = _repeats(documents)
        n_rows = len(repeats)
        scores = read_scores(y, n_rows)
        weights = read_weights(sample_weight, n_rows)
        weighted = scores[weights > 0]
        if np.ptp(weighted) == 0:
            raise ValueError(
                f"y has only one value, {weighted[0]:g}, in {len(weighted)} sample(s). Add other scores."
            )
        link = Identity.of(scores, repeats * weights)
        labels = link.labels(scores)
        shares = np.average(labels, axis=0, weights=repeats * weights)
        return cls(
            documents,
            np.array([link.low, link.high]),
            link,
            labels=labels,
            strata=(labels[:, 1] > shares[1]).astype(np.intp),
            weights=weights,
            counts=np.full(2, repeats @ (weights > 0)),
            is_learned=np.ones(2, bool),
            shares=shares,
        )

    def __len__(self) -> int:
        return len(self.labels)


def _repeats(documents: Any) -> np.ndarray:
    """How many rows each entry of `y` stands for."""
    if isinstance(documents, TextBatches):
        return documents.repeats
    return np.ones(count_documents(documents), np.int64)


def is_stray(counts: np.ndarray) -> np.ndarray:
    return (counts < MIN_ROWS_A_CLASS) & (counts < _MIN_SHARE * counts.max())


def _class_weights(
    given: ClassWeight, classes: np.ndarray, totals: np.ndarray, is_learned: np.ndarray
) -> np.ndarray:
    if given is None or isinstance(given, Mapping):
        return read_by_class("class_weight", given or {}, classes, default=1)
    if not (isinstance(given, str) and given == "balanced"):
        raise ValueError(f"class_weight must be 'balanced', None or {{label: weight}}; got {given!r}.")
    return np.where(is_learned, totals[is_learned].mean() / np.where(totals > 0, totals, 1), 1)
