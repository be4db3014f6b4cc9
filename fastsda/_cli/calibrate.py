"""Correct a saved model with a few checked rows, so that it can estimate the class shares."""

import argparse
from typing import TYPE_CHECKING

from fastsda._cli import options
from fastsda._cli.printing import command, print_json, say, show, table

if TYPE_CHECKING:
    from fastsda._workflow.calibrating import Calibration

EXAMPLES = """\
examples:
  fastsda calibrate kitchen.fsda check.xlsx --model calibrated.fsda
  fastsda calibrate kitchen.fsda checked.csv --label verdict --model calibrated.fsda --json
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a model file from `fastsda adapt --model`")
    parser.add_argument("file", help="rows from `fastsda sample` with their labels, or - for standard input")
    parser.add_argument(
        "--model", dest="calibrated", required=True, metavar="FILE", help="where the calibrated model goes"
    )
    options.add_defer(parser)
    options.add_decision(parser)
    options.add_reading(parser, labelled=True)
    options.add_common(parser)


def run(arguments: argparse.Namespace) -> None:
    from fastsda._cli import files, findings
    from fastsda._persistence import save
    from fastsda._workflow.calibrating import calibrate
    from fastsda._workflow.inputs import open_for
    from fastsda._workflow.models import load_classifier
    from fastsda._workflow.sources import read_checked

    file, reading = files.input_of(arguments.file), files.reading_of(arguments)
    model = load_classifier(
        arguments.model,
        device=arguments.device,
        n_threads=arguments.threads,
        defer=arguments.defer,
        decision=arguments.decision,
    )
    inputs = [arguments.model, file, *files.pretrained_inputs(model.teacher)]
    files.check_outputs(inputs, model=arguments.calibrated)
    texts = open_for(model, file, reading, labelled=True, checked=True)
    checked = read_checked(texts.file, model.classes_.tolist(), texts.n_features)
    findings.say_labelled(checked, "checked")

    result = calibrate(model, checked)
    save(model, arguments.calibrated)
    say(f"Saved the calibrated model as {arguments.calibrated}.")
    findings.say_diagnostics(result.diagnostics)
    if arguments.json:
        report = findings.labelled_json(checked) | {"shares": findings.shares_json(result.shares)}
        report["decisions"] = {
            decision: {
                label: {"recall": own.recall, "precision": own.precision}
                for label, own in scores.by_class.items()
            }
            for decision, scores in result.decisions.items()
        }
        print_json(report | {"diagnostics": findings.diagnostics_json(result.diagnostics)})
    else:
        show(
            "",
            *findings.share_lines(
                result.shares, f"the file that was sampled, from a count of {len(checked.y):,} rows"
            ),
            "",
            *_decision_lines(result),
            "",
        )
    words = [findings.as_path(arguments.calibrated), "FILE", "-o", findings.unused_name("labelled", ".csv")]
    say(
        "To label that FILE anew, and to narrow the intervals with all its rows:",
        f"  {command('predict', *words)}",
    )


def _decision_lines(result: "Calibration") -> list[str]:
    rows = [
        [label, decision, *("-" if x is None else f"{x:.0%}" for x in (own.recall, own.precision))]
        for label in result.shares
        for decision, scores in result.decisions.items()
        if (own := scores.by_class.get(label)) and own.n_rows
    ]
    heading = (
        "On the checked rows, how much of each class a --decision finds, and how often it is then right:"
    )
    return [heading, *table([["Class", "Decision", "Recall", "Precision"], *rows], indent="  ")]
