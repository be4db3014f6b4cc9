"""A frame that goes to the user's vectoriser as it is, such as one of titles and bodies."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Table:
    """A pandas or polars frame, or an array of objects, whose rows can be taken as a matrix's are."""

    frame: Any

    @property
    def shape(self) -> tuple[int, int]:
        return self.frame.shape

    def __getitem__(self, rows: np.ndarray | slice) -> "Table":
        return Table(getattr(self.frame, "iloc", self.frame)[rows])


def read_table(X: Any, name: str) -> Table:
    if not is_table(X):
        raise ValueError(f"{name} must be a table with the columns that the vectorizer was given.")
    if X.shape[0] == 0:
        raise ValueError(f"{name} has no rows. Pass at least one document.")
    return Table(X)


def is_table(X: Any) -> bool:
    return hasattr(X, "columns") or (isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "OUT")


def stack_tables(tables: Sequence[Table]) -> Table:
    frames = [table.frame for table in tables]
    if isinstance(frames[0], np.ndarray):
        return Table(np.concatenate(frames))
    if hasattr(frames[0], "iloc"):
        return Table(sys.modules["pandas"].concat(frames, ignore_index=True))
    return Table(sys.modules["polars"].concat(frames, how="vertical_relaxed"))
