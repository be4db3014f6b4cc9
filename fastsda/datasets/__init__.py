"""Review data: the published benchmarks, and a generator that needs no download."""

from ._domain import Domain
from ._fetch_matrices import fetch_amazon4, fetch_amazon4_terms
from ._fetch_texts import fetch_amazon25, fetch_mtl16, fetch_sentences
from ._generate import make_reviews
from ._reading import Reviews, read_reviews

__all__ = [
    "Domain",
    "Reviews",
    "fetch_amazon4",
    "fetch_amazon4_terms",
    "fetch_amazon25",
    "fetch_mtl16",
    "fetch_sentences",
    "make_reviews",
    "read_reviews",
]
