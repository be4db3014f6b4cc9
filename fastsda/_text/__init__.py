"""From texts to bags of words."""

from fastsda._text.papers import PAPERS_VOCABULARY, papers_vectorizer, papers_vectorizer_for
from fastsda._text.terms import TermVectorizer
from fastsda._text.vectorizer import MAX_FEATURES, ReviewVectorizer

__all__ = [
    "MAX_FEATURES",
    "PAPERS_VOCABULARY",
    "ReviewVectorizer",
    "TermVectorizer",
    "papers_vectorizer",
    "papers_vectorizer_for",
]
