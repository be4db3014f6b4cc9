"""Drawing the rows that a person is to label."""

from dataclasses import dataclass

from fastsda._files import Block, Output, ReviewFile, Row, flattened, has_dash_class, label_key, shown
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
    # Only the whole file tells whether a dash is a class or a blank, so there is a draw for either.
    blank, blank_or_dash = Reservoir[Row](size, seed), Reservoir[Row](size, seed)
    n_no_text, spellings = 0, set[str | None]()
    for batch in file.batches():
        rows = batch.rows_with_documents
        blank.add([row for row in rows if row.label is None])
        blank_or_dash.add([row for row in rows if label_key(row.label) in (None, "-")])
        n_no_text += len(batch.rows) - len(rows)
        spellings.update(batch.labels if len(spellings) < _MOST_SPELLINGS else ())
    reservoir = blank if has_dash_class(spellings) else blank_or_dash
    if not reservoir.n_seen:
        wanted = "any text" if file.label_column is None else f"a text and no {shown(file.label_column)}"
        option = file.reading.text_option if file.label_column is None else file.reading.label_option
        raise ValueError(f"{file.name}: no row has {wanted}. {file.choose(option)}")

    drawn, columns = [row.cells for row in reservoir.items()], file.columns
    if output.is_table and not file.fixed_columns:  # a nested text needs a column of its own
        drawn, columns = list(map(flattened, drawn)), []
    [column] = output.write(
        [(Block(range(len(drawn)), drawn), [[None] * len(drawn)])],
        columns=columns,
        added=["label"],
        fixed_columns=file.fixed_columns,
        schema=file.schema,
        wrap=True,
    )
    return Sample(len(drawn), reservoir.n_seen, n_no_text, column)
