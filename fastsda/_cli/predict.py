"""Label a file, or standard input, with a saved model."""

import argparse
from dataclasses import replace

from fastsda._cli import options
from fastsda._cli.printing import print_json, say_read, shows_progress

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
    from fastsda._cli import files, findings
    from fastsda._workflow.inputs import open_for
    from fastsda._workflow.labelling import write_labels
    from fastsda._workflow.models import open_model
    from fastsda._workflow.survey import Survey

    file, rows_file = files.input_of(arguments.file), files.rows_file(arguments)
    served = open_model(
        arguments.model,
        device=arguments.device,
        n_threads=arguments.threads,
        defer=arguments.defer,
        decision=arguments.decision,
    )
    inputs = [arguments.model, file, *files.pretrained_inputs(served.teacher)]
    output = files.rows_output(arguments, inputs)
    files.check_outputs(inputs, rows=rows_file, report=arguments.report)
    reading = replace(files.reading_of(arguments), live=rows_file is None and arguments.json)
    texts = open_for(served.model, file, reading, labelled=False)
    say_read(texts.file.name, texts.file.told.guesses)

    grouping = files.grouping_of(arguments, texts.file)
    survey = Survey(
        served, texts, highlights=bool(arguments.report), verbose=shows_progress(), grouping=grouping
    )
    least = arguments.min_confidence
    written = write_labels(survey, output, probabilities=arguments.probabilities, min_confidence=least)
    found = survey.findings()
    say_read(texts.file.name, texts.file.told.repairs)
    findings.say_written(found, written, least)
    findings.write_report(arguments.report, found, model_file=arguments.model)
    findings.say_doubts(found)
    findings.say_shares(found, texts, arguments.model)
    if arguments.json and rows_file is not None:
        read = {"file": texts.file.name, "notes": texts.file.notes + written.notes}
        print_json(findings.written_json(found, written, least) | read | findings.findings_json(found))
