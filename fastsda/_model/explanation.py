"""Which terms moved the scores."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fastsda._model.model import Model
from fastsda._model.table import TermTable
from fastsda._tokens import is_quotable

_WEAK_SHARE = 0.75  # of all the words in the texts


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
        favourites = self.model.favourites(self.model.score(documents, None))
        for found, favourite in zip(self._effects(documents), favourites, strict=True):
            effects = found.effects[
                :, min(favourite, found.effects.shape[1] - 1)
            ]  # two classes have one score
            largest = np.argsort(-np.abs(effects), kind="stable")[:top].tolist()
            explanations.append([(found.terms[k], float(effects[k])) for k in largest])
        return explanations

    def leading_terms(self, documents: Any, top: int) -> list[list[LeadingTerm]]:
        """For each class, the terms of the greatest mean effect toward it, among those that are strong."""
        found, n_classes = list(self._effects(documents)), len(self.model.classes)
        numbers: dict[str, int] = {}
        rows = np.array(
            [numbers.setdefault(term, len(numbers)) for each in found for term in each.terms], np.intp
        )
        if len(rows) == 0:
            return [[] for _ in range(n_classes)]
        effects, is_new = (np.concatenate(arrays) for arrays in list(zip(*found, strict=True))[1:])
        if not self.model.is_multilabel:  # what speaks for one class speaks against the others
            effects = effects * [-1, 1] if n_classes == 2 else effects - effects.mean(axis=1, keepdims=True)
        terms, totals = list(numbers), np.column_stack([np.bincount(rows, column) for column in effects.T])
        if self._is_additive:
            # Weak words add up only because they are everywhere.
            least = np.quantile(effects.max(axis=1), _WEAK_SHARE, method="lower")
            totals *= (totals / np.bincount(rows)[:, None] >= least) & [[is_quotable(term)] for term in terms]
        is_new = np.bincount(rows, ~is_new) == 0
        return [
            [
                LeadingTerm(terms[k], float(column[k]), bool(is_new[k]))
                for k in np.argsort(-column, kind="stable")[:top].tolist()
                if column[k] > 0
            ]
            for column in totals.T / len(found)
        ]

    @property
    def _is_additive(self) -> bool:
        return isinstance(self.model.scorer, TermTable)

    def _effects(self, documents: Any) -> Iterator[_Effects]:
        """What a text spells alike counts as one term."""
        model, in_source = self.model, self.model.record.in_source
        for row, (columns, parts) in enumerate(model.scorer.effects(model.steps, documents)):
            parts = model.margin_changes(parts)
            if not self._is_additive:
                names = self._names(documents, row, columns)
            elif credits := model.steps.terms.credit(documents[row], columns, parts):
                names = [name for name, _, _ in credits]
                columns, parts = (np.array([each[k] for each in credits]) for k in (1, 2))
            else:
                names, columns, parts = [], columns[:0], parts[:0]
            numbers = dict[str, int]()
            places = np.array([numbers.setdefault(name, len(numbers)) for name in names], np.intp)
            effects = np.zeros((len(numbers), parts.shape[1]))
            np.add.at(effects, places, parts)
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
