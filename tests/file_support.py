"""A file's rows one by one, which tests find easier to compare than batches."""

from typing import Any, NamedTuple

from fastsda import _files


class Row(NamedTuple):
    number: int
    cells: dict
    document: Any
    label: Any


class ReviewFile(_files.ReviewFile):
    def __iter__(self):
        for batch in self.batches():
            documents = dict(zip(batch.positions.tolist(), batch.documents(), strict=True))
            found = map(documents.get, range(len(batch)))
            yield from map(Row, batch.block.numbers, batch.block.rows(), found, batch.labels)
