"""Which terms moved the scores."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastsda._model.link import Link
from fastsda._model.scorer import Effects
from fastsda._text import is_quotable

_WEAK_SHARE = 0.75  # of all the words in the texts


class LeadingTerm(NamedTuple):
    term: str
    effect: float

    #: Whether the source never had it, so that its weight was learned from the unlabelled documents.
    is_new: bool


class Explanation(NamedTuple):
    """One document's terms, each once, and what each adds to its margins."""

    terms: list[str]
    effects: np.ndarray
    is_new: np.ndarray

    def largest(self, position: int, top: int) -> list[tuple[str, float]]:
        """The largest effects on one class. Two classes have one margin, which favours the second."""
        effects = self.effects[:, min(position, self.effects.shape[1] - 1)]
        order = np.argsort(-np.abs(effects), kind="stable")[:top].tolist()
        return [(self.terms[k], float(effects[k])) for k in order]


def explanation_of(
    effects: Effects, feature_names: np.ndarray | None, in_source: np.ndarray | None
) -> Explanation:
    """What a text spells alike counts as one term."""
    names, columns, values = effects
    if names is None:
        names = [f"x{k}" if feature_names is None else str(feature_names[k]) for k in columns.tolist()]
    terms, places = _distinct(names)
    totals = np.zeros((len(terms), values.shape[1]))
    np.add.at(totals, places, values)
    n_in_source = np.bincount(places, None if in_source is None else in_source[columns], len(terms))
    return Explanation(terms, totals, n_in_source == 0)


def leading_terms(
    explanations: Sequence[Explanation], link: Link, top: int, *, is_additive: bool
) -> list[list[LeadingTerm]]:
    """For each class, the terms of the greatest mean effect toward it. There must be some term."""
    terms, places = _distinct([term for each in explanations for term in each.terms])
    effects = link.effects_by_class(np.concatenate([each.effects for each in explanations]))
    totals = np.column_stack([np.bincount(places, column) for column in effects.T])
    if is_additive:  # weak words add up only because they are everywhere
        min_effect = np.quantile(effects.max(axis=1), _WEAK_SHARE, method="lower")
        is_strong = totals / np.bincount(places)[:, None] >= min_effect
        totals[~(is_strong & [[is_quotable(term)] for term in terms])] = 0
    is_new = np.bincount(places, ~np.concatenate([each.is_new for each in explanations])) == 0
    return [
        [
            LeadingTerm(terms[k], float(means[k]), bool(is_new[k]))
            for k in np.argsort(-means, kind="stable")[:top].tolist()
            if means[k] > 0
        ]
        for means in totals.T / len(explanations)
    ]


def _distinct(names: list[str]) -> tuple[list[str], np.ndarray]:
    """Each name once, in the order in which they came, and each one's place among those."""
    numbers: dict[str, int] = {}
    places = np.array([numbers.setdefault(name, len(numbers)) for name in names], np.intp)
    return list(numbers), places
