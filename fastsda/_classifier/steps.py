"""The fitted steps that take documents to the features that a classifier sees."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.frozen import FrozenEstimator

from fastsda._classifier.features import Features
from fastsda._input.documents import count_documents
from fastsda._input.matrix import canonical
from fastsda._input.table import Table
from fastsda._kernels.texts import Texts
from fastsda._text import ReviewVectorizer, Terms, TermVectorizer
from fastsda._utils.fitting import fit_transform
from fastsda._utils.types import Block, Documents, is_sparse

_ROWS_AT_ONCE = 2000


@dataclass(frozen=True, eq=False)
class Steps:
    vectorizer: Any
    representation: Any

    #: None unless the classifier is "auto". Any other sees the last step's output alone.
    features: Features | None

    #: Which columns are more than punctuation, or None if all are.
    is_word: np.ndarray | None

    @property
    def terms(self) -> Terms | None:
        vectorizer = unfreeze(self.vectorizer)
        return vectorizer.compiled() if isinstance(vectorizer, ReviewVectorizer) else None

    def matrices(self, documents: Any) -> Iterator[Block]:
        n_rows = count_documents(documents)
        for start in range(0, n_rows, _ROWS_AT_ONCE):
            batch = documents if n_rows <= _ROWS_AT_ONCE else documents[start : start + _ROWS_AT_ONCE]
            yield vectorise(self.vectorizer, batch)

    def parts(self, matrix: Block, code: Block | None = None) -> list[Block]:
        """The features, side by side. `code` is the representation's output, if that is at hand."""
        is_folded = self.features is not None and self.features.projection is not None
        if code is None and self.representation is not None and not is_folded:
            code = as_code(self.representation.transform(matrix))
        if self.features is None:
            return [matrix if code is None else code]
        return self.features.parts(matrix, code)

    def has_words(self, matrix: Block) -> np.ndarray:
        if self.is_word is not None:
            return matrix @ self.is_word.astype(np.float32) > 0
        return np.diff(matrix.indptr) > 0 if is_sparse(matrix) else np.asarray(matrix.any(axis=1))


def vectorise(vectorizer: Any, documents: Documents | Table, *, fit: bool = False) -> Block:
    given: Any = documents.frame if isinstance(documents, Table) else documents
    if vectorizer is None:
        return given
    is_canonical = type(unfreeze(vectorizer)) in (ReviewVectorizer, TermVectorizer)
    given = list(given) if isinstance(given, Texts) and not is_canonical else given
    matrix = fit_transform(vectorizer, given) if fit else vectorizer.transform(given)
    return matrix if is_canonical else canonical(matrix, keep_dense=True)


def as_code(output: Any) -> Block:
    """A representation's output, which stays dense or sparse whatever its batch holds."""
    if is_sparse(output):
        return canonical(output)
    code = np.asarray(output)
    if not np.isfinite(code.sum(dtype=np.float64)):
        raise ValueError("The representation gave NaN or infinity. Check its settings and its input.")
    return code


def plain_settings(documents: Any) -> AbstractContextManager[None]:
    """Between our steps go arrays, since a frame cannot hold a sparse matrix. Weights go by step name."""
    output = None if isinstance(documents, Table) else "default"
    return config_context(transform_output=output, enable_metadata_routing=False)


def unfreeze(part: Any) -> Any:
    return part.estimator if isinstance(part, FrozenEstimator) else part
