"""Validating documents: texts, bags of terms or a matrix, in whatever container they come."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, TypeVar, cast

import numpy as np
import scipy.sparse as sp

from fastsda._input.batches import TextBatches
from fastsda._input.matrix import canonical, on_host, stack_rows
from fastsda._input.table import Table, stack_tables
from fastsda._input.texts import arrow_texts, reiterable
from fastsda._kernels.texts import Texts, is_missing
from fastsda._utils.types import Documents

TABLE = "a table"

#: Validated documents, which keep their kind when rows are taken or joined.
D = TypeVar("D", bound=Documents | Table)


def read_documents(X: Any, name: str = "X", *, keep_dense: bool = False) -> Documents:
    """A list of texts or of {term: count} mappings, or else a canonical matrix."""
    if type(X) is list and set(map(type, X)) == {str}:  # the usual case, at a few nanoseconds a text
        return X
    if isinstance(X, str | bytes | Mapping) and not sp.issparse(X):
        raise ValueError(f"{name} must be a list of documents, not one {type(X).__name__}. Put it in a list.")
    X = on_host(reiterable(X))
    if is_empty(X):
        raise ValueError(f"{name} is empty, with 0 sample(s). Pass at least one document.")
    if (column := arrow_texts(X)) is not None:
        return list(column)
    cells = _cells_if_text(X)
    if cells is None:
        try:
            return canonical(X, keep_dense=keep_dense)
        except ValueError as error:
            if name == "X":
                raise
            raise ValueError(f"In {name}: {error}") from error
    if cells.ndim == 2 and cells.shape[1] == 1:
        cells = cells[:, 0]
    if cells.ndim != 1:
        raise ValueError(
            f"{name} has text in a table of shape {cells.shape}. Pass just the column of texts, or a "
            "ColumnTransformer as the vectorizer."
        )
    documents = cells.tolist()
    kind = Mapping if isinstance(documents[0], Mapping) else str
    for row, document in enumerate(documents):
        if kind is str and is_missing(document):
            documents[row] = ""
        elif not isinstance(document, kind):
            cure = "Decode it." if isinstance(document, bytes) else "Drop that row, or turn it into one."
            raise ValueError(f"Row {row} of {name} is {document!r:.60}, where a text is needed. {cure}")
    return documents


def is_empty(X: Any) -> bool:
    if isinstance(X, Sequence):
        return len(X) == 0 and not isinstance(X, str | bytes)
    n_rows = next(iter(getattr(X, "shape", ())), None)
    return isinstance(n_rows, int) and n_rows == 0  # a Dask frame's is not known yet


def _cells_if_text(X: Any) -> np.ndarray | None:
    if sp.issparse(X):
        return None
    # A list goes straight to objects: NumPy would pad every text to the length of the longest.
    cells = np.array(X, dtype=object) if isinstance(X, Sequence) else np.asarray(X)
    if cells.ndim == 1 and all(map(is_missing, cells.flat)):  # such as a batch of blank rows
        return cells
    if cells.dtype.kind not in "OUST":
        return None
    if cells.ndim == 2 and cells.shape[1] > 1 and not _has_text(cells[:1], str):
        return None
    return cells if _has_text(cells, (str, bytes, Mapping)) else None


def _has_text(cells: np.ndarray, kinds: Any) -> bool:
    return any(isinstance(cell, kinds) for cell in cells.flat)


def count_documents(X: Documents | Table) -> int:
    return len(X) if isinstance(X, list | Texts) else X.shape[0]


def take_documents(X: D, rows: np.ndarray) -> D:
    return cast(D, [X[row] for row in rows.tolist()] if isinstance(X, list) else X[rows])


def describe_documents(X: Documents | Table | TextBatches) -> str:
    """Equal for two sets of documents only if one model can take both."""
    if isinstance(X, Table):
        return f"{TABLE} of {X.shape[1]} columns"
    if isinstance(X, TextBatches):
        return "texts"
    if not isinstance(X, list | Texts):
        return f"a matrix of {X.shape[1]} features"
    return "texts" if isinstance(X[0], str) else "bags of terms"


def join_documents(pieces: Sequence[D]) -> D:
    kinds = list(dict.fromkeys(map(describe_documents, pieces)))
    if len(kinds) > 1:
        raise ValueError(
            f"The data mixes {kinds[0]} with {kinds[1]}. Give all of it in the same form. An outer Pipeline "
            "does not transform X_target, so put such steps in `vectorizer`."
        )
    alike: list[Any] = list(pieces)
    if any(isinstance(piece, Texts) for piece in alike):
        return cast(D, Texts.join(piece if isinstance(piece, Texts) else Texts(piece) for piece in alike))
    if isinstance(alike[0], list):
        return cast(D, list(chain.from_iterable(alike)))
    return cast(D, stack_tables(alike) if isinstance(alike[0], Table) else stack_rows(alike))
