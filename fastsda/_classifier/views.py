"""The forms that documents take on their way to the classifier."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator

from fastsda._input.matrix import canonical
from fastsda._input.table import Table
from fastsda._text import ReviewVectorizer, TermVectorizer
from fastsda._utils.fitting import fit_transform
from fastsda._utils.types import Block, Documents, is_sparse


@dataclass(frozen=True, eq=False)
class Views:
    """The same rows, as each step gives them."""

    #: The vectoriser's output, or the user's matrix.
    matrix: Block

    #: The representation's output, if there is a representation.
    code: Block | None

    @property
    def last(self) -> Block:
        """What a classifier at the end of a scikit-learn pipeline would see."""
        return self.matrix if self.code is None else self.code


def vectorise(vectorizer: Any, documents: Documents | Table, *, fit: bool = False) -> Block:
    given: Any = documents.frame if isinstance(documents, Table) else documents
    if vectorizer is None:
        return given
    matrix = fit_transform(vectorizer, given) if fit else vectorizer.transform(given)
    is_canonical = type(thawed(vectorizer)) in (ReviewVectorizer, TermVectorizer)
    return matrix if is_canonical else canonical(matrix, keep_dense=True)


def as_code(output: Any) -> Block:
    """A representation's output, which stays dense or sparse whatever its batch holds."""
    if is_sparse(output):
        return canonical(output)
    code = np.asarray(output)
    if not np.isfinite(code.sum(dtype=np.float64)):
        raise ValueError("The representation gave NaN or infinity. Check its settings and its input.")
    return code


def has_terms(matrix: Block) -> np.ndarray:
    return np.diff(matrix.indptr) > 0 if is_sparse(matrix) else np.asarray(matrix.any(axis=1))


def thawed(part: Any) -> Any:
    return part.estimator if isinstance(part, FrozenEstimator) else part
