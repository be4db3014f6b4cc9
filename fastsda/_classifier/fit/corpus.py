"""Documents become one matrix of terms."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, cast

import numpy as np
import scipy.sparse as sp

from fastsda._classifier import unlabeled
from fastsda._classifier.config import FitConfig
from fastsda._classifier.fit.source import Source
from fastsda._classifier.steps import unfreeze, vectorise
from fastsda._classifier.unlabeled import UnlabeledData
from fastsda._input.documents import count_documents, join_documents, take_documents
from fastsda._input.matrix import as_sparse
from fastsda._kernels.texts import Texts
from fastsda._linear import StoredTerms, duplicate_groups
from fastsda._pretrained import WordVectors, vectors_of_terms
from fastsda._text import ReviewVectorizer, Terms
from fastsda._utils.memory import Need, require_memory
from fastsda._utils.types import Block, Sparse, is_sparse

_BAG_DENSITY = 0.25  # a matrix with fewer non-zeros than this is taken for a bag of words
_MAX_SHARE_OF_COPIES = 0.01  # of one text, against the different texts of the target


@dataclass(frozen=True, eq=False)
class Corpus:
    """The documents in memory: the source's, then the target's, then any others."""

    documents: Any
    vectorizer: Any
    matrix: Block
    is_bag: bool

    #: Which classes are trained on, their rows, and the rows to adapt to.
    is_trained: np.ndarray
    source_rows: np.ndarray
    target_rows: np.ndarray

    #: A number for each source row, which equal ones share.
    groups: np.ndarray

    #: The unlabelled data that has more documents than these.
    streams: list[UnlabeledData]

    #: Some columns, and the pretrained vector of each.
    word_vectors: tuple[np.ndarray, np.ndarray] | None = None

    #: The columns of the words that are there only for their vectors, and their values, which `matrix` lacks.
    vector_only_columns: np.ndarray = field(default_factory=partial(np.empty, 0, np.intp))
    vector_only_matrix: Sparse | None = None

    #: Every row of the source, if these hold only a sample of it.
    stored: StoredTerms | None = None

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
        if self.stored is not None:
            return self.stored_frequency > 0
        return document_frequency(self.matrix[: len(self.groups)]) > 0 if self.is_bag else None

    @property
    def stored_frequency(self) -> np.ndarray:
        """How many stored rows hold each term that `matrix` may hold."""
        frequency = cast(StoredTerms, self.stored).document_frequency.copy()
        frequency[self.vector_only_columns] = 0
        return frequency

    def copy_groups(self, rows: np.ndarray) -> np.ndarray:
        """A number for each of these rows, which equal documents share."""
        documents = self.documents if isinstance(self.documents, list | Texts) else self.matrix
        return duplicate_groups(take_documents(documents, rows))


def read_corpus(
    config: FitConfig,
    source: Source,
    target: UnlabeledData,
    others: UnlabeledData,
    vocabulary_texts: Texts | None,
) -> Corpus:
    """The vocabulary is chosen from `vocabulary_texts`, if there are any, in place of the source's."""
    unlabelled = [*target.pieces, *others.pieces]
    documents = join_documents([source.documents, *unlabelled])
    vectorizer = config.new_vectorizer(documents)
    if vocabulary_texts is not None:
        vectorizer.fit(join_documents([vocabulary_texts, *unlabelled]))
    matrix = vectorise(vectorizer, documents, fit=vocabulary_texts is None)
    sample = np.random.default_rng(config.seed).permutation(sum(map(count_documents, target.pieces)))
    target_rows = len(source) + np.sort(sample[: unlabeled.SAMPLE_SIZE])
    _require_memory(len(source) + len(target_rows), matrix.shape[1], len(source.classes))

    values = matrix.data if is_sparse(matrix) else matrix
    is_bag = np.count_nonzero(values) < _BAG_DENSITY * matrix.shape[0] * matrix.shape[1]
    is_bag = is_bag or (vectorizer is not None and values.min(initial=0) >= 0)
    # The user's own classifier sees every class, as it would by hand.
    is_trained = source.is_learned if isinstance(config.classifier, str) else np.ones_like(source.is_learned)
    return Corpus(
        documents,
        vectorizer,
        matrix,
        bool(is_bag),
        is_trained,
        source_rows=np.flatnonzero(is_trained[source.strata]),
        target_rows=target_rows,
        groups=duplicate_groups(matrix[: len(source)]),
        streams=[each for each in (target, others) if each.has_more],
    )


def with_word_vectors(corpus: Corpus, vectors: WordVectors) -> Corpus:
    """The vocabulary gains the vectors' commonest words, which any later text may hold."""
    terms = cast(Terms, corpus.terms)
    names, rows = vectors_of_terms(vectors, terms, document_frequency(corpus.matrix))
    own = set(terms.names().tolist())
    matrix = corpus.matrix
    if type(corpus.vectorizer) is ReviewVectorizer:  # not a frozen one
        corpus.vectorizer.add_words(set(names) - own)
        matrix = corpus.vectorizer.transform(corpus.documents)
    column_of = {name: column for column, name in enumerate(cast(Terms, corpus.terms).names().tolist())}
    if len(column_of) > len(own):
        is_added = np.array([name not in own for name in column_of])
        added = _only(as_sparse(matrix), is_added)
        corpus = replace(corpus, vector_only_columns=np.flatnonzero(is_added), vector_only_matrix=added)
        matrix = _only(as_sparse(matrix), ~is_added)
    columns = np.array([column_of.get(name, -1) for name in names])
    order = np.argsort(columns)[np.count_nonzero(columns < 0) :]
    return replace(corpus, matrix=matrix, word_vectors=(columns[order], rows[order]))


def with_few_copies(corpus: Corpus) -> Corpus:
    """The target without most copies of a blank, a placeholder or a retweet, which would sway its shares."""
    rows = corpus.target_rows
    if not corpus.is_bag or len(rows) == 0:
        return corpus
    groups = corpus.copy_groups(rows)
    order = np.argsort(groups, kind="stable")
    n_earlier = np.arange(len(rows)) - np.searchsorted(groups[order], groups[order])
    is_kept = n_earlier < max(1, _MAX_SHARE_OF_COPIES * (groups.max() + 1))
    return replace(corpus, target_rows=np.sort(rows[order[is_kept]]))


def document_frequency(X: Block) -> np.ndarray:
    return np.bincount(as_sparse(X).indices, minlength=X.shape[1])


def _only(X: Sparse, is_kept: np.ndarray) -> Sparse:
    X = sp.csr_array((np.where(is_kept[X.indices], X.data, 0), X.indices.copy(), X.indptr.copy()), X.shape)
    X.eliminate_zeros()
    return X


def _require_memory(n_rows: int, n_columns: int, n_classes: int) -> None:
    """The solver keeps about six numbers for each column and class."""
    purpose = f"the weights of {n_columns:,} columns and {n_classes:,} classes"
    cure = "drop unused columns, or check that the labels are classes"
    require_memory(Need(50 * (n_columns + n_rows) * n_classes, purpose, cure))
