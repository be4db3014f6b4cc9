"""Which terms a person would quote. It decides what is shown, and never a score."""

import re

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


def is_quotable(phrase: str) -> bool:
    """Whether it holds more than punctuation, numbers, stray letters and English function words."""
    return any(
        not (piece in _FUNCTION_WORDS or piece.isdigit() or (len(piece) == 1 and piece.isascii()))
        for piece in _PIECE.findall(phrase)
    ) or phrase in (";)", ":'(")
