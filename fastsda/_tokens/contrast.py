"""The phrases that set one group of texts apart from the rest."""

from typing import NamedTuple

import numpy as np

from fastsda._kernels.texts import Texts
from fastsda._tokens.quotable import is_quotable
from fastsda._tokens.rules import LATEST_RULES, PUNCTUATION
from fastsda._tokens.terms import Terms, halves
from fastsda._tokens.vocabulary import commonest_terms

MOST_TEXTS = 20_000

_FEWEST_HOLDERS, _MOST_TERMS, _MOST_CANDIDATES = 5, 100_000, 300
_CHANCE = 0.1  # a bound on that of any false phrase; it is loose by a factor of several
_LEAST_RATIO = 2  # of the rates, for a difference to be worth a word


class Phrase(NamedTuple):
    text: str

    #: How many different texts hold it, in the group and in the rest.
    inside: int
    outside: int

    #: The class that the group's texts with it lean to, and a short one of that class.
    leaning: int
    example: str


class Contrast:
    """It has a vocabulary of its own, since what is new in a group is what a model's would lack."""

    def __init__(self, texts: Texts, groups: np.ndarray, classes: np.ndarray) -> None:
        # Copies of one text are one voice, and no evidence.
        first_rows = {
            (hash(text), group): row
            for row, (text, group) in enumerate(zip(texts, groups.tolist(), strict=True))
        }
        rows = np.array(sorted(first_rows.values()), int)
        self._texts, self._groups, self._classes = texts[rows], groups[rows], classes[rows]
        some_word = Texts(["a"])  # for texts that hold none
        words, codes = commonest_terms(
            Texts.join([self._texts, some_word]), _MOST_TERMS, _FEWEST_HOLDERS, None
        )
        self._terms = Terms(words, codes, LATEST_RULES)
        self._columns, starts = self._terms.rows(self._texts, None)
        self._lengths = np.diff(starts)
        self._rows = np.repeat(np.arange(len(rows)), self._lengths)
        self._holders = np.bincount(self._columns, minlength=len(codes))
        self._has_no_mark = ~np.isin(halves(codes), [words[mark] for mark in PUNCTUATION]).any(axis=0)
        self._names = self._terms.names()

    def phrases(self, group: object) -> list[Phrase]:
        """The plainest difference first. One that is in much the same texts as an earlier one is left out."""
        is_in = self._groups == group
        columns, rows = self._columns[is_in[self._rows]], self._rows[is_in[self._rows]]
        inside = np.bincount(columns, minlength=len(self._holders))
        # Longer texts hold more of everything.
        share = max(is_in.sum() / max(len(is_in), 1), len(rows) / max(len(self._rows), 1))
        if not 0 < share < 1:
            return []
        candidates = np.array(
            [k for k in self._beyond_chance(inside, share) if is_quotable(self._names[k])], int
        )
        is_candidate = np.isin(columns, candidates)
        columns, rows = columns[is_candidate], rows[is_candidate]
        holders = {column: set(rows[columns == column].tolist()) for column in candidates.tolist()}

        found, said, usual = [], list[set[int]](), np.bincount(self._classes) + 1
        for column in holders:
            if any(3 * len(holders[column] & earlier) > len(holders[column] | earlier) for earlier in said):
                continue
            said.append(holders[column])
            column = self._longest(column, holders)
            theirs = np.array(sorted(holders[column]))
            leaning = int(
                np.argmax(np.bincount(self._classes[theirs], minlength=len(usual)) / np.sqrt(usual))
            )
            theirs = theirs[self._classes[theirs] == leaning]
            example = self._texts[
                int(theirs[np.argsort(self._lengths[theirs], kind="stable")[len(theirs) // 4]])
            ]
            text = self._terms.spellings(example).get(column) or self._names[column]
            found.append(
                Phrase(
                    text, int(inside[column]), int(self._holders[column] - inside[column]), leaning, example
                )
            )
        return found

    def _beyond_chance(self, inside: np.ndarray, share: float) -> np.ndarray:
        """By Chernoff's bound on a binomial tail, with Bonferroni's allowance for the number of terms."""
        outside, total = self._holders - inside, np.maximum(self._holders, 1)
        counts, expected = np.array([inside, outside]), np.outer([share, 1 - share], total)
        evidence = np.sum(counts * np.log(np.maximum(counts, 1) / expected), axis=0)
        is_large = inside / share >= _LEAST_RATIO * outside / (1 - share)
        is_real = (
            self._has_no_mark & is_large & (evidence > np.log(max(self._has_no_mark.sum(), 1) / _CHANCE))
        )
        return np.flatnonzero(is_real)[np.argsort(-evidence[is_real], kind="stable")][:_MOST_CANDIDATES]

    def _longest(self, column: int, holders: dict[int, set[int]]) -> int:
        """A pair that stands for most uses of this word, or else the term itself."""
        code = self._terms.codes[column]
        pairs = [other for other in holders if other != column and code in halves(self._terms.codes[other])]
        return next((pair for pair in pairs if 2 * len(holders[pair]) > len(holders[column])), column)
