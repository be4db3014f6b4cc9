"""Draw rows of a file at random, for you to label."""

import argparse
from itertools import combinations
from typing import TYPE_CHECKING

from fastsda._cli import options
from fastsda._cli.printing import print_json, say, say_read

if TYPE_CHECKING:
    from fastsda._files import Batch, Cells, Output, ReviewFile
    from fastsda._utils.reservoir import Reservoir

EXAMPLES = """\
examples:
  fastsda sample kitchen.csv -n 50 -o check.xlsx
  gzip -dc reviews.csv.gz | fastsda sample - -n 100 --seed 1 -o check.csv
"""

_MAX_SPELLINGS = 1000  # enough to tell which marks are blanks


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", help="the texts, of any size, or - for standard input")
    parser.add_argument(
        "-n", "--rows", type=options.whole_number(1, 10**6), default=50, metavar="N", help="default: 50"
    )
    options.add_output(parser, "rows")
    parser.add_argument(
        "--where-blank",
        action="append",
        metavar="COLUMN",
        help="draw only from the rows that have no label in this column",
    )
    options.add_seed(parser)
    options.add_json(parser)
    options.add_reading(parser, labelled=False)


def run(arguments: argparse.Namespace) -> None:
    from fastsda._cli import files
    from fastsda._files import ReviewFile

    given = files.input_of(arguments.file)
    rows_file = files.rows_file(arguments)
    output = files.rows_output(arguments, [given], replaces=False)
    files.check_outputs([given], rows=rows_file)
    label = arguments.where_blank
    file = ReviewFile(
        given, files.reading_of(arguments), label=label, label_option="--where-blank", labelled=bool(label)
    )
    say_read(file.name, file.told.guesses)

    reservoir, n_no_text = _draw(file, arguments.rows, arguments.seed)
    drawn = reservoir.sample().tolist()
    column = _write(drawn, file, output)

    say_read(file.name, file.told.repairs)
    say(f"Drew {len(drawn):,} of {reservoir.n_seen:,} rows at random.", *output.notes)
    if n_no_text:
        say(f"Rows with no text, which were left out: {n_no_text:,}.")
    if "prediction" in file.columns:
        say("Hide the column 'prediction' while you label, or it will sway you.")
    say(
        f"Type each row's class in the column {column!r}, going from the top and skipping none.",
        "If a row may have several labels, put ; between them, and type none where no label applies.",
        "Then give the file to `fastsda calibrate`, or to `fastsda adapt --checked`.",
    )
    if arguments.json and rows_file is not None:
        print_json(
            {
                "file": file.name,
                "notes": file.notes + output.notes,
                "rows": len(drawn),
                "drawn_from": reservoir.n_seen,
                "no_text": n_no_text,
                "column": column,
            }
        )


def _draw(file: "ReviewFile", size: int, seed: int) -> "tuple[Reservoir, int]":
    """From the rows that have a text and, with --where-blank, no label. Also counts those without a text."""
    from fastsda._files import MARKS, blank_marks, shown
    from fastsda._utils.reservoir import Reservoir

    if file.kind != "text":
        raise ValueError(f"{file.name} is {file.format}, which nobody can read to label. Sample the texts.")
    # Only the whole file tells whether a dash or NA is a class or a blank, so each answer has a draw.
    marks = MARKS if file.label_column else ()
    answers = [frozenset(blanks) for n in range(len(marks) + 1) for blanks in combinations(marks, n)]
    draws = {blanks: Reservoir(size, seed) for blanks in answers}
    n_no_text = 0
    spellings: set[object] = set()
    for batch in file.batches():
        for blanks, reservoir in draws.items():
            _offer(reservoir, batch, {None, *blanks}, bool(file.label_columns))
        n_no_text += len(batch) - len(batch.positions)
        if len(spellings) < _MAX_SPELLINGS:
            spellings.update(batch.labels)
    reservoir = draws[blank_marks(filter(None, spellings)).intersection(marks)]
    if not reservoir.n_seen:
        wanted = "any text" if file.label_column is None else f"a text and no {shown(file.label_column)}"
        option = file.reading.text_option if file.label_column is None else file.reading.label_option
        raise ValueError(f"{file.name}: no row has {wanted}. {file.choose(option)}")
    return reservoir, n_no_text


def _offer(reservoir: "Reservoir", batch: "Batch", blanks: set[str | None], has_ticks: bool) -> None:
    from fastsda._files import label_key

    keys = (label_key(label if label or has_ticks else None) for label in batch.labels_of_documents)
    eligible = [k for k, key in enumerate(keys) if key in blanks]
    reservoir.add_lazily(len(eligible), lambda k: batch.cells(eligible[k]))


def _write(drawn: "list[Cells]", file: "ReviewFile", output: "Output") -> str:
    """Returns the name of the empty column that it adds for the labels."""
    import pyarrow as pa

    from fastsda._files import Block, flattened

    columns = file.columns
    if output.is_table and not file.fixed_columns:  # a nested text needs a column of its own
        drawn = list(map(flattened, drawn))
        columns = []
    [column] = output.write(
        [(Block(range(len(drawn)), drawn), [pa.nulls(len(drawn), pa.string())])],
        columns=columns,
        added=["label"],
        fixed_columns=file.fixed_columns,
        schema=file.schema,
        wrap=True,
    )
    return column
