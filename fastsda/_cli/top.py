"""The rows that rank highest. One pass writes each row's value to a file, and a second keeps the best."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from fastsda._cli.prediction import PredictionRun
from fastsda._files import Block, Label, label_key, listed
from fastsda._model import Model
from fastsda._utils.atomic import atomic_write

_VALUE = np.dtype("<f8")
_NO_TEXT = -np.inf
_VALUES_AT_ONCE = 2**20


def ranked_class(model: Model, of: str | None) -> Label | None:
    """The class whose probability ranks the rows, in any of its spellings. A regressor's score needs none."""
    if model.link.is_numeric:
        if of is not None:
            raise ValueError("This model gives scores, not classes, so --top ranks by those. Leave out --of.")
        return None
    classes = model.classes.tolist()
    if of is None:
        raise ValueError(f"--top needs --of to name the class to rank by, one of {listed(classes)}.")
    for spellings, wanted in (map(str, classes), of), (map(label_key, classes), label_key(of)):
        if wanted in (known := list(spellings)):
            return classes[known.index(wanted)]
    raise ValueError(f"The model has no class {of!r}. Give --of one of {listed(classes)}.")


def write_values(run: PredictionRun, of: Label | None, path: Path) -> None:
    with atomic_write(path) as stream:
        for batch, predictions in run:
            values = np.full(len(batch), _NO_TEXT, _VALUE)
            if of is None:
                values[batch.positions] = predictions.numbers
            else:
                values[batch.positions] = predictions.probabilities[:, run.classes.index(of)]
            stream.write(values.data)


@dataclass(frozen=True)
class Selection:
    """Of the rows whose values are in `path`, those above the threshold and the first `n_ties` at it."""

    path: Path
    threshold: float
    n_ties: int
    n_kept: int

    def __call__(self, blocks: Iterator[Block]) -> Iterator[Block]:
        n_ties = self.n_ties
        with self.path.open("rb") as stream:
            for block in blocks:
                values = np.frombuffer(stream.read(_VALUE.itemsize * len(block.numbers)), _VALUE)
                if len(values) < len(block.numbers):
                    break
                is_kept = values > self.threshold
                ties = np.flatnonzero(values == self.threshold)[:n_ties]
                is_kept[ties] = True
                n_ties -= len(ties)
                yield block.take(np.flatnonzero(is_kept))
            else:
                if not stream.read(1):
                    return
        raise ValueError("it changed while it was read.")


@dataclass(frozen=True)
class Top:
    """`threshold` is the lowest value that is kept, or None if no row has a text."""

    of: Label | None
    threshold: float | None
    n_rows: int
    selections: list[Selection]

    @property
    def n_kept(self) -> int:
        return sum(selection.n_kept for selection in self.selections)


def find_top(paths: Sequence[Path], share: float, of: Label | None, scratch: Path) -> Top:
    """Just that share of the rows of all the files, and at least one. Among equals, the earliest are kept."""
    n_rows = sum(path.stat().st_size for path in paths) // _VALUE.itemsize
    n_texts = sum(_count(path, _NO_TEXT)[0] for path in paths)
    n_kept = min(max(1, round(share * n_rows)), n_texts)
    threshold = _nth_largest(paths, n_kept, scratch) if n_kept else np.inf

    counts = [_count(path, threshold) for path in paths]
    n_places = n_kept - sum(n_above for n_above, _ in counts)
    selections = []
    for path, (n_above, n_equal) in zip(paths, counts, strict=True):
        n_ties = min(n_equal, n_places)
        n_places -= n_ties
        selections.append(Selection(path, threshold, n_ties, n_above + n_ties))
    return Top(of, threshold if n_kept else None, n_rows, selections)


def _nth_largest(paths: Sequence[Path], n: int, scratch: Path) -> float:
    """The values are partitioned in a mapped file, since there may be more than memory holds."""
    with TemporaryFile(dir=scratch) as joined:
        for path in paths:
            with path.open("rb") as stream:
                shutil.copyfileobj(stream, joined)
        joined.flush()
        values = np.memmap(joined, _VALUE, "r+")
        values.partition(-n)
        return float(values[-n])


def _count(path: Path, threshold: float) -> tuple[int, int]:
    """The values above the threshold, and those equal to it."""
    n_above = n_equal = 0
    with path.open("rb") as stream:
        while len(values := np.fromfile(stream, _VALUE, _VALUES_AT_ONCE)):
            n_above += int(np.count_nonzero(values > threshold))
            n_equal += int(np.count_nonzero(values == threshold))
    return n_above, n_equal
