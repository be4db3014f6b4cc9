"""Which terms moved the scores."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fastsda._model.model import Model


class LeadingTerm(NamedTuple):
    term: str
    effect: float

    #: Whether the source never had it, so that its weight was learned from the unlabelled documents.
    is_new: bool


class _Effects(NamedTuple):
    """One document's terms, each once, and what each adds to its margins."""

    terms: list[str]
    effects: np.ndarray
    is_new: np.ndarray


@dataclass(frozen=True, eq=False)
class Explainer:
    model: Model
    column_names: np.ndarray | None = None

    def explain(self, documents: Any, top: int) -> list[list[tuple[str, float]]]:
        explanations = []
        favourites = self.model.margins(self.model.score(documents, None).scores).argmax(axis=1)
        for found, favourite in zip(self._effects(documents), favourites, strict=True):
            effects = found.effects[:, favourite]
            largest = np.argsort(-np.abs(effects), kind="stable")[:top].tolist()
            explanations.append([(found.terms[k], float(effects[k])) for k in largest])
        return explanations

    def leading_terms(self, documents: Any, top: int) -> list[list[LeadingTerm]]:
        """For each class, the terms of the greatest mean effect toward it."""
        numbers: dict[str, int] = defaultdict(lambda: len(numbers))
        n_classes = len(self.model.classes)
        totals, known = np.zeros((1024, n_classes)), set[int]()
        n_documents = 0
        for found in self._effects(documents):
            n_documents += 1
            rows = np.array([numbers[term] for term in found.terms], np.intp)
            if len(numbers) > len(totals):
                totals = np.pad(totals, [(0, len(numbers)), (0, 0)])
            effects = found.effects
            totals[rows] += effects * [-1, 1] if n_classes == 2 else effects - effects.mean(axis=1)[:, None]
            known.update(rows[~found.is_new].tolist())
        terms, means = list(numbers), totals[: len(numbers)] / max(n_documents, 1)
        return [
            [
                LeadingTerm(terms[k], float(column[k]), k not in known)
                for k in np.argsort(-column, kind="stable")[:top].tolist()
                if column[k] > 0
            ]
            for column in means.T
        ]

    def _effects(self, documents: Any) -> Iterator[_Effects]:
        """Columns that a text spells alike, such as "do" and "not" in "don't", count as one term."""
        model, in_source = self.model, self.model.record.in_source
        for row, (columns, by_column) in enumerate(model.scorer.effects(model.steps, documents)):
            numbers = dict[str, int]()
            names = self._names(documents, row, columns)
            places = np.array([numbers.setdefault(name, len(numbers)) for name in names], np.intp)
            effects = np.zeros((len(numbers), by_column.shape[1]))
            np.add.at(effects, places, model.margin_per_score * by_column)
            n_in_source = np.bincount(places, None if in_source is None else in_source[columns], len(numbers))
            yield _Effects(list(numbers), effects, n_in_source == 0)

    def _names(self, documents: Any, row: int, columns: np.ndarray) -> list[str]:
        terms = self.model.steps.terms
        spellings = {} if terms is None else terms.spellings(documents[row])
        return [spellings.get(column) or self._name(column) for column in columns.tolist()]

    def _name(self, column: int) -> str:
        return f"x{column}" if self._all_names is None else str(self._all_names[column])

    @cached_property
    def _all_names(self) -> np.ndarray | None:
        if self.model.steps.terms is not None:
            return self.model.steps.terms.names()
        if self.model.steps.vectorizer is None:
            return self.column_names
        try:
            return self.model.steps.vectorizer.get_feature_names_out()
        except AttributeError:  # a hashing vectoriser has no names
            return None
