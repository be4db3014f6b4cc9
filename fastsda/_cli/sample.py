"""Draw rows of a file at random, for you to label."""

import argparse

from fastsda._cli import options
from fastsda._cli.printing import print_json, say, say_read

EXAMPLES = """\
examples:
  fastsda sample kitchen.csv -n 50 -o check.xlsx
  gzip -dc reviews.csv.gz | fastsda sample - -n 100 --seed 1 -o check.csv
"""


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
    from fastsda._workflow.sampling import write_sample

    given, rows_file = files.input_of(arguments.file), files.rows_file(arguments)
    output = files.rows_output(arguments, [given], replaces=False)
    files.check_outputs([given], rows=rows_file)
    reading, label = files.reading_of(arguments), arguments.where_blank
    file = ReviewFile(given, reading, label=label, label_option="--where-blank", labelled=label is not None)
    say_read(file.name, file.told.guesses)

    sample = write_sample(file, output, arguments.rows, arguments.seed)
    say_read(file.name, file.told.repairs)
    say(f"Drew {sample.n_rows:,} of {sample.n_eligible:,} rows at random.", *output.notes)
    if sample.n_no_text:
        say(f"Rows with no text, which were left out: {sample.n_no_text:,}.")
    if "prediction" in file.columns:
        say("Hide the column 'prediction' while you label, or it will sway you.")
    say(
        f"Type each row's class in the column {sample.column!r}, going from the top and skipping none.",
        "If a row may have several labels, put ; between them, and type none where no label applies.",
        "Then give the file to `fastsda calibrate`, or to `fastsda adapt --checked`.",
    )
    if arguments.json and rows_file is not None:
        print_json(
            {
                "file": file.name,
                "notes": file.notes + output.notes,
                "rows": sample.n_rows,
                "drawn_from": sample.n_eligible,
                "no_text": sample.n_no_text,
                "column": sample.column,
            }
        )
