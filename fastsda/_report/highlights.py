"""The little that a report shows of a file, however large, picked out as its rows go by."""

from bisect import insort
from collections.abc import Callable
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from fastsda._files import Batch, Label
from fastsda._kernels.texts import Texts
from fastsda._model import Diagnostic, LeadingTerm, Model, about_unfamiliar
from fastsda._utils.reservoir import Reservoir

_BANDS = 20
_TEXTS_FOR_TERMS = 2000
_MAX_CHARACTERS = 10_000  # explaining a text takes far more memory than scoring it
_TERMS_OF_A_CLASS = 15
_TERMS_OF_A_TEXT = 5
_NEGLIGIBLE = 0.1  # of a text's largest effect
_MAX_CLASSES = 80  # the commonest
_N_LEAST_SURE = 6
_N_SUREST = 6  # shared among the classes, with one each at the least


class Example(NamedTuple):
    """A term's effect is positive if it speaks for `label`. `text` is None for a row of counts."""

    text: str | None
    label: Label
    confidence: float
    terms: list[tuple[str, float]]


def explain_examples(model: Model, documents: Any) -> list[Example]:
    """Each document with its likeliest label, and the terms that decided it."""
    scored = model.score(documents)
    probabilities = model.probabilities(scored)
    favourites = model.favourites(scored)
    classes = model.classes.tolist()
    examples = []
    for row, terms in enumerate(model.explain(documents, _TERMS_OF_A_TEXT)):
        chosen = favourites[row]
        # Where two classes share one score, `explain` favours the second.
        sign = -1 if scored.scores.shape[1] < len(classes) == 2 and chosen == 0 else 1
        least = _NEGLIGIBLE * max((abs(effect) for _, effect in terms), default=0)
        effects = [(term, sign * effect) for term, effect in terms if abs(effect) > least]
        text = documents[row] if isinstance(documents, Texts) else None
        examples.append(Example(text, classes[chosen], float(probabilities[row, chosen]), effects))
    return examples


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


class _Candidate(NamedTuple):
    merit: float
    number: int
    document: Any


class Highlighter:
    """`stack` makes a list of documents into the model's input, and `place` says where a row's number is."""

    def __init__(self, model: Model, stack: Callable[[list[Any]], Any], place: Callable[[int], str]) -> None:
        n_classes = len(model.classes)
        self._model = model
        self._stack = stack
        self._place = place
        self._confidence = np.zeros(_BANDS, np.int64)
        self._counts = np.zeros(n_classes, np.int64)
        self._sample = Reservoir(_TEXTS_FOR_TERMS, seed=0)
        self._surest = [_Best(max(1, _N_SUREST // n_classes)) for _ in range(n_classes)]
        self._least_sure = _Best(_N_LEAST_SURE)

    def add(
        self,
        batch: Batch,
        favourites: np.ndarray,
        probabilities: np.ndarray,
        confidences: np.ndarray,
        known: np.ndarray,
    ) -> None:
        bands = np.minimum((confidences * _BANDS).astype(np.intp), _BANDS - 1)
        self._confidence += np.bincount(bands, minlength=_BANDS)
        self._counts += np.bincount(favourites, minlength=len(self._counts))
        self._sample.add_lazily(len(favourites), lambda k: _opening(batch.document(k)))
        for k in np.unique(favourites).tolist():
            self._surest[k].offer(batch, probabilities[:, k], known & (favourites == k))
        self._least_sure.offer(batch, -confidences, known)

    def diagnostics(self) -> list[Diagnostic]:
        """For a model without checked rows. The shares of any other come with their own."""
        if not (sample := self._sample.sample().tolist()) or (words := self._model.source_words) is None:
            return []
        return about_unfamiliar(words.are_few_in(sample), self._sample.n_seen)

    def highlights(self) -> Highlights:
        shown_classes = np.sort(np.argsort(-self._counts, kind="stable")[:_MAX_CLASSES]).tolist()
        terms = {}
        if sample := self._sample.sample().tolist():
            of_all = list(self._model.leading_terms(self._stack(sample), _TERMS_OF_A_CLASS).items())
            terms = dict(of_all[k] for k in shown_classes)
        by_rank = zip_longest(*(self._surest[k].rows for k in shown_classes))  # so that classes alternate
        surest = [row for rows in by_rank for row in rows if row is not None]
        shown = [row.document for row in surest]
        return Highlights(
            confidence=self._confidence.tolist(),
            terms=terms,
            n_texts_for_terms=len(sample),
            surest=self._examples(surest),
            least_sure=self._examples([row for row in self._least_sure.rows if row.document not in shown]),
        )

    def _examples(self, rows: list[_Candidate]) -> dict[str, Example]:
        if not rows:
            return {}
        examples = explain_examples(self._model, self._stack([row.document for row in rows]))
        return {self._place(row.number): example for row, example in zip(rows, examples, strict=True)}


def _opening(document: Any) -> Any:
    is_long = isinstance(document, str) and len(document) > _MAX_CHARACTERS
    return document[:_MAX_CHARACTERS] if is_long else document


class _Best:
    """The few rows of most merit, each with a document of its own."""

    def __init__(self, size: int) -> None:
        self._size = size
        self.rows: list[_Candidate] = []

    def offer(self, batch: Batch, merits: np.ndarray, eligible: np.ndarray) -> None:
        candidates = np.flatnonzero(eligible)
        for k in candidates[np.argsort(-merits[candidates], kind="stable")]:
            if len(self.rows) == self._size and merits[k] <= self.rows[-1].merit:
                break
            document = batch.document(k)
            if _opening(document) is document and all(document != row.document for row in self.rows):
                insort(
                    self.rows, _Candidate(merits[k], batch.number(k), document), key=lambda row: -row.merit
                )
                del self.rows[self._size :]
