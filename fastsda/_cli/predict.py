"""Label a file, a folder of parts or standard input with a saved model."""

import argparse
import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from fastsda._cli import options
from fastsda._cli.printing import print_json, say_read

if TYPE_CHECKING:
    from fastsda._cli.files import Input
    from fastsda._files import Protected
    from fastsda._model import Model

EXAMPLES = """\
examples:
  fastsda predict kitchen.fsda new_reviews.jsonl -o labelled.csv --report kitchen.html
  fastsda predict kitchen.fsda new_reviews.jsonl -o labelled.xlsx --probabilities --min-confidence 0.8
  fastsda predict calibrated.fsda exports/ -o out.parquet --by created --every month --report trend.html
  fastsda predict kitchen.fsda exports/ -o labelled/
  fastsda predict kitchen.fsda exports/ -o best/ --top 10% --of positive --keep text
  gzip -dc reviews.csv.gz | fastsda predict kitchen.fsda --text body --json
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a model file from `fastsda adapt` or `fastsda calibrate`")
    parser.add_argument("file", nargs="?", default="-", help="the texts to label (default: standard input)")
    options.add_results(parser)
    corpus = parser.add_argument_group(
        "a corpus", "With -o FOLDER/, each part gets an output, and a second run writes only those missing."
    )
    corpus.add_argument(
        "--top", type=_share, metavar="SHARE", help="write only the highest-ranking rows, such as 10%% of all"
    )
    corpus.add_argument("--of", metavar="CLASS", help="the class by whose probability --top ranks")
    corpus.add_argument(
        "--keep",
        action="append",
        default=[],
        metavar="COLUMN",
        help="write only this column of the input; repeat for several",
    )
    options.add_defer(parser)
    options.add_decision(parser)
    options.add_groups(parser)
    options.add_reading(parser, labelled=False)
    options.add_common(parser)


def run(arguments: argparse.Namespace) -> None:
    from fastsda._cli import files
    from fastsda._cli.prediction import open_model

    if arguments.of is not None and arguments.top is None:
        raise ValueError("--of names the class that --top ranks by. Add a share, such as --top 10%.")
    given = files.input_of(arguments.file)
    model = open_model(arguments)
    protected = [arguments.model, *files.pretrained_inputs(model.teacher)]
    rows_file = files.rows_file(arguments)
    if rows_file is not None and (rows_file.endswith(("/", os.sep)) or os.path.isdir(rows_file)):
        from fastsda._cli.shards import label_parts

        label_parts(arguments, model, protected)
    else:
        _label_table(arguments, model, given, [given, *protected])


def _label_table(
    arguments: argparse.Namespace, model: "Model", given: "Input", inputs: "list[Protected]"
) -> None:
    from fastsda._cli import files, summary
    from fastsda._cli.output import write_labels
    from fastsda._cli.prediction import PredictionRun
    from fastsda._cli.top import find_top, ranked_class, write_values

    rows_file = files.rows_file(arguments)
    output = files.rows_output(arguments, inputs)
    files.check_outputs(inputs, rows=rows_file, report=arguments.report)
    reading = replace(files.reading_of(arguments), labelled=False, live=rows_file is None and arguments.json)
    documents = files.open_documents(model, given, reading)
    file = documents.file
    say_read(file.name, file.told.guesses)

    start = partial(PredictionRun, model, overlaps=arguments.threads != 1)
    write = partial(
        write_labels,
        output=output,
        probabilities=arguments.probabilities,
        min_confidence=arguments.min_confidence,
        keep=files.kept_columns(arguments.keep, file),
    )
    prediction = start(documents, files.grouping_of(arguments, file), highlights=bool(arguments.report))
    if arguments.top is None:
        top = None
        written = write(prediction)
    elif file.is_pipe:
        raise ValueError("--top reads the rows twice, which a pipe does not allow. Save them to a file.")
    else:
        of = ranked_class(model, arguments.of)
        with TemporaryDirectory() as scratch:
            values = Path(scratch, "values")
            write_values(prediction, of, values)
            top = find_top([values], arguments.top, of, Path(scratch))
            summary.say_top(top)
            written = write(start(replace(documents, select=top.selections[0]), highlights=False))
    findings = prediction.findings()

    say_read(file.name, file.told.repairs)
    summary.say_written(written)
    summary.write_report(arguments.report, findings, model_file=arguments.model)
    summary.say_cautions(findings)
    summary.say_shares(findings, documents, arguments.model)
    if arguments.json and rows_file is not None:
        report = summary.written_json(written) | summary.top_json(top) | summary.findings_json(findings)
        print_json(report | {"file": file.name, "notes": file.notes + written.notes})


def _share(text: str) -> float:
    if not 0 < options.fraction(text) <= 1:
        raise argparse.ArgumentTypeError(f"must be above 0 and at most 1, like 0.1 or 10%, not {text!r}")
    return options.fraction(text)
