"""Terms as they are written in a text."""

import re
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from fastsda._kernels.vocabulary import Vocabulary
from fastsda._text.alphabet import Alphabet
from fastsda._text.rules import LINE_BREAK_TAG, NEGATION_REACH, NEGATIONS, is_unspaced

_RULE = re.compile(r"(\W)\1{3,}")
_CAPITAL_MOUTH = re.compile(r"[:;=][- ]?[DPO]\b")
_TINY = 1e-12  # so that two words without an effect share their pair's equally


def _located(text: str, vocabulary: Vocabulary, alphabet: Alphabet) -> tuple[str, np.ndarray]:
    """The text without markup, and the columns of `Vocabulary.locate`, with places in that text."""
    text = alphabet.untagged(text)
    tokens = np.fromiter(chain.from_iterable(vocabulary.locate(text)), int).reshape(-1, 5).T
    if not text.isascii():
        origins, lengths = alphabet.clusters(text)
        bounds = np.array([*origins, len(text)])
        folded_ends = np.cumsum(lengths)
        tokens[0] = bounds[np.searchsorted(folded_ends, tokens[0], side="right")]
        tokens[1] = bounds[np.searchsorted(folded_ends, tokens[1]) + 1]
    return text, tokens


class Stretches(NamedTuple):
    """What a reader would mark in some texts, in order. Each has a row of `effects`, and a main column."""

    rows: np.ndarray
    names: list[str]
    columns: np.ndarray
    effects: np.ndarray


def credit_words(
    texts: Sequence[str],
    vocabulary: Vocabulary,
    alphabet: Alphabet,
    rows: np.ndarray,
    columns: np.ndarray,
    effects: np.ndarray,
) -> Stretches:
    """Share the effects of the texts' terms, which ascend by row and column, among stretches of the texts.

    A pair's effect goes to its two words, and more of it to the stronger. A negation and the words in its
    reach are one stretch, which ends at the strongest. So are two characters of a script without spaces.
    """
    if len(columns) == 0:
        return Stretches(rows, [], columns, effects)
    tokens = _Tokens(texts, vocabulary, alphabet)

    # A term counts once, so its occurrences share its effect.
    entries = rows << 32 | columns
    terms = tokens.rows << 32 | np.array([tokens.unigrams, tokens.bigrams])
    places = np.searchsorted(entries, terms).clip(max=len(entries) - 1)
    is_known = entries[places] == terms
    occurrences = np.maximum(np.bincount(places[is_known], minlength=len(entries)), 1)
    own, paired = np.where(is_known[..., None], (effects / occurrences[:, None])[places], 0)
    strengths = np.abs(own).sum(axis=1)
    seconds = paired * ((strengths + _TINY) / (strengths + np.roll(strengths, 1) + 2 * _TINY))[:, None]
    credits = own + seconds + np.roll(paired - seconds, -1, axis=0)

    firsts, lasts = tokens.stretches(strengths, np.abs(paired).sum(axis=1))
    has_credit = np.logical_or.reduceat(credits.any(axis=1), firsts)
    totals = np.add.reduceat(credits, firsts)[has_credit]
    firsts = firsts[has_credit]
    lasts = lasts[has_credit]
    return Stretches(tokens.rows[firsts], tokens.spell(firsts, lasts), tokens.unigrams[lasts], totals)


