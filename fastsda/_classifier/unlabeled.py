"""Unlabelled documents, which come in named pieces or in batches, and may be larger than memory."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from itertools import chain, filterfalse, islice
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp

from fastsda._input.documents import count_documents, join_documents, read_documents, take_documents
from fastsda._kernels.texts import is_missing
from fastsda._rows import is_stream
from fastsda._utils.reservoir import Reservoir
from fastsda._utils.types import UnlabeledLike

#: Enough documents to choose a vocabulary and to self-train on.
SAMPLE_SIZE = 30_000
LARGE_SIZE = 200_000
_DOCUMENTS_AT_ONCE = 2000

#: Takes a user's data, and its name for an error, to documents.
Validator: TypeAlias = Callable[[Any, str], Any]


class Unlabeled:
    """Unlabelled data that cross-validation passes on whole.

    scikit-learn cuts up any argument of `fit` that happens to be as long as `X`, as it does with `y`. This
    wrapper has no length, so every fold gets all of the data.

    Parameters
    ----------
    X : anything that `TransferClassifier.fit` takes as `X_target`

    Examples
    --------
    >>> from sklearn.model_selection import GridSearchCV
    >>> from fastsda import TransferClassifier, Unlabeled
    >>> from fastsda.datasets import make_reviews
    >>> books, kitchen = make_reviews(400, domains=["books", "kitchen"], random_state=0).values()
    >>> search = GridSearchCV(TransferClassifier(random_state=0), {"C": [0.3, 3]}, cv=2)
    >>> search = search.fit(books.X_train, books.y_train, X_target=Unlabeled(kitchen.X_train))
    >>> search.best_estimator_.self_trained_
    True
    """

    def __init__(self, X: UnlabeledLike | Mapping[str, UnlabeledLike]) -> None:
        self.X = X

    def __repr__(self) -> str:
        return f"Unlabeled({type(self.X).__name__})"


class UnlabeledData:
    """Documents in memory, and for each stream a uniform sample of it, with a way to read the rest."""

    def __init__(self, data: Any, name: str, seed: int, validate: Validator = read_documents) -> None:
        self._name, self._validate = name, validate
        self.pieces: list[Any] = []
        self._streams: list[tuple[Iterable[Any], np.ndarray]] = []
        for piece in _pieces(data):
            piece = list(piece) if isinstance(piece, Iterator) else piece  # it is read more than once
            if not _comes_in_batches(piece):
                self.pieces.append(validate(piece, name))
                continue
            sample, rows, n_rows = sample_documents(self._read(piece), SAMPLE_SIZE, seed, name)
            self.pieces.append(sample)
            if len(rows) < n_rows:
                self._streams.append((piece, rows))

    @property
    def has_more(self) -> bool:
        return bool(self._streams)

    @property
    def is_large(self) -> bool:
        """Whether it holds so many documents that a sample of them teaches the default model as much."""
        return sum(map(count_documents, self.pieces)) > LARGE_SIZE

    def keep_sample(self, seed: int) -> None:
        """Forget all but a uniform sample of each piece."""
        self._streams = []
        self.pieces = [sample_documents([piece], SAMPLE_SIZE, seed)[0] for piece in self.pieces]

    def rest(self) -> Iterator[Any]:
        """Batches of the documents that `pieces` lacks."""
        for stream, sampled in self._streams:
            first = 0
            for batch in self._read(stream):
                rows = np.arange(first, first + count_documents(batch))
                if len(wanted := np.flatnonzero(~np.isin(rows, sampled))):
                    yield take_documents(batch, wanted)
                first += len(rows)

    def _read(self, stream: Iterable[Any]) -> Iterator[Any]:
        return (self._validate(batch, self._name) for batch in batches(stream))


def batches(data: Any) -> Iterator[Any]:
    """Read once anything that `UnlabeledData` takes, in pieces that have yet to be validated."""
    for piece in _pieces(data):
        if not _comes_in_batches(piece):
            yield piece
            continue
        items = iter(piece)
        for item in items:
            if _is_document(item) or is_missing(item):
                item = [item, *islice(items, _DOCUMENTS_AT_ONCE - 1)]
            if _length(item) != 0:
                yield item


def sample_documents(
    stream: Iterable[Any], size: int, seed: int, name: str = "X"
) -> tuple[Any, np.ndarray, int]:
    """A uniform sample of the batches' documents, in order, with their rows and the stream's length."""
    reservoir = Reservoir(size, seed, take=take_documents, join=join_documents)
    for batch in stream:
        reservoir.add(batch)
    if not reservoir.n_seen:
        raise ValueError(f"{name} yields no documents. Check its source, or leave it out if it is optional.")
    rows = reservoir.positions()
    return take_documents(reservoir.sample(), np.argsort(rows)), np.sort(rows), reservoir.n_seen


def _pieces(data: Any) -> Iterator[Any]:
    if isinstance(data, Unlabeled):
        yield from _pieces(data.X)
    elif isinstance(data, Mapping) and not sp.issparse(data):
        yield from chain.from_iterable(map(_pieces, data.values()))
    elif data is not None:
        yield data


def _comes_in_batches(X: Any) -> bool:
    """A list does if it holds matrices or lists of documents, but not if it holds rows of numbers."""
    if hasattr(X, "__arrow_c_array__"):
        return False
    if is_stream(X) or not isinstance(X, list | tuple):
        return is_stream(X)
    for item in X:
        if _is_document(item) or _length(item) is None:
            return False
        if hasattr(item, "type"):  # an Arrow column
            return True
        if (cell := next(filterfalse(is_missing, item), None)) is not None:
            return _is_document(cell)
    return False


def _is_document(item: Any) -> bool:
    return isinstance(item, str | bytes | Mapping) and not sp.issparse(item)


def _length(item: Any) -> int | None:
    if hasattr(item, "shape"):
        return item.shape[0] if item.shape else None
    return len(item) if isinstance(item, Sized) else None
