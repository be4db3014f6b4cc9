"""How a text is cut into words and terms. This room imports only NumPy and the kernels."""

from fastsda._tokens.alphabet import alphabet
from fastsda._tokens.contrast import MOST_TEXTS, Contrast, Phrase
from fastsda._tokens.markup import untagged
from fastsda._tokens.quotable import is_quotable
from fastsda._tokens.rules import LATEST_RULES, fold, is_plain_word, is_unspaced
from fastsda._tokens.terms import HALF, Terms, halves
from fastsda._tokens.vocabulary import commonest_bag_terms, commonest_terms

__all__ = [
    "HALF",
    "LATEST_RULES",
    "MOST_TEXTS",
    "Contrast",
    "Phrase",
    "Terms",
    "alphabet",
    "commonest_bag_terms",
    "commonest_terms",
    "fold",
    "halves",
    "is_plain_word",
    "is_quotable",
    "is_unspaced",
    "untagged",
]
