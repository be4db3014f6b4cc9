"""Label a file, or standard input, with a saved model."""

import argparse
from dataclasses import replace

from fastsda._cli import options
from fastsda._cli.printing import print_json, say_read

EXAMPLES = """\
examples:
  fastsda predict kitchen.fsda new_reviews.jsonl -o labelled.csv --report kitchen.html
  fastsda predict kitchen.fsda new_reviews.jsonl -o labelled.xlsx --probabilities --min-confidence 0.8
  fastsda predict calibrated.fsda exports/ -o out.parquet --by created --every month --report trend.html
  gzip -dc reviews.csv.gz | fastsda predict kitchen.fsda --text body --json
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a model file from `fastsda adapt` or `fastsda calibrate`")
    parser.add_argument("file", nargs="?", default="-", help="the texts to label (default: standard input)")
    options.add_results(parser)
    options.add_defer(parser)
    options.add_decision(parser)
    options.add_groups(parser)
    options.add_reading(parser, labelled=False)
    options.add_common(parser)


def run(arguments: argparse.Namespace) -> None:
    from fastsda._cli import files, summary
    from fastsda._cli.output import write_labels
    from fastsda._cli.prediction import PredictionRun, open_model

    given = files.input_of(arguments.file)
    model = open_model(arguments)
    inputs = [arguments.model, given, *files.pretrained_inputs(model.teacher)]
    rows_file = files.rows_file(arguments)
    output = files.rows_output(arguments, inputs)
    files.check_outputs(inputs, rows=rows_file, report=arguments.report)
    reading = replace(files.reading_of(arguments), labelled=False, live=rows_file is None and arguments.json)
    documents = files.open_documents(model, given, reading)
    file = documents.file
    say_read(file.name, file.told.guesses)

    grouping = files.grouping_of(arguments, file)
    prediction = PredictionRun(
        model, documents, grouping, highlights=bool(arguments.report), overlaps=arguments.threads != 1
    )
    written = write_labels(
        prediction, output, probabilities=arguments.probabilities, min_confidence=arguments.min_confidence
    )
    findings = prediction.findings()

    say_read(file.name, file.told.repairs)
    summary.say_written(findings, written)
    summary.write_report(arguments.report, findings, model_file=arguments.model)
    summary.say_cautions(findings)
    summary.say_shares(findings, documents, arguments.model)
    if arguments.json and rows_file is not None:
        read = {"file": file.name, "notes": file.notes + written.notes}
        print_json(summary.written_json(findings, written) | read | summary.findings_json(findings))
