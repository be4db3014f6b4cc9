"""Which terms moved the scores."""

from collections.abc import Sequence
from itertools import pairwise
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


class Explanations(NamedTuple):
    """The terms of a few documents, each once in a document, and what each adds to its margins."""

    n_documents: int
    rows: np.ndarray
    terms: np.ndarray
    effects: np.ndarray
    is_new: np.ndarray

    def largest(self, positions: np.ndarray, top: int) -> list[list[tuple[str, float]]]:
        """Each document's largest effects on one class. Two classes' one margin favours the second."""
        margins = np.minimum(positions, self.effects.shape[1] - 1)[self.rows]
        effects = self.effects[np.arange(len(margins)), margins]
        order = np.lexsort((-np.abs(effects), self.rows))
        ranks = np.arange(len(order)) - np.searchsorted(self.rows, self.rows)
        kept = order[ranks < top]
        pairs = list(zip(self.terms[kept].tolist(), effects[kept].tolist(), strict=True))
        starts = np.searchsorted(self.rows[kept], np.arange(self.n_documents + 1))
        return [pairs[start:end] for start, end in pairwise(starts.tolist())]


def explanations_of(
    effects: Effects, feature_names: np.ndarray | None, in_source: np.ndarray | None
) -> Explanations:
    """What a text spells alike counts as one term, which stands where it first came."""
    n_documents, rows, names, columns, values = effects
    if names is None:
        names = [f"x{k}" if feature_names is None else str(feature_names[k]) for k in columns.tolist()]
    terms, numbers = _distinct(names)
    _, firsts, places = np.unique(rows * len(terms) + numbers, return_index=True, return_inverse=True)
    totals = np.column_stack([np.bincount(places, column, len(firsts)) for column in values.T])
    n_in_source = np.bincount(places, None if in_source is None else in_source[columns], len(firsts))
    order = np.argsort(firsts)
    firsts = firsts[order]
    return Explanations(
        n_documents,
        rows[firsts],
        np.array(terms, object)[numbers[firsts]],
        totals[order],
        n_in_source[order] == 0,
    )


def leading_terms(
    explanations: Sequence[Explanations], link: Link, top: int, *, is_additive: bool
) -> list[list[LeadingTerm]]:
    """For each class, the terms of the greatest mean effect toward it. There must be some term."""
    terms, places = _distinct([term for each in explanations for term in each.terms.tolist()])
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
        for means in totals.T / sum(each.n_documents for each in explanations)
    ]


def _distinct(names: list[str]) -> tuple[list[str], np.ndarray]:
    """Each name once, in the order in which they came, and each one's place among those."""
    numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
    return list(numbers), np.fromiter(map(numbers.__getitem__, names), np.intp, len(names))
