"""Terms as they are written in a text."""

import re

import numpy as np

from fastsda._kernels.vocabulary import Vocabulary
from fastsda._text.alphabet import Alphabet
from fastsda._text.rules import LINE_BREAK_TAG, NEGATION_REACH, NEGATIONS, is_unspaced

_RULE = re.compile(r"(\W)\1{3,}")
_CAPITAL_MOUTH = re.compile(r"[:;=][- ]?[DPO]\b")


def _located(text: str, vocabulary: Vocabulary, alphabet: Alphabet) -> tuple[str, np.ndarray]:
    """The text without markup, and the columns of `Vocabulary.locate`, with places in that text."""
    text = alphabet.untagged(text)
    tokens = np.array(vocabulary.locate(text), int).reshape(-1, 5).T
    if not text.isascii():
        origins, lengths = alphabet.clusters(text)
        bounds = np.array([*origins, len(text)])
        folded_ends = np.cumsum(lengths)
        tokens[0] = bounds[np.searchsorted(folded_ends, tokens[0], side="right")]
        tokens[1] = bounds[np.searchsorted(folded_ends, tokens[1]) + 1]
    return text, tokens


def credit_words(
    text: str, vocabulary: Vocabulary, alphabet: Alphabet, columns: np.ndarray, effects: np.ndarray
) -> list[tuple[str, int, np.ndarray]]:
    """Share the columns' effects among what a normalizer would mark: stretches, with their main columns.

    A pair's effect goes to its two words, and more of it to the stronger. A negation and the words in its
    reach are one stretch, which ends at the strongest. So are two characters of a script without spaces.
    """
    text, (starts, ends, words, unigrams, bigrams) = _located(text, vocabulary, alphabet)
    if len(columns) == 0 or len(words) == 0:
        return []
    # A term counts once, so its occurrences share its effect.
    terms = np.array([unigrams, bigrams])
    places = np.searchsorted(columns, terms).clip(max=len(columns) - 1)
    is_known = columns[places] == terms
    occurrences = np.maximum(np.bincount(places[is_known], minlength=len(columns)), 1)
    own, paired = np.where(is_known[..., None], (effects / occurrences[:, None])[places], 0)
    strengths = np.abs(own).sum(axis=1) + 1e-12
    seconds = paired * (strengths / (strengths + np.roll(strengths, 1)))[:, None]
    credits = own + seconds + np.roll(paired - seconds, -1, axis=0)

    found = []
    words = words.tolist()
    n_reserved = len(alphabet.reserved)
    first = 0
    while first < len(words):
        end = first + 1
        while end < len(words) and (starts[end] == starts[first] or text.startswith("n't", starts[end])):
            end += 1
        last = end - 1
        if 0 < words[last] <= len(NEGATIONS):
            reach = min(end + NEGATION_REACH, len(words))
            while end < reach and not 0 < words[end] < n_reserved:
                end += 1
            last += int(np.argmax(np.r_[0, strengths[last + 1 : end] - 1e-12]))
        elif end < len(words) and bigrams[end] >= 0 and is_unspaced(text[starts[first] : ends[end]]):
            is_next_stronger = (
                end + 1 < len(words) and np.abs(paired[end + 1]).sum() > np.abs(paired[end]).sum()
            )
            last, end = (last, end) if is_next_stronger else (end, end + 1)
        if credits[first:end].any():
            found.append(
                (_tidy(text[starts[first] : ends[last]]), unigrams[last], credits[first:end].sum(axis=0))
            )
        first = end
    return found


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
