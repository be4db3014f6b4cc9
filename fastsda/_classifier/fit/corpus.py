"""Documents become one matrix of terms."""

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import scipy.sparse as sp

from fastsda._classifier import pool
from fastsda._classifier.fit.source import Source
from fastsda._classifier.recipe import Recipe
from fastsda._classifier.steps import unfreeze, vectorise
from fastsda._input.documents import count_documents, join_documents
from fastsda._input.matrix import as_sparse
from fastsda._linear import duplicate_groups
from fastsda._pretrained import WordVectors, meanings_of
from fastsda._text import ReviewVectorizer
from fastsda._tokens import Terms
from fastsda._utils.memory import Need, require_memory
from fastsda._utils.types import Block, Sparse, is_sparse

_BAG_DENSITY = 0.25  # a matrix with fewer non-zeros than this is taken for a bag of words


@dataclass(frozen=True, eq=False)
class Corpus:
    """The documents in memory: the source's, then the target's, then any others."""

    documents: Any
    vectorizer: Any
    matrix: Block
    is_bag: bool

    #: The rows to train on, the rows to adapt to, and a number for each source row that equal ones share.
    source_rows: np.ndarray
    target_rows: np.ndarray
    groups: np.ndarray

    #: The pools that have more documents than these.
    streams: list[pool.Pool]

    #: Some columns, and the pretrained vector of each.
    meanings: tuple[np.ndarray, np.ndarray] | None = None

    #: The columns of the words that are there only for their vectors, and their rows. `matrix` lacks them.
    lent: tuple[np.ndarray, Sparse] | None = None

    @property
    def rows(self) -> np.ndarray:
        return np.r_[self.source_rows, self.target_rows]

    @property
    def terms(self) -> Terms | None:
        """None unless the vectoriser is the default one."""
        vectorizer = unfreeze(self.vectorizer)
        return vectorizer.compiled() if type(vectorizer) is ReviewVectorizer else None

    @property
    def in_source(self) -> np.ndarray | None:
        """Which terms the labelled rows use."""
        if not self.is_bag:
            return None
        return (
            np.bincount(as_sparse(self.matrix[: len(self.groups)]).indices, minlength=self.matrix.shape[1])
            > 0
        )


def read_corpus(recipe: Recipe, source: Source, target: pool.Pool, others: pool.Pool) -> Corpus:
    documents = join_documents([source.documents, *target.pieces, *others.pieces])
    vectorizer = recipe.new_vectorizer(documents)
    matrix = vectorise(vectorizer, documents, fit=True)
    sample = np.random.default_rng(recipe.seed).permutation(sum(map(count_documents, target.pieces)))
    target_rows = len(source) + np.sort(sample[: pool.SAMPLE_SIZE])
    _require_memory(len(source) + len(target_rows), matrix.shape[1], len(source.classes))

    values = matrix.data if is_sparse(matrix) else matrix
    is_bag = np.count_nonzero(values) < _BAG_DENSITY * matrix.shape[0] * matrix.shape[1]
    is_bag = is_bag or (vectorizer is not None and values.min(initial=0) >= 0)
    # The user's own classifier sees every class, as it would by hand.
    source_rows = np.flatnonzero(source.is_learned[source.strata] | (not isinstance(recipe.classifier, str)))
    groups = duplicate_groups(matrix[: len(source)])
    streams = [each for each in (target, others) if each.has_more]
    return Corpus(documents, vectorizer, matrix, bool(is_bag), source_rows, target_rows, groups, streams)


def with_meanings(corpus: Corpus, vectors: WordVectors) -> Corpus:
    """The vocabulary gains the vectors' commonest words, which any later text may hold."""
    holders = np.bincount(as_sparse(corpus.matrix).indices, minlength=corpus.matrix.shape[1])
    old = cast(Terms, corpus.terms)
    names, rows = meanings_of(vectors, old, holders)
    own, matrix, lent = set(old.names().tolist()), corpus.matrix, None
    if type(corpus.vectorizer) is ReviewVectorizer:  # not a frozen one
        corpus.vectorizer.add_words(set(names) - own)
        matrix = corpus.vectorizer.transform(corpus.documents)
    column_of = {name: column for column, name in enumerate(cast(Terms, corpus.terms).names().tolist())}
    if len(column_of) > len(own):
        is_lent = np.array([name not in own for name in column_of])
        lent = np.flatnonzero(is_lent), _only(as_sparse(matrix), is_lent)
        matrix = _only(as_sparse(matrix), ~is_lent)
    columns = np.array([column_of.get(name, -1) for name in names])
    order = np.argsort(columns)[np.count_nonzero(columns < 0) :]
    return replace(corpus, matrix=matrix, meanings=(columns[order], rows[order]), lent=lent)


def _only(X: Sparse, is_kept: np.ndarray) -> Sparse:
    X = sp.csr_array((X.data * is_kept[X.indices], X.indices.copy(), X.indptr.copy()), X.shape)
    X.eliminate_zeros()
    return X


def _require_memory(n_rows: int, n_columns: int, n_classes: int) -> None:
    """The solver keeps about six numbers for each column and class."""
    purpose = f"the weights of {n_columns:,} columns and {n_classes:,} classes"
    cure = "drop unused columns, or check that the labels are classes"
    require_memory(Need(50 * (n_columns + n_rows) * n_classes, purpose, cure))
