"""Vectorised batches kept on disk, so that each pass of the representation need not read the texts again."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO

import numpy as np
import scipy.sparse as sp

from fastsda._input.matrix import as_sparse
from fastsda._utils.types import Block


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
