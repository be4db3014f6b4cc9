"""How a text is cut into words and terms. This room imports only NumPy and the kernels."""

from fastsda._tokens.alphabet import alphabet
from fastsda._tokens.rules import LATEST_RULES, fold, is_plain_word, is_unspaced
from fastsda._tokens.terms import HALF, Terms, halves

__all__ = ["HALF", "LATEST_RULES", "Terms", "alphabet", "fold", "halves", "is_plain_word", "is_unspaced"]
