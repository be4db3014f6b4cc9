"""Sources of any size. Each is read once, into temporary files that a fit reads as often as it needs."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import count
from typing import Self, TypeAlias, cast

import numpy as np
import pyarrow as pa
from tqdm import tqdm

from fastsda._cli.labelled import LabelledRows, how_to_name_labels
from fastsda._cli.printing import harmless, shows_progress
from fastsda._files import Batch, LabelTally, ReviewFile, ScoreReader, Spelt, bytes_of, from_bytes, strings
from fastsda._input.batches import TextBatches
from fastsda._input.texts import read_texts
from fastsda._kernels.texts import Texts
from fastsda._utils.prefetch import prefetch
from fastsda._utils.stored import StoredArray

#: Scores that differ by less than one part in this many of their range share a code, and get their mean.
_N_SCORE_STEPS = 2**16

_NO_CODE = -1

#: From the numbers that were stored for some rows, to the position of each in its source's `y`.
Coder: TypeAlias = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class _StoredSource:
    rows: LabelledRows

    #: For each batch, the span of its rows and that of its bytes.
    spans: list[np.ndarray]
    coder: Coder

    #: The positions of the rows that count, if some at either end do not.
    reached: range | None = None


class StoredSources:
    """The texts are kept with a number for each: a score, or one that stands for the label's cell.

    What a cell means is known only at the end of its file, as when labels turn out to be stars.
    """

    def __init__(self) -> None:
        self._stack = ExitStack()
        self._bytes = self._stack.enter_context(StoredArray(np.uint8))
        self._ends = self._stack.enter_context(StoredArray(np.int64))
        self._numbers = self._stack.enter_context(StoredArray(np.float64))
        self._sources: list[_StoredSource] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    def add_file(self, file: ReviewFile) -> LabelledRows:
        """The result has no documents, and an entry of `y` for each different label."""
        self._sources.append(self._read_scores(file) if file.reading.numeric else self._read_labels(file))
        return self._sources[-1].rows

    def add_rows(self, rows: LabelledRows) -> LabelledRows:
        """As `add_file`, for texts of one label each."""
        y, codes, repeats = np.unique(rows.y, return_inverse=True, return_counts=True)
        spans = [self._store(strings(cast(list[str], rows.X)), codes)]
        rows = replace(rows, X=[], y=y, repeats=repeats)
        self._sources.append(_StoredSource(rows, spans, lambda numbers: numbers.astype(np.intp)))
        return rows

    def texts(self) -> TextBatches:
        """A code is a position in the sources' `y`, one after another."""
        repeats = np.concatenate([cast(np.ndarray, source.rows.repeats) for source in self._sources])
        return TextBatches(lambda: prefetch(self._batches(), 1), repeats, len(self._bytes), is_transient=True)

    def _batches(self) -> Iterator[tuple[Texts, np.ndarray]]:
        first_code = 0
        for source in self._sources:
            start = 0
            for rows, characters in source.spans:
                codes = source.coder(self._numbers.read(rows))
                if (reached := source.reached) is not None:
                    codes[: max(reached.start - start, 0)] = codes[max(reached.stop - start, 0) :] = _NO_CODE
                start += len(codes)
                if len(kept := np.flatnonzero(codes != _NO_CODE)):
                    column = from_bytes(self._bytes.read(characters), np.r_[0, self._ends.read(rows)])
                    yield read_texts(column)[kept], first_code + codes[kept]
            first_code += len(source.rows.y)

    def _read_labels(self, file: ReviewFile) -> _StoredSource:
        tally = LabelTally(file)
        number_of: dict[Spelt, int] = defaultdict(count().__next__)

        def numbers(batch: Batch) -> np.ndarray:
            tally.add(batch)
            return np.fromiter(map(number_of.__getitem__, batch.labels_of_documents), np.float64)

        spans = self._read(file, numbers)
        tally.settle()
        if not (labels := tally.labels_by_cell()):
            raise ValueError(f"{file.name} has no labels. {how_to_name_labels(file)}")
        codes = np.full(len(number_of), _NO_CODE)
        codes[[number_of[cell] for cell in labels]] = np.arange(len(labels))
        rows = LabelledRows(
            file.name,
            [],
            np.array([*labels.values()] if tally.is_multilabel else [label for (label,) in labels.values()]),
            repeats=np.array([tally.cells[cell] for cell in labels]),
            is_multilabel=tally.is_multilabel,
            separator=file.label_separator,
            n_blank=tally.n_no_label,
            notes=tally.notes,
            advice=file.choose("--label"),
        )
        return _StoredSource(rows, spans, lambda numbers: codes[numbers.astype(np.intp)], tally.reached)

    def _read_scores(self, file: ReviewFile) -> _StoredSource:
        reader = ScoreReader(file)
        spans = self._read(file, reader.read)
        notes = reader.finish()

        def scores() -> Iterator[np.ndarray]:
            batches = (self._numbers.read(rows) for rows, _ in spans)
            return (batch[~np.isnan(batch)] for batch in batches)

        low = min(batch.min(initial=np.inf) for batch in scores())
        width = max(batch.max(initial=-np.inf) for batch in scores()) - low

        def steps(numbers: np.ndarray) -> np.ndarray:
            """A blank is past the last."""
            fractions = (numbers - low) / (width or 1)
            return np.nan_to_num(np.rint(_N_SCORE_STEPS * fractions), nan=_N_SCORE_STEPS + 1).astype(np.intp)

        counts = np.zeros(_N_SCORE_STEPS + 2, np.int64)
        sums = np.zeros(len(counts))
        for batch in scores():
            counts += np.bincount(steps(batch), minlength=len(counts))
            sums += np.bincount(steps(batch), batch, len(counts))
        is_used = counts > 0
        codes = np.where(is_used, np.cumsum(is_used) - 1, _NO_CODE)
        rows = LabelledRows(
            file.name,
            [],
            sums[is_used] / counts[is_used],
            repeats=counts[is_used],
            is_numeric=True,
            n_blank=reader.n_no_score,
            notes=notes,
            advice=file.choose("--score"),
        )
        return _StoredSource(rows, spans, lambda numbers: codes[steps(numbers)])

    def _read(self, file: ReviewFile, numbers: Callable[[Batch], np.ndarray]) -> list[np.ndarray]:
        spans = []
        with tqdm(
            desc=harmless(file.name), unit=" rows", unit_scale=True, disable=not shows_progress()
        ) as bar:
            for batch in file.batches() if file.is_pipe else prefetch(file.batches(), 2):
                if len(found := numbers(batch)):
                    spans.append(self._store(batch.found, found))
                bar.update(len(batch))
        return spans

    def _store(self, texts: pa.Array, numbers: np.ndarray) -> np.ndarray:
        characters, bounds = bytes_of(texts)
        self._ends.append(bounds[1:])
        return np.array([self._numbers.append(numbers), self._bytes.append(characters)])
