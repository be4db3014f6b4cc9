"""Documents that come in named pieces or in batches, and may be larger than memory."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from itertools import chain, islice
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp

from fastsda._classifier.unlabeled import Unlabeled
from fastsda._input.documents import count_documents, join_documents, read_documents, take_documents
from fastsda._rows import is_stream

#: Enough documents to choose a vocabulary and to self-train on.
SAMPLE_SIZE = 30_000
_DOCUMENTS_AT_ONCE = 2000

#: Takes a user's data, and its name for an error, to documents.
Door: TypeAlias = Callable[[Any, str], Any]


class Pool:
    """Documents in memory, and for each stream a uniform sample of it, with a way to read the rest."""

    def __init__(self, data: Any, name: str, seed: int, door: Door = read_documents) -> None:
        self._name, self._door = name, door
        self.pieces: list[Any] = []
        self._streams: list[tuple[Iterable[Any], np.ndarray]] = []
        for piece in _pieces(data):
            piece = list(piece) if isinstance(piece, Iterator) else piece  # it is read more than once
            if not _comes_in_batches(piece):
                self.pieces.append(door(piece, name))
                continue
            sample, rows, n_rows = sample_of(self._read(piece), SAMPLE_SIZE, seed, name)
            self.pieces.append(sample)
            if len(rows) < n_rows:
                self._streams.append((piece, rows))

    @property
    def has_more(self) -> bool:
        return bool(self._streams)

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
        return (self._door(batch, self._name) for batch in batches(stream))


def batches(data: Any) -> Iterator[Any]:
    """Read once anything that a pool takes, in pieces that have yet to pass the door."""
    for piece in _pieces(data):
        if not _comes_in_batches(piece):
            yield piece
            continue
        items = iter(piece)
        for item in items:
            if _is_document(item):
                item = [item, *islice(items, _DOCUMENTS_AT_ONCE - 1)]
            if _length(item) != 0:
                yield item


def sample_of(stream: Iterable[Any], size: int, seed: int, name: str = "X") -> tuple[Any, np.ndarray, int]:
    """Keep the documents that draw the lowest numbers. Returns them, their rows and the stream's length."""
    rng, held = np.random.default_rng(seed), []
    rows, draws, n_rows = np.empty(0, np.intp), np.empty(0), 0
    for batch in chain(stream, [None]):
        if batch is not None:
            n = count_documents(batch)
            held.append(batch)
            rows, draws = np.append(rows, n_rows + np.arange(n)), np.append(draws, rng.random(n))
            n_rows += n
        if held and (batch is None or len(rows) > 2 * size):
            kept = np.sort(np.argsort(draws)[:size])
            held, rows, draws = [take_documents(join_documents(held), kept)], rows[kept], draws[kept]
    if not held:
        raise ValueError(f"{name} yields no documents. Check its source, or leave it out if it is optional.")
    return held[0], rows, n_rows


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
        if _length(item):
            return hasattr(item, "type") or _is_document(next(iter(item)))  # an Arrow column has a type
    return False


def _is_document(item: Any) -> bool:
    return isinstance(item, str | bytes | Mapping) and not sp.issparse(item)


def _length(item: Any) -> int | None:
    if hasattr(item, "shape"):
        return item.shape[0] if item.shape else None
    return len(item) if isinstance(item, Sized) else None
