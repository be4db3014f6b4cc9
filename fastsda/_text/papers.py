"""The features of Glorot et al. 2011 and Chen et al. 2012."""

from collections.abc import Mapping, Sequence

from sklearn.feature_extraction.text import CountVectorizer

from fastsda._text.terms import TermVectorizer

PAPERS_VOCABULARY = 5000


def papers_vectorizer(n_terms: int = PAPERS_VOCABULARY) -> CountVectorizer:
    """The presence of the most frequent unigrams and bigrams."""
    return CountVectorizer(ngram_range=(1, 2), max_features=n_terms, binary=True)


def papers_vectorizer_for(documents: Sequence[str | Mapping[str, float]]) -> CountVectorizer | TermVectorizer:
    """The papers' features of texts, or of {term: count} mappings."""
    if isinstance(documents[0], str):
        return papers_vectorizer()
    return TermVectorizer(max_features=PAPERS_VOCABULARY)
