"""Review data: the published benchmarks, and a generator that needs no download."""

from fastsda._files import Reviews, read_reviews
from fastsda.datasets._domain import Domain
from fastsda.datasets._fetch_matrices import fetch_amazon4, fetch_amazon4_terms
from fastsda.datasets._fetch_texts import fetch_amazon25, fetch_mtl16, fetch_public_reviews, fetch_sentences
from fastsda.datasets._generate import make_reviews

__all__ = [
    "Domain",
    "Reviews",
    "fetch_amazon4",
    "fetch_amazon4_terms",
    "fetch_amazon25",
    "fetch_mtl16",
    "fetch_public_reviews",
    "fetch_sentences",
    "make_reviews",
    "read_reviews",
]
