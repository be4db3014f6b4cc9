"""Drawing the rows that a person is to label."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pyarrow as pa

from fastsda._files import (
    MARKS,
    Batch,
    Block,
    Output,
    ReviewFile,
    Spelt,
    blank_marks,
    flattened,
    label_key,
    shown,
)
from fastsda._workflow.reservoir import Reservoir

_MOST_SPELLINGS = 1000


@dataclass(frozen=True)
class Sample:
    """`n_rows` were drawn from `n_eligible`, and `column` was added for their labels."""

    n_rows: int
    n_eligible: int
    n_no_text: int
    column: str


def write_sample(file: ReviewFile, output: Output, size: int, seed: int) -> Sample:
    """Draw from the rows that have a text and, if the file was opened with labels, no label."""
    if file.kind != "text":
        raise ValueError(f"{file.name} is {file.format}, which nobody can read to label. Sample the texts.")
    # Only the whole file tells whether a dash or NA is a class or a blank, so each answer has a draw.
    marks = MARKS if file.label_column else ()
    answers = [frozenset(blanks) for n in range(len(marks) + 1) for blanks in combinations(marks, n)]
    draws = {blanks: Reservoir[dict[str, Any]](size, seed) for blanks in answers}
    n_no_text, spellings = 0, set[Spelt]()
    for batch in file.batches():
        for blanks, reservoir in draws.items():
            _offer(reservoir, batch, {None, *blanks}, bool(file.tick_columns))
        n_no_text += len(batch) - len(batch.positions)
        spellings.update(batch.labels if len(spellings) < _MOST_SPELLINGS else ())
    reservoir = draws[blank_marks(filter(None, spellings)).intersection(marks)]
    if not reservoir.n_seen:
        wanted = "any text" if file.label_column is None else f"a text and no {shown(file.label_column)}"
        option = file.reading.text_option if file.label_column is None else file.reading.label_option
        raise ValueError(f"{file.name}: no row has {wanted}. {file.choose(option)}")

    drawn, columns = reservoir.items(), file.columns
    if output.is_table and not file.fixed_columns:  # a nested text needs a column of its own
        drawn, columns = list(map(flattened, drawn)), []
    [column] = output.write(
        [(Block(range(len(drawn)), drawn), [pa.nulls(len(drawn), pa.string())])],
        columns=columns,
        added=["label"],
        fixed_columns=file.fixed_columns,
        schema=file.schema,
        wrap=True,
    )
    return Sample(len(drawn), reservoir.n_seen, n_no_text, column)


def _offer(
    reservoir: Reservoir[dict[str, Any]], batch: Batch, blanks: set[str | None], has_ticks: bool
) -> None:
    eligible = np.flatnonzero(
        [label_key(label if label or has_ticks else None) in blanks for label in batch.labels_of_documents]
    )
    reservoir.add(len(eligible), lambda k: batch.cells(eligible[k]))
