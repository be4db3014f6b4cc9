"""From texts to terms: the token rules, a fitted vocabulary and the vectorisers.

A `Predictor` reads texts with NumPy alone, so the vectorisers, which need scikit-learn, load on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from fastsda._text.contrast import MAX_TEXTS, Contrast, Phrase, is_quotable
from fastsda._text.markup import untagged
from fastsda._text.rules import PUNCTUATION, fold, is_plain_word, is_unspaced
from fastsda._text.terms import Terms, halves
from fastsda._text.vocabulary import common_terms

if TYPE_CHECKING:
    from fastsda._text.vectorizer import (
        MAX_FEATURES,
        PAPERS_VOCABULARY,
        ReviewVectorizer,
        TermVectorizer,
        papers_vectorizer,
        papers_vectorizer_for,
    )

__all__ = [
    "MAX_FEATURES",
    "MAX_TEXTS",
    "PAPERS_VOCABULARY",
    "PUNCTUATION",
    "Contrast",
    "Phrase",
    "ReviewVectorizer",
    "TermVectorizer",
    "Terms",
    "common_terms",
    "fold",
    "halves",
    "is_plain_word",
    "is_quotable",
    "is_unspaced",
    "papers_vectorizer",
    "papers_vectorizer_for",
    "untagged",
]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("fastsda._text.vectorizer"), name)
