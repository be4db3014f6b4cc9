"""A column of scores, which has a number where a column of labels has a class."""

import re
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from fastsda._files.reading.label_cells import Spelt
from fastsda._files.reading.labels import is_on_another_scale, rating
from fastsda._files.reading.notes import counted, shown

if TYPE_CHECKING:
    from fastsda._files.reading.batch import Batch
    from fastsda._files.reading.file import ReviewFile

_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")  # or else a decimal comma


class ScoreReader:
    """Give it every batch of a file, in one pass. It counts the rows that it leaves out."""

    def __init__(self, file: "ReviewFile") -> None:
        self.file = file
        self.n_scored = 0
        self.n_no_score = 0
        self.n_no_text = 0

    def read(self, batch: "Batch") -> np.ndarray:
        """A score for each document, or NaN for a blank. Any other cell must be a finite number."""
        cells = batch.labels_of_documents
        scores = _numbers(cells)
        if len(missing := np.flatnonzero(~np.isfinite(scores))):
            self._refuse_all_but_blanks(batch, missing.tolist(), cells)
        self.n_scored += len(cells) - len(missing)
        self.n_no_score += len(missing)
        self.n_no_text += len(batch) - len(cells)
        return scores

    def finish(self) -> list[str]:
        """The notes on the file, which must have had a score."""
        if not self.n_scored:
            raise ValueError(f"{self.file.name} has no text with a score. {self.file.choose('--score')}")
        left_out = {"no text": self.n_no_text, "no score": self.n_no_score}
        notes = [f"Left out {counted(n, 'row')} with {reason}." for reason, n in left_out.items() if n]
        return self.file.notes + notes

    def _refuse_all_but_blanks(self, batch: "Batch", documents: list[int], cells: list[Spelt]) -> None:
        """As a label, NaN is a blank. As a score it shows that a computation failed."""
        file = self.file
        written = _as_written(batch, file.label_column)
        for k in documents:
            cell = cells[k] or written[batch.positions[k]]
            if cells[k] or str(cell).strip().lower() == "nan":
                raise ValueError(
                    f"{file.name}: {file.place(batch.number(k))} has the score {shown(cell)}, which is not a "
                    "finite number such as 4 or 0.75. Correct it or empty that cell, or check --score."
                )


def _as_written(batch: "Batch", name: str | None) -> list[Any]:
    if name is None:
        return [None] * len(batch)
    array = batch.block.array(name)  # `column` would make a blank of its NaN
    return batch.block.column(name) if array is None else array.to_pylist()


def _numbers(cells: list[Spelt]) -> np.ndarray:
    with suppress(ValueError):  # plain numbers and blanks need no loop
        if (numbers := np.array(cells, np.float64)).ndim == 1:
            return numbers
    return np.array([_number(cell) for cell in cells])


def _number(cell: Spelt) -> float:
    """A decimal comma, or stars as they are written, are numbers too."""
    if not isinstance(cell, str) or is_on_another_scale(cell) or _THOUSANDS.fullmatch(cell.strip()):
        return np.nan
    with suppress(ValueError):
        return float(cell)
    return np.nan if (stars := rating(cell)) is None else stars
