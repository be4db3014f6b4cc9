"""Correct a saved model with a few checked rows, so that it can estimate the class shares."""

import argparse
from dataclasses import replace
from typing import TYPE_CHECKING

from fastsda._cli import options
from fastsda._cli.printing import as_path, command, print_json, say, show, table, unused_name

if TYPE_CHECKING:
    from fastsda._cli.labelled import LabelledRows
    from fastsda._files import Label
    from fastsda._model import Model, Share
    from fastsda._report import Scores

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
    options.add_reading(parser, labelled=True, scored=False)
    options.add_common(parser)


def run(arguments: argparse.Namespace) -> None:
    from fastsda._classifier import TransferClassifier, current_model
    from fastsda._cli import files, summary
    from fastsda._cli.labelled import read_checked
    from fastsda._cli.prediction import open_estimator
    from fastsda._persistence import save

    given = files.input_of(arguments.file)
    classifier = open_estimator(arguments)
    if not isinstance(classifier, TransferClassifier):
        raise ValueError(
            f"calibrate is for classes, and {arguments.model} predicts numbers. To learn from rows that you "
            "have scored, give their file to `fastsda adapt --score` as one more source."
        )
    original = current_model(classifier)
    inputs = [arguments.model, given, *files.pretrained_inputs(original.teacher)]
    files.check_outputs(inputs, model=arguments.calibrated)
    reading = replace(files.reading_of(arguments), checked=True)
    documents = files.open_documents(original, given, reading)
    checked = read_checked(documents.file, classifier.classes_.tolist(), documents.n_features)
    checked.say("checked")

    with documents.file.naming_errors():
        classifier.calibrate(checked.X, checked.y)
    save(classifier, arguments.calibrated)
    say(f"Saved the calibrated model as {arguments.calibrated}.")

    model = current_model(classifier)
    shares = _counted_shares(model, checked)
    decisions = _score_each_decision(model)
    summary.say_diagnostics(model.info.diagnostics)
    if arguments.json:
        results = {
            "shares": summary.shares_json(shares),
            "decisions": _decisions_json(decisions),
            "diagnostics": summary.diagnostics_json(model.info.diagnostics),
        }
        print_json(checked.to_json() | results)
    else:
        where = f"the file that was sampled, from a count of {len(checked.y):,} rows"
        show("", *summary.share_lines(shares, where), "", *_decision_lines(list(shares), decisions), "")
    words = [as_path(arguments.calibrated), "FILE", "-o", unused_name("labelled", ".csv")]
    say(
        "To label that FILE anew, and to narrow the intervals with all its rows:",
        f"  {command('predict', *words)}",
    )


def _counted_shares(model: "Model", checked: "LabelledRows") -> "dict[Label, Share]":
    """Those of the file that was sampled. It is not at hand, so they come from counting."""
    from fastsda._cli.scoring import wilson_interval
    from fastsda._model import Share

    n_rows = len(checked.y)
    counts = dict.fromkeys(model.classes.tolist(), 0) | checked.counts
    return {label: Share(n / n_rows, *wilson_interval(n, n_rows)) for label, n in counts.items()}


def _score_each_decision(model: "Model") -> "dict[str, Scores]":
    """On the checked rows, each of which is judged by a model that had not learned from it."""
    from fastsda._cli.scoring import score_decisions
    from fastsda._model import DECISIONS

    assert model.calibration is not None
    labels = model.calibration.labels
    return {
        decision: score_decisions(model, labels, model.using(decision=decision).held_out_decisions())
        for decision in DECISIONS
    }


def _decisions_json(decisions: "dict[str, Scores]") -> dict[str, object]:
    return {
        decision: {
            label: {"recall": own.recall, "precision": own.precision}
            for label, own in scores.by_class.items()
        }
        for decision, scores in decisions.items()
    }


def _decision_lines(classes: "list[Label]", decisions: "dict[str, Scores]") -> list[str]:
    rows = [
        [label, decision, *("-" if x is None else f"{x:.0%}" for x in (own.recall, own.precision))]
        for label in classes
        for decision, scores in decisions.items()
        if (own := scores.by_class.get(label)) and own.n_rows
    ]
    heading = (
        "On the checked rows, how much of each class a --decision finds, and how often it is then right:"
    )
    return [heading, *table([["Class", "Decision", "Recall", "Precision"], *rows], indent="  ")]
