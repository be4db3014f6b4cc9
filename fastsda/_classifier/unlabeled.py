"""The unlabelled data of a fit, which may come in pieces and may be larger than memory."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from typing import IO, Any

import numpy as np
import scipy.sparse as sp

from fastsda._input.documents import count_documents, join_documents, read_documents, take_documents
from fastsda._input.matrix import as_sparse
from fastsda._rows import is_stream
from fastsda._utils.types import Block

#: Enough documents to choose a vocabulary and to self-train on.
SAMPLE_SIZE = 30_000
_DOCUMENTS_AT_ONCE = 2000


class Unlabeled:
    """Unlabelled data that cross-validation passes on whole.

    scikit-learn cuts up any fit argument that happens to be as long as `X`. This wrapper has no length.

    Parameters
    ----------
    X : anything that `TransferClassifier.fit` takes as `X_target`

    Examples
    --------
    >>> search.fit(books, labels, X_target=Unlabeled(kitchen))  # doctest: +SKIP
    """

    def __init__(self, X: Any) -> None:
        self.X = X

    def __repr__(self) -> str:
        return f"Unlabeled({type(self.X).__name__})"


class Pool:
    """Documents in memory, and for each stream a uniform sample of it, with a way to read the rest."""

    def __init__(self, data: Any, name: str, seed: int, check: Callable[[Any], None] | None = None) -> None:
        self._name = name
        self.pieces: list[Any] = []
        self._streams: list[tuple[Iterable[Any], np.ndarray]] = []
        for piece in _pieces(data):
            if not _is_document_stream(piece):
                if check is not None:
                    check(piece)
                self.pieces.append(read_documents(piece, name))
                continue
            sample, rows, n_rows = sample_of(piece, SAMPLE_SIZE, seed, name)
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
            for batch in _batches(stream, self._name):
                rows = np.arange(first, first + count_documents(batch))
                if len(wanted := np.flatnonzero(~np.isin(rows, sampled))):
                    yield take_documents(batch, wanted)
                first += len(rows)


def sample_of(stream: Iterable[Any], size: int, seed: int, name: str = "X") -> tuple[Any, np.ndarray, int]:
    """Keep the documents that draw the lowest numbers. Returns them, their rows and the stream's length."""
    rng, held = np.random.default_rng(seed), []
    rows, draws, n_rows = np.empty(0, np.intp), np.empty(0), 0
    for batch in chain(_batches(stream, name), [None]):
        if batch is not None:
            n = count_documents(batch)
            held.append(batch)
            rows, draws, n_rows = (
                np.append(rows, n_rows + np.arange(n)),
                np.append(draws, rng.random(n)),
                n_rows + n,
            )
        if held and (batch is None or len(rows) > 2 * size):
            kept = np.sort(np.argsort(draws)[:size])
            held, rows, draws = [take_documents(join_documents(held), kept)], rows[kept], draws[kept]
    if not held:
        raise ValueError(f"{name} yields no documents. Pass None if there are none.")
    return held[0], rows, n_rows


def _batches(stream: Iterable[Any], name: str) -> Iterator[Any]:
    items = iter(stream)
    for item in items:
        if isinstance(item, str | Mapping) and not sp.issparse(item):  # single documents
            item = [item, *islice(items, _DOCUMENTS_AT_ONCE - 1)]
        if (item.shape[0] if hasattr(item, "shape") else len(item)) > 0:
            yield read_documents(item, name)


def _pieces(data: Any) -> Iterator[Any]:
    if isinstance(data, Unlabeled):
        yield from _pieces(data.X)
    elif isinstance(data, Mapping) and not sp.issparse(data):
        yield from chain.from_iterable(map(_pieces, data.values()))
    elif data is not None:
        yield data


def _is_document_stream(X: Any) -> bool:
    return is_stream(X) and not isinstance(X, Iterator)


@contextmanager
def spooled(first: Block, more: Iterable[Block]) -> Iterator[Iterable[Block]]:
    """A re-iterable of row blocks, all but the first in a nameless file, which cannot be left behind."""
    with tempfile.TemporaryFile(prefix="fastsda-") as file:
        places = []
        for block in map(as_sparse, more):
            places.append(file.tell())
            for array in (block.data, block.indices, block.indptr):
                np.save(file, array)
        yield _Spool(first, file, places)


class _Spool:
    def __init__(self, first: Block, file: IO[bytes], places: Sequence[int]) -> None:
        self._first, self._file, self._places = first, file, places

    def __iter__(self) -> Iterator[Block]:
        yield self._first
        for place in self._places:
            self._file.seek(place)
            values, indices, starts = (np.load(self._file) for _ in range(3))
            yield sp.csr_array((values, indices, starts), (len(starts) - 1, self._first.shape[1]))
