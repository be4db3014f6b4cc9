"""The features of Glorot et al. 2011 and Chen et al. 2012."""

from sklearn.feature_extraction.text import CountVectorizer

PAPERS_VOCABULARY = 5000


def papers_vectorizer(n_terms: int = PAPERS_VOCABULARY) -> CountVectorizer:
    """The presence of the most frequent unigrams and bigrams."""
    return CountVectorizer(ngram_range=(1, 2), max_features=n_terms, binary=True)
