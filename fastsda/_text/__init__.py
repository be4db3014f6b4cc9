"""From texts to bags of words."""

from fastsda._text.terms import TermVectorizer
from fastsda._text.vectorizer import ReviewVectorizer

__all__ = ["ReviewVectorizer", "TermVectorizer"]
