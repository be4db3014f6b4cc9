"""Label a file, or standard input, with a saved model."""

import argparse

from fastsda._cli import options
from fastsda._cli.printing import print_json, say_read

EXAMPLES = """\
examples:
  fastsda predict kitchen.fsda new_reviews.jsonl -o labelled.csv
  gzip -dc reviews.csv.gz | fastsda predict kitchen.fsda --text body --json
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a model file from `fastsda adapt --model`")
    parser.add_argument("file", nargs="?", default="-", help="the texts to label (default: standard input)")
    options.add_output(parser)
    options.add_reading(parser, labelled=False)
    options.add_common(parser)


def run(arguments: argparse.Namespace) -> None:
    from fastsda._cli import labelling

    output = labelling.open_output(arguments, [arguments.model, labelling.input_of(arguments.file)])
    model = labelling.load_classifier(arguments)
    file = labelling.open_for(model, arguments, labelled=False)
    say_read(file.name, file.notes)
    report = labelling.label_file(model, file, output)
    if arguments.json and arguments.output not in (None, "-"):
        print_json({"file": file.name, "notes": file.notes} | report)