class _Tokens:
    """Those of some texts, one text after another."""

    def __init__(self, texts: Sequence[str], vocabulary: Vocabulary, alphabet: Alphabet) -> None:
        untagged, located = zip(*(_located(text, vocabulary, alphabet) for text in texts), strict=True)
        self.rows = np.repeat(np.arange(len(texts)), [tokens.shape[1] for tokens in located])
        starts, ends, self._words, self.unigrams, self.bigrams = np.hstack(located)
        self._text = "\n".join(untagged)
        offsets = np.cumsum([0, *(len(text) + 1 for text in untagged)])[self.rows]
        self._starts = starts + offsets
        self._ends = ends + offsets
        self._is_ascii = np.array([text.isascii() for text in untagged])[self.rows]
        self._n_reserved = len(alphabet.reserved)

    def stretches(self, strengths: np.ndarray, pair_strengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first token of each stretch, and the one with which its name ends."""
        # These have a place for the token after the last.
        opens_text = np.r_[True, np.diff(self.rows) > 0, True]
        contractions = [match.start() for match in re.finditer("n't", self._text)]
        joins = (self._starts == np.roll(self._starts, 1)) | np.isin(self._starts, contractions)
        opens = opens_text | np.r_[~joins, True]
        closes_word = opens[1:].copy()

        is_negation = closes_word & (self._words > 0) & (self._words <= len(NEGATIONS))
        stops_reach = opens_text | np.r_[(self._words > 0) & (self._words < self._n_reserved), True]
        negations = np.flatnonzero(is_negation)
        in_reach, ends, strongest = _reaches(negations, stops_reach, strengths)
        opens[in_reach] = False
        opens[ends] = True

        may_pair = closes_word & ~is_negation & ~self._is_ascii & (np.r_[self.bigrams[1:], -1] >= 0)
        may_pair[in_reach] = False
        ahead = np.r_[pair_strengths, 0, 0]
        paired = self._unspaced_pairs(np.flatnonzero(may_pair & (ahead[2:] <= ahead[1:-1])))
        opens[paired + 1] = False
        opens[paired + 2] = True

        bounds = np.flatnonzero(opens)
        lasts = bounds[1:] - 1
        lasts[np.searchsorted(bounds, negations, side="right") - 1] = strongest
        return bounds[:-1], lasts

    def spell(self, firsts: np.ndarray, lasts: np.ndarray) -> list[str]:
        written = self._written(firsts, lasts)
        tidied = {stretch: _tidy(stretch) for stretch in set(written)}
        return [tidied[stretch] for stretch in written]

    def _unspaced_pairs(self, candidates: np.ndarray) -> np.ndarray:
        """Those that pair with the token after them. Of two such in a row, the first does."""
        paired = []
        free = 0
        for token, pair in zip(candidates.tolist(), self._written(candidates, candidates + 1), strict=True):
            if token >= free and is_unspaced(pair):
                paired.append(token)
                free = token + 2
        return np.array(paired, int)

    def _written(self, firsts: np.ndarray, lasts: np.ndarray) -> list[str]:
        text = self._text
        places = zip(self._starts[firsts].tolist(), self._ends[lasts].tolist(), strict=True)
        return [text[start:end] for start, end in places]


def _reaches(
    negations: np.ndarray, stops: np.ndarray, strengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The tokens in any negation's reach, the token after each reach, and the strongest within it."""
    following = (negations[:, None] + np.arange(1, NEGATION_REACH + 1)).clip(max=len(strengths))
    is_reached = np.logical_and.accumulate(~stops[following], axis=1)
    reached = np.where(is_reached, np.r_[strengths, 0][following], 0)
    strongest = negations + np.where(reached.any(axis=1), 1 + reached.argmax(axis=1), 0)
    return following[is_reached], negations + 1 + is_reached.sum(axis=1), strongest


def find_spellings(
    text: str, vocabulary: Vocabulary, codes: np.ndarray, alphabet: Alphabet
) -> dict[int, str]:
    text, (starts, ends, words, unigrams, bigrams) = _located(text, vocabulary, alphabet)
    if len(words) == 0:
        return {}
    # A negated word's stretch opens with the nearest negation.
    positions = np.arange(len(words))
    negations = np.maximum.accumulate(np.where((words > 0) & (words <= len(NEGATIONS)), positions, 0))
    firsts = np.column_stack([np.where(codes[unigrams] >> 32, negations, positions), positions - 1]).ravel()
    columns, places = np.unique(np.column_stack([unigrams, bigrams]), return_index=True)
    stretches = zip(
        columns.tolist(), starts[firsts[places]].tolist(), ends[places // 2].tolist(), strict=True
    )
    return {column: _tidy(text[start:end]) for column, start, end in stretches if column >= 0}


def _tidy(stretch: str) -> str:
    """In lower case but for a face's mouth, on one line, and with no long run of one sign."""
    lower = stretch.replace("\u0130", "i").lower()  # which keeps the length
    for face in _CAPITAL_MOUTH.finditer(stretch):
        lower = lower[: face.start()] + face[0] + lower[face.end() :]
    return _RULE.sub(r"\1\1\1", " ".join(LINE_BREAK_TAG.sub(" ", lower).split()))
