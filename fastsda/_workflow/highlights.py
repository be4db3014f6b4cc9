"""The little that a report shows of a file, however large, picked out as its rows go by."""

from bisect import insort
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from fastsda._files import Batch, Label
from fastsda._model import LeadingTerm, Server, leading_terms
from fastsda._workflow.examples import Example, explained
from fastsda._workflow.inputs import Texts
from fastsda._workflow.reservoir import Reservoir

_BANDS = 20
_TEXTS_FOR_TERMS = 2000
_MOST_CHARACTERS = 10_000  # explaining a text takes far more memory than scoring it
_TERMS_OF_A_CLASS = 15
_MOST_CLASSES = 80  # the commonest
_LEAST_SURE = 6
_SUREST = 6  # shared among the classes, with one each at the least


@dataclass(frozen=True)
class Highlights:
    """What a report shows beyond the counts.

    Attributes
    ----------
    confidence : list of int
        The texts in each of some equal bands of confidence, from 0 to 1.
    terms : {label: [LeadingTerm]}
    n_texts_for_terms : int
        The size of the uniform sample from which the terms come.
    surest, least_sure : {place: Example}
        By where they are in the file, such as "line 7". No text is there twice.
    """

    confidence: list[int]
    terms: dict[Label, list[LeadingTerm]]
    n_texts_for_terms: int
    surest: dict[str, Example]
    least_sure: dict[str, Example]


class _Row(NamedTuple):
    number: int
    document: Any


class Highlighter:
    def __init__(self, model: Server, texts: Texts) -> None:
        self._model, self._texts = model, texts
        self._confidence = np.zeros(_BANDS, np.int64)
        self._sample = Reservoir[Any](_TEXTS_FOR_TERMS, seed=0)
        self._surest = [_Best(max(1, _SUREST // len(model.classes_))) for _ in model.classes_]
        self._counts = np.zeros(len(model.classes_), np.int64)
        self._least_sure = _Best(_LEAST_SURE)

    def add(
        self,
        batch: Batch,
        classes: np.ndarray,
        strengths: np.ndarray,
        confidences: np.ndarray,
        known: np.ndarray,
    ) -> None:
        """`strengths` are the probabilities of `classes`, which of several labels are the likeliest."""
        bands = np.minimum((confidences * _BANDS).astype(np.intp), _BANDS - 1)
        self._confidence += np.bincount(bands, minlength=_BANDS)
        self._sample.add(len(classes), lambda k: _opening(batch.document(k)))
        for position in np.unique(classes).tolist():
            self._surest[position].offer(batch, strengths, known & (classes == position))
        self._counts += np.bincount(classes, minlength=len(self._counts))
        self._least_sure.offer(batch, -confidences, known)

    def highlights(self) -> Highlights:
        sample = self._sample.items()
        shown_classes = np.sort(np.argsort(-self._counts, kind="stable")[:_MOST_CLASSES]).tolist()
        by_rank = zip_longest(
            *(self._surest[k].rows for k in shown_classes)
        )  # two classes stand side by side
        terms = (
            list(leading_terms(self._model, self._stack(sample), _TERMS_OF_A_CLASS).items()) if sample else []
        )
        surest = [row for rows in by_rank for row in rows if row is not None]
        shown = [row.document for row in surest]
        return Highlights(
            confidence=self._confidence.tolist(),
            terms=dict(terms[k] for k in shown_classes if terms),
            n_texts_for_terms=len(sample),
            surest=self._examples(surest),
            least_sure=self._examples([row for row in self._least_sure.rows if row.document not in shown]),
        )

    def _stack(self, documents: list[Any]) -> Any:
        return self._texts.file.stack(documents, self._texts.n_features)

    def _examples(self, rows: list[_Row]) -> dict[str, Example]:
        examples = explained(self._model, self._stack([row.document for row in rows])) if rows else []
        return {self._texts.file.place(row.number): e for row, e in zip(rows, examples, strict=True)}


def _opening(document: Any) -> Any:
    is_long = isinstance(document, str) and len(document) > _MOST_CHARACTERS
    return document[:_MOST_CHARACTERS] if is_long else document


class _Best:
    """The few rows of most merit, each with a document of its own."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._kept: list[tuple[float, _Row]] = []

    @property
    def rows(self) -> list[_Row]:
        return [row for _, row in self._kept]

    def offer(self, batch: Batch, merits: np.ndarray, eligible: np.ndarray) -> None:
        candidates = np.flatnonzero(eligible)
        for k in candidates[np.argsort(-merits[candidates], kind="stable")]:
            if len(self._kept) == self._size and merits[k] <= self._kept[-1][0]:
                break
            offered = _Row(batch.number(k), batch.document(k))
            if _opening(offered.document) is not offered.document:
                continue
            if all(offered.document != row.document for _, row in self._kept):
                insort(self._kept, (merits[k], offered), key=lambda kept: -kept[0])
                del self._kept[self._size :]
