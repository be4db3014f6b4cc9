"""Which terms moved the scores, measured by leaving each one out."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fastsda._classifier.judgement import Judge
from fastsda._classifier.scoring import Scoring
from fastsda._classifier.views import thawed
from fastsda._input.documents import count_documents
from fastsda._text import ReviewVectorizer


class LeadingTerm(NamedTuple):
    term: str
    effect: float

    #: Whether the source never had it, so that its weight was learned from the unlabelled documents.
    is_new: bool


class _Effects(NamedTuple):
    """One document's terms, each once, and what its margins lose without each."""

    terms: list[str]
    effects: np.ndarray
    favourite: int
    is_new: np.ndarray


@dataclass(frozen=True, eq=False)
class Explainer:
    scoring: Scoring
    judge: Judge
    vectorizer: Any
    column_names: np.ndarray | None
    in_source: np.ndarray | None

    def explain(self, documents: Any, top: int) -> list[list[tuple[str, float]]]:
        explanations = []
        for found in self._effects(documents):
            effects = found.effects[:, found.favourite]
            largest = np.argsort(-np.abs(effects), kind="stable")[:top].tolist()
            explanations.append([(found.terms[k], float(effects[k])) for k in largest])
        return explanations

    def leading_terms(self, documents: Any, top: int, n_classes: int) -> list[list[LeadingTerm]]:
        """For each class, the terms of the greatest mean effect toward it."""
        numbers: dict[str, int] = defaultdict(lambda: len(numbers))
        totals, known = np.zeros((1024, n_classes)), set[int]()
        for found in self._effects(documents):
            rows = np.array([numbers[term] for term in found.terms], np.intp)
            if len(numbers) > len(totals):
                totals = np.pad(totals, [(0, len(numbers)), (0, 0)])
            effects = found.effects
            totals[rows] += effects * [-1, 1] if n_classes == 2 else effects - effects.mean(axis=1)[:, None]
            known.update(rows[~found.is_new].tolist())
        terms, means = list(numbers), totals[: len(numbers)] / count_documents(documents)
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
        for row, (columns, scores) in enumerate(self.scoring.omissions(documents)):
            margins, numbers = self.judge.margins(scores), dict[str, int]()
            places = [numbers.setdefault(name, len(numbers)) for name in self._names(documents, row, columns)]
            effects, is_new = np.zeros((len(numbers), margins.shape[1])), np.zeros(len(numbers), bool)
            np.add.at(effects, np.array(places, np.intp), margins[0] - margins[1:])
            if self.in_source is not None:
                is_new = np.bincount(places, self.in_source[columns], len(numbers)) == 0 if places else is_new
            yield _Effects(list(numbers), effects, int(margins[0].argmax()), is_new)

    def _names(self, documents: Any, row: int, columns: np.ndarray) -> list[str]:
        if isinstance(vectorizer := thawed(self.vectorizer), ReviewVectorizer):
            spellings = vectorizer.spellings(documents[row])
            return [spellings[column] for column in columns.tolist()]
        names = self._all_names
        return [f"x{column}" if names is None else str(names[column]) for column in columns.tolist()]

    @cached_property
    def _all_names(self) -> np.ndarray | None:
        if self.vectorizer is None:
            return self.column_names
        try:
            return self.vectorizer.get_feature_names_out()
        except AttributeError:  # a hashing vectoriser has no names
            return None
