"""Which terms a person would quote, and the phrases that set one group of texts apart from the rest."""

import re
from typing import NamedTuple

import numpy as np

from fastsda._kernels.texts import Texts
from fastsda._text.rules import PUNCTUATION
from fastsda._text.terms import halves
from fastsda._text.vocabulary import common_terms

_FUNCTION_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a about after again all also am an and any are as at be because been before being but by can could
        did do does doing for from had has have having he her here him his how i if in into is it its just me
        my of off on once only or other our out over own she should so some such than that the their them then
        there these they this those through to too under until up us very was we were what when where which
        while who why will with would you your  ll re ve  http https www com co""",
    )
)
_PIECE = re.compile(r"[^\s.,;!?']+")

MAX_TEXTS = 20_000

_MIN_DF = 5
_MAX_TERMS = 100_000
_MAX_CANDIDATES = 300
_CHANCE = 0.1  # a bound on that of any false phrase; it is loose by a factor of several
_MIN_RATIO = 2  # of the rates, for a difference to be worth a word


def is_quotable(phrase: str) -> bool:
    """Whether it holds more than punctuation, numbers, stray letters and English function words."""
    return phrase in (";)", ":'(") or not all(map(_is_filler, _PIECE.findall(phrase)))


def _is_filler(piece: str) -> bool:
    return piece in _FUNCTION_WORDS or piece.isdigit() or (len(piece) == 1 and piece.isascii())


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
        self._texts = texts[rows]
        self._groups = groups[rows]
        self._classes = classes[rows]
        self._terms = common_terms(self._texts, _MAX_TERMS, _MIN_DF, None)
        words, codes = self._terms.words, self._terms.codes
        self._columns, starts = self._terms.rows(self._texts, None)
        self._lengths = np.diff(starts)
        self._rows = np.repeat(np.arange(len(rows)), self._lengths)
        self._document_frequency = np.bincount(self._columns, minlength=len(codes))
        self._has_no_mark = ~np.isin(halves(codes), [words[mark] for mark in PUNCTUATION]).any(axis=0)
        self._names = self._terms.names()

    def phrases(self, group: object) -> list[Phrase]:
        """The plainest difference first. One that is in much the same texts as an earlier one is left out."""
        is_in = self._groups == group
        columns, rows = self._columns[is_in[self._rows]], self._rows[is_in[self._rows]]
        inside = np.bincount(columns, minlength=len(self._document_frequency))
        # Longer texts hold more of everything.
        share = max(is_in.sum() / max(len(is_in), 1), len(rows) / max(len(self._rows), 1))
        if not 0 < share < 1:
            return []
        candidates = [k for k in self._beyond_chance(inside, share).tolist() if is_quotable(self._names[k])]
        is_candidate = np.isin(columns, candidates)
        columns, rows = columns[is_candidate], rows[is_candidate]
        rows_with = {column: set(rows[columns == column].tolist()) for column in candidates}

        phrases = []
        covered: list[set[int]] = []
        for column, own in rows_with.items():
            if any(3 * len(own & earlier) > len(own | earlier) for earlier in covered):
                continue
            covered.append(own)
            longest = self._longest(column, rows_with)
            phrases.append(self._phrase(longest, np.array(sorted(rows_with[longest]))))
        return phrases

    def _phrase(self, column: int, rows: np.ndarray) -> Phrase:
        """`rows` are the group's texts that hold the term."""
        usual = np.bincount(self._classes) + 1
        leaning = int(np.argmax(np.bincount(self._classes[rows], minlength=len(usual)) / np.sqrt(usual)))
        typical = rows[self._classes[rows] == leaning]
        shortest_first = typical[np.argsort(self._lengths[typical], kind="stable")]
        example = self._texts[int(shortest_first[len(typical) // 4])]
        text = self._terms.spellings(example).get(column) or self._names[column]
        n_outside = int(self._document_frequency[column]) - len(rows)
        return Phrase(text, len(rows), n_outside, leaning, example)

    def _beyond_chance(self, inside: np.ndarray, share: float) -> np.ndarray:
        """By Chernoff's bound on a binomial tail, with Bonferroni's allowance for the number of terms."""
        outside = self._document_frequency - inside
        total = np.maximum(self._document_frequency, 1)
        counts = np.array([inside, outside])
        expected = np.outer([share, 1 - share], total)
        evidence = np.sum(counts * np.log(np.maximum(counts, 1) / expected), axis=0)
        is_large = inside / share >= _MIN_RATIO * outside / (1 - share)
        is_real = (
            self._has_no_mark & is_large & (evidence > np.log(max(self._has_no_mark.sum(), 1) / _CHANCE))
        )
        return np.flatnonzero(is_real)[np.argsort(-evidence[is_real], kind="stable")][:_MAX_CANDIDATES]

    def _longest(self, column: int, rows_with: dict[int, set[int]]) -> int:
        """A pair that stands for most uses of this word, or else the term itself."""
        code = self._terms.codes[column]
        pairs = [other for other in rows_with if other != column and code in halves(self._terms.codes[other])]
        return next((pair for pair in pairs if 2 * len(rows_with[pair]) > len(rows_with[column])), column)
