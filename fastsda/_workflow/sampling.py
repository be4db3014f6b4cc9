"""Drawing the rows that a person is to label."""

import os
from dataclasses import dataclass

from fastsda._files import Output, ReviewFile, Row, flattened, shown
from fastsda._workflow.reservoir import Reservoir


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
    reservoir, n_no_text = Reservoir[Row](size, seed), 0
    for batch in file.batches():
        reservoir.add([row for row in batch.rows if row.document is not None and row.label is None])
        n_no_text += sum(row.document is None for row in batch.rows)
    if not reservoir.n_seen:
        wanted = "any text" if file.label_column is None else f"a text and no {shown(file.label_column)}"
        raise ValueError(f"{file.name}: no row has {wanted}. Check the choice of columns.")

    rows = [row.cells for row in reservoir.items()]
    columns = file.columns
    if output.is_table and not file.fixed_columns:  # a nested text needs a column of its own
        rows, columns = list(map(flattened, rows)), []
    [column] = output.write(
        [[(cells, [None]) for cells in rows]],
        columns=columns,
        added=["label"],
        fixed_columns=file.fixed_columns,
        wrap=True,
    )
    return Sample(len(rows), reservoir.n_seen, n_no_text, column)


def refuse_to_replace_labels(path: str) -> None:
    """Running `sample` again must not wipe out the labels that were typed in since."""
    try:
        is_labelled = os.path.isfile(path) and any(row.label for row in ReviewFile(path, checked=True))
    except ValueError:  # not a file of reviews
        return
    if is_labelled:
        raise ValueError(f"{path} already holds labels. Give the sample another name, or delete that file.")
