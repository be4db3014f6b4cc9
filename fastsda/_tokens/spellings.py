"""Terms as they are written in a text."""

import re

import numpy as np

from fastsda._kernels.vocabulary import Vocabulary
from fastsda._tokens.alphabet import Alphabet
from fastsda._tokens.rules import LINE_BREAK_TAG, NEGATIONS

_RULE = re.compile(r"(\W)\1{3,}")
_CAPITAL_MOUTH = re.compile(r"[:;=][- ]?[DPO]\b")


def find_spellings(
    text: str, vocabulary: Vocabulary, codes: np.ndarray, alphabet: Alphabet
) -> dict[int, str]:
    text = alphabet.untagged(text)
    located = vocabulary.locate(text)
    if not located:
        return {}
    starts, ends, words, unigrams, bigrams = np.array(located).T
    if not text.isascii():
        origins, lengths = alphabet.clusters(text)
        bounds, folded_ends = np.array([*origins, len(text)]), np.cumsum(lengths)
        starts = bounds[np.searchsorted(folded_ends, starts, side="right")]
        ends = bounds[np.searchsorted(folded_ends, ends) + 1]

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
