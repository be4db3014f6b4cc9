"""An excerpt of a text, cut into pieces at the terms that decided its label."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import Literal, NamedTuple

from fastsda._text import untagged

_WHOLE_CHARS = 420  # a longer text is shown only around its terms
_CONTEXT_CHARS = 60
_LONGEST_TERM_CHARS = 100
_WORD_EDGE = r"(?:(?<![^\W_])|(?![^\W_]))"  # anywhere but between two letters or digits
_GAP = "\u2026"

Side = Literal["for", "against"] | None


class Piece(NamedTuple):
    text: str
    side: Side


def marked(text: str, terms: Sequence[tuple[str, float]]) -> list[Piece]:
    """`terms` have effects that are positive where they speak for the text's label."""
    text = " ".join(untagged(text).split())  # as the model reads it
    patterns = [(_pattern(term, text), effect) for term, effect in sorted(terms, key=lambda t: len(t[0]))]
    excerpt = text if len(text) <= _WHOLE_CHARS else _around([pattern for pattern, _ in patterns], text)
    sides: list[Side] = [None] * len(excerpt)
    for pattern, effect in patterns:  # the longer paint over the shorter, as "not good" over "good"
        for match in pattern.finditer(excerpt):
            sides[match.start() : match.end()] = ["for" if effect > 0 else "against"] * len(match[0])
    runs = groupby(zip(excerpt, sides, strict=True), key=lambda pair: pair[1])
    return [Piece("".join(character for character, _ in run), side) for side, run in runs]


def _pattern(term: str, text: str) -> re.Pattern[str]:
    """Whole words where the text has them so. Chinese, for one, puts nothing between its words."""
    literal = re.escape(term[:_LONGEST_TERM_CHARS]).replace("i\u0307", "i")  # the lower case of Turkish İ
    whole = re.compile(_WORD_EDGE + literal + _WORD_EDGE, re.IGNORECASE)
    return whole if whole.search(text) else re.compile(literal, re.IGNORECASE)


def _around(patterns: list[re.Pattern[str]], text: str) -> str:
    """Where each pattern first matches, with some words on each side."""
    matches = sorted(match.span() for pattern in patterns if (match := pattern.search(text)))
    spans: list[list[int]] = []
    for start, end in matches or [(0, _WHOLE_CHARS - _CONTEXT_CHARS)]:
        first, last = max(0, start - _CONTEXT_CHARS), min(len(text), end + _CONTEXT_CHARS)
        if first > 0:
            first = max(first, text.find(" ", first, start) + 1)
        if last < len(text) and (space := text.rfind(" ", end, last)) >= 0:
            last = space
        if spans and first <= spans[-1][1] + 1:
            spans[-1][1] = max(spans[-1][1], last)
        else:
            spans.append([first, last])
    opening = f"{_GAP} " if spans[0][0] > 0 else ""
    closing = f" {_GAP}" if spans[-1][1] < len(text) else ""
    return opening + f" {_GAP} ".join(text[first:last] for first, last in spans) + closing
