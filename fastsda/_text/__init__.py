"""From texts to bags of words, and straight to a folded model's scores."""

from fastsda._text.papers import PAPERS_VOCABULARY, papers_vectorizer, papers_vectorizer_for
from fastsda._text.scorer import FoldedScorer
from fastsda._text.terms import TermVectorizer
from fastsda._text.vectorizer import ReviewVectorizer

__all__ = [
    "PAPERS_VOCABULARY",
    "FoldedScorer",
    "ReviewVectorizer",
    "TermVectorizer",
    "papers_vectorizer",
    "papers_vectorizer_for",
]
