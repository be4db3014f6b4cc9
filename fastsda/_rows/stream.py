"""Rows from a user's re-iterable of blocks, each validated as it goes by."""

from collections.abc import Iterable, Iterator
from itertools import chain

from fastsda._input.matrix import canonical, stack_rows
from fastsda._rows.base import BLOCK_CELLS, MatrixRows, Rows
from fastsda._utils.types import Block, MatrixLike, is_sparse


class StreamRows(Rows):
    def __init__(self, source: Iterable[MatrixLike]) -> None:
        self._source = source
        self._n_rows: int | None = None
        rest = iter(source)
        self.example = next(rest, None)
        if self.example is None:
            raise ValueError("X yields no row blocks, and at least one row is needed.")
        self.n_features = _canonical(self.example, 0).shape[1]
        # The first pass carries on from here, so that a source that cannot restart never just loses a block.
        self._begun: Iterator[MatrixLike] | None = chain([self.example], rest)

    @property
    def n_rows(self) -> int:
        if self._n_rows is None:
            return sum(block.shape[0] for block in self._validated())
        return self._n_rows

    def blocks(self, size: int) -> Iterator[Block]:
        """Small blocks are joined, since each one costs a pass over the statistics."""
        waiting: list[Block] = []
        n_rows = n_cells = 0
        for block in self._validated():
            waiting.append(block)
            n_rows += block.shape[0]
            n_cells += 4 * block.nnz if is_sparse(block) else block.size
            if n_rows >= size // 2 or n_cells >= BLOCK_CELLS // 2:
                yield from MatrixRows(stack_rows(waiting)).blocks(size)
                waiting = []
                n_rows = 0
                n_cells = 0
        if waiting:
            yield from MatrixRows(stack_rows(waiting)).blocks(size)

    def _validated(self) -> Iterator[Block]:
        n_rows = 0
        blocks = self._begun or self._source
        self._begun = None
        for position, given in enumerate(blocks):
            block = self._checked(given, position)
            n_rows += block.shape[0]
            if self._n_rows is not None and n_rows > self._n_rows:
                break
            if block.shape[0]:
                yield block
        if n_rows == 0 or self._n_rows not in (None, n_rows):
            raise ValueError(
                "X must yield the same rows, and at least one, each time it is iterated. Check that its "
                "__iter__ starts again from the first block, and that the data does not change meanwhile."
            )
        self._n_rows = n_rows

    def _checked(self, given: MatrixLike, position: int) -> Block:
        block = _canonical(given, position)
        if block.shape[1] != self.n_features:
            raise ValueError(
                f"Row block {position} has {block.shape[1]} features, and the first has {self.n_features}. "
                "Make every block with the same vectoriser."
            )
        if list(getattr(given, "columns", ())) != list(getattr(self.example, "columns", ())):
            raise ValueError(f"Row block {position} has other column names than the first. Align them.")
        # A reader may fill one buffer again and again, and this block may have to wait for the next.
        return block.copy() if block.size < BLOCK_CELLS // 2 else block


def _canonical(given: MatrixLike, position: int) -> Block:
    try:
        return canonical(given, allow_empty=True)
    except ValueError as error:
        raise ValueError(f"In row block {position}: {error}") from error
