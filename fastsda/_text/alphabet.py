"""The token rules as the kernel needs them: what each character becomes in a folded text.

A folded text is bytes. Words are UTF-8, and ASCII stands for itself. Any other character is a gap, or has a
gap on each side if it is a token by itself. So the kernel needs no knowledge of Unicode.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from string import ascii_uppercase
from typing import NamedTuple

from fastsda._kernels.reading import TextNormalizer
from fastsda._text.markup import ENTITIES, TAGS, untagged
from fastsda._text.rules import RULES, Rules

_GAP = "\x7f"
_INERT = 255
_EYES = re.compile("[:;<=^_]")


class Character(NamedTuple):
    """Neighbours may compose or change places only if the second's `lead` is below the first's `trail`."""

    folded: bytes
    lead: int
    trail: int
    is_tangled: bool = False  # depends on its neighbours in another way


class Alphabet:
    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self.reserved = rules.reserved
        self._parts = re.compile(f"([{rules.singles}])|({rules.word}+)|[^\0-\x7f]")
        # Capital letters are free in a folded text, so one stands for each emoticon.
        self._letters = dict(zip(rules.emoticons, ascii_uppercase, strict=False))
        self._faces = {letter: face for face, letter in self._letters.items()}
        emoticons = [
            (text.encode(), len(_EYES.split(text)[0]), before, after, ord(self._letters[token]))
            for text, token, before, after in rules.spellings
        ]
        self.emoticons = sorted(emoticons, key=lambda emoticon: -emoticon[1])  # the leftmost match wins
        names = {f"&{name}": code for name, code in ENTITIES.items()} | {f"<{name}": 0 for name in TAGS}
        self.markup = names if rules.reads_html else {}
        self.describe = lru_cache(2**14)(self._describe)
        self._short_clusters = lru_cache(2**12)(self.encode)
        self.normalizer = TextNormalizer(self)

    def encode(self, text: str) -> bytes:
        return self._parts.sub(_spaced, self._rules.prepare(text)).encode()

    def untagged(self, text: str) -> str:
        return untagged(text) if self.markup else text

    def encode_words(self, words: Iterable[str]) -> list[bytes]:
        return [str.encode(self._letters.get(word, word)) for word in words]

    def decode_words(self, words: Iterable[bytes]) -> list[str]:
        decoded = list(map(bytes.decode, words))
        return list(map(self._faces.get, decoded, decoded))

    def clusters(self, text: str) -> tuple[list[int], list[int]]:
        """Where the stretches that fold independently start, and their lengths once folded."""
        described = list(map(self.describe, text))
        starts = [at for at, each in enumerate(described) if at == 0 or (each.lead == _INERT and each.folded)]
        lengths = [
            len(described[start].folded if end == start + 1 else self._encode_cluster(text[start:end]))
            for start, end in zip(starts, [*starts[1:], len(text)], strict=True)
        ]
        return starts, lengths

    def _encode_cluster(self, text: str) -> bytes:
        return self._short_clusters(text) if len(text) < 8 else self.encode(text)

    def _describe(self, character: str) -> Character:
        folded = self._rules.fold(character)
        if not folded:
            return Character(b"", _INERT, 0)
        encoded = self._parts.sub(_spaced, folded).encode()
        if self._parts.sub(_spaced, "a" + folded).encode() != b"a" + encoded:
            return Character(encoded, 0, 0, is_tangled=True)  # by rules 1, a digit in a circle may end a word
        # Folding can turn a mark into a letter, after the marks have been sorted.
        forms = unicodedata.normalize("NFD", folded), unicodedata.normalize("NFKD", character)
        lead = min(unicodedata.combining(form[0]) or _INERT for form in forms)
        trail = max(unicodedata.combining(form[-1]) for form in forms)
        return Character(
            encoded, min(lead, _composing_lead(forms[0][0])), max(trail, _composing_trail(folded[-1]))
        )


@cache
def alphabet(version: int) -> Alphabet:
    return Alphabet(RULES[version])


def _spaced(match: re.Match[str]) -> str:
    return match[2] or (f"{_GAP}{match[1]}{_GAP}" if match[1] else _GAP)


def _composing_lead(character: str) -> int:
    if "\u1161" <= character <= "\u1175":  # a Hangul vowel, which joins only a lone consonant
        return 1
    is_second = "\u11a8" <= character <= "\u11c2" or character in _halves(ord(character) // 256)[1]
    return 0 if is_second else _INERT


def _composing_trail(character: str) -> int:
    if "\u1100" <= character <= "\u1112":  # a lone Hangul consonant
        return 2
    return int("\uac00" <= character <= "\ud7a3" or character in _halves(ord(character) // 256)[0])


@cache
def _halves(page: int) -> tuple[set[str], set[str]]:
    """The first and the second halves of the pairs that compose to one of these 256 code points.

    Hangul apart, and the accents that folding drops, a pair lies in the same page as what it makes.
    """
    firsts = set()
    seconds = set()
    for character in map(chr, range(256 * page, 256 * page + 256)):
        parts = unicodedata.decomposition(character).split()
        if len(parts) == 2 and parts[0][0] != "<" and unicodedata.is_normalized("NFC", character):
            firsts.add(chr(int(parts[0], 16)))
            seconds.add(chr(int(parts[1], 16)))
    return firsts, seconds
