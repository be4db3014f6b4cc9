"""The emoticons of token rules 2, and what may stand beside each. Spellings are matched in folded text."""

from collections.abc import Iterator
from enum import IntEnum
from itertools import product
from typing import NamedTuple


class Beside(IntEnum):
    """What may stand on one side of an emoticon. _kernels/text/emoticons.h has the same numbers."""

    ANYTHING = 0
    NO_SYMBOL = 1  # no digit and no lone letter, as in "2<3" and "C:/"
    NO_WORD = 2  # nor, on the right, the rest of a path or an amount
    SENTENCE_END = 3


class Spelling(NamedTuple):
    text: str
    token: str
    before: Beside
    after: Beside


_MOUTHS = {":)": ")]", ":(": "([", ":D": "d", ":P": "p", ":/": "/\\", ":|": "|", ":O": "o"}
_WINKS = {":)": ";)", ":(": ":'(", ":D": ";)", ":P": ":P"}
_OTHERS = {
    ":)": ["(:", "(-:", "^_^", "^^", "^-^", "^.^", ":')"],
    ":'(": [":'(", ":'-(", "='(", "t_t", ";_;"],
    "-_-": ["-_-", "-__-", ">_<"],
    "</3": ["</3"],
}
#: As corpora that were tokenised before they were published have them. Most could be plain punctuation.
_SPACED = {": (": ":(", ": - (": ":(", ": -(": ":(", "; )": ";)", ": d": ":D", ": p": ":P", ": /": ":/"}
_SPACED_SMILES = {": )": ":)", ": - )": ":)", ": -)": ":)", "= )": ":)", "; - )": ";)", "; -)": ";)"}


def _spellings() -> Iterator[Spelling]:
    for (face, mouths), eyes, nose in product(_MOUTHS.items(), ":=;", ["", "-"]):
        token = _WINKS.get(face) if eyes == ";" else face
        for mouth in mouths:
            if mouth in "()" and (eyes == ":" or nose or eyes + mouth == "=)"):
                before = Beside.ANYTHING
            else:  # ";" also ends "&quot;", and "=" is in formulas and addresses
                before = Beside.NO_SYMBOL if eyes == ":" else Beside.NO_WORD
            if token:
                yield Spelling(eyes + nose + mouth, token, before, _after(mouth))
    yield Spelling(":o)", ":)", Beside.ANYTHING, Beside.ANYTHING)
    yield Spelling(":o(", ":(", Beside.ANYTHING, Beside.NO_WORD)
    yield Spelling("<3", "<3", Beside.NO_SYMBOL, Beside.NO_WORD)
    for token, texts in _OTHERS.items():
        for text in texts:
            yield Spelling(
                text, token, Beside.ANYTHING if text[0] == ":" else Beside.NO_WORD, _after(text[-1])
            )
    for text, token in _SPACED.items():
        yield Spelling(text, token, Beside.NO_WORD, Beside.SENTENCE_END)
    for text, token in _SPACED_SMILES.items():
        yield Spelling(text, token, Beside.NO_WORD, Beside.ANYTHING)


def _after(mouth: str) -> Beside:
    return Beside.ANYTHING if mouth == ")" else Beside.NO_WORD


#: Where two spellings start at the same place, the longer wins.
SPELLINGS = tuple(sorted(_spellings(), key=lambda spelling: -len(spelling.text)))
EMOTICONS = (":)", ":(", ":D", ":P", ":/", ":|", ":O", ";)", ":'(", "-_-", "<3", "</3")
