"""Score a saved model on a labelled file."""

import argparse
from collections import Counter
from typing import TYPE_CHECKING, Any

from fastsda._cli import options
from fastsda._cli.printing import print_json, say, say_read, show, table

if TYPE_CHECKING:
    from fastsda._cli.prediction import PredictionRun
    from fastsda._report import Confusion, Scores

EXAMPLES = """\
examples:
  fastsda evaluate kitchen.fsda checked.csv --report scores.html
  fastsda evaluate kitchen.fsda checked.xlsx --label verdict --json
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a model file from `fastsda adapt` or `fastsda calibrate`")
    parser.add_argument("file", help="labelled texts, or - for standard input")
    options.add_report(parser)
    options.add_defer(parser)
    options.add_decision(parser)
    options.add_groups(parser)
    options.add_reading(parser, labelled=True)
    options.add_common(parser)


def run(arguments: argparse.Namespace) -> None:
    from fastsda._cli import files, summary
    from fastsda._cli.prediction import PredictionRun, open_model

    given = files.input_of(arguments.file)
    model = open_model(arguments)
    inputs = [arguments.model, given, *files.pretrained_inputs(model.teacher)]
    files.check_outputs(inputs, report=arguments.report)
    documents = files.open_documents(model, given, files.reading_of(arguments))
    grouping = files.grouping_of(arguments, documents.file)
    prediction = PredictionRun(
        model, documents, grouping, highlights=bool(arguments.report), overlaps=arguments.threads != 1
    )
    scores, notes = _score(prediction)
    findings = prediction.findings()

    say_read(findings.file, notes)
    summary.write_report(arguments.report, findings, model_file=arguments.model, scores=scores)
    summary.say_cautions(findings)
    if arguments.json:
        print_json({"file": findings.file, "notes": notes} | _json(scores) | summary.findings_json(findings))
    else:
        show(*_lines(scores), *summary.group_lines(findings))
    confusion = scores.confusion
    if confusion and confusion.accuracy < confusion.majority_rate and findings.shares is None:
        say(
            "",
            "Always giving the most common label would be right more often. If this file is a random sample, "
            "`fastsda calibrate` can correct the class shares that the model assumes.",
        )


def _score(prediction: "PredictionRun") -> "tuple[Scores, list[str]]":
    """Also returns the notes on the file. What its cells mean is known only at its end."""
    from fastsda._cli.prediction import positions_by_row
    from fastsda._cli.scoring import indicator_matrix, score_decisions
    from fastsda._files import LabelTally

    file = prediction.documents.file
    tally = LabelTally(file, prediction.classes)
    pairs: Counter[tuple[Any, tuple[int, ...]]] = Counter()
    for batch, predictions in prediction:
        tally.add(batch)
        pairs.update(zip(batch.labels_of_documents, positions_by_row(predictions.decisions), strict=True))
    tally.settle()
    if not (labels_of := tally.labels_by_cell()):
        raise ValueError(f"{file.name} has no labels to score against. {file.choose('--label')}")

    places = {label: k for k, label in enumerate(prediction.classes)}
    counts = {(cell, given): n_rows for (cell, given), n_rows in pairs.items() if cell in labels_of}
    labels = indicator_matrix(
        [[places[label] for label in labels_of[cell]] for cell, _ in counts], len(places)
    )
    decisions = indicator_matrix([given for _, given in counts], len(places))
    return score_decisions(prediction.model, labels, decisions, list(counts.values())), tally.notes


def _json(scores: "Scores") -> dict[str, object]:
    by_class = scores.by_class.items()
    report: dict[str, object] = {
        "rows": scores.n_rows,
        "labels": {label: own.n_rows for label, own in by_class if own.n_rows},
        "recall": {label: own.recall for label, own in by_class if own.n_rows},
        "precision": {label: own.precision for label, own in by_class},
        "f1": {label: own.f1 for label, own in by_class},
    }
    if (confusion := scores.confusion) is None:
        return report | {"micro_f1": scores.micro_f1, "macro_f1": scores.macro_f1}
    return report | {
        "accuracy": confusion.accuracy,
        "accuracy_interval": confusion.accuracy_interval,
        "majority_rate": confusion.majority_rate,
        "balanced_accuracy": confusion.balanced_accuracy,
        "confusion": {
            label: dict(zip(confusion.classes, row, strict=True))
            for label, row in zip(confusion.classes, confusion.matrix.tolist(), strict=True)
        },
    }


def _lines(scores: "Scores") -> list[str]:
    if (confusion := scores.confusion) is None:
        return [
            f"Micro-F1  {scores.micro_f1:6.1%}   over all the labels of {scores.n_rows:,} rows",
            f"Macro-F1  {scores.macro_f1:6.1%}   the mean of the F1 scores below",
            "",
            *_class_lines(scores),
        ]
    low, high = confusion.accuracy_interval
    return [
        f"Accuracy           {confusion.accuracy:6.1%}   on {scores.n_rows:,} rows; "
        f"95% interval {low:.1%} to {high:.1%}",
        f"Majority rate      {confusion.majority_rate:6.1%}   from always giving the most common label",
        f"Balanced accuracy  {confusion.balanced_accuracy:6.1%}   the mean of the recalls below",
        "",
        *_class_lines(scores),
        "",
        *_confusion_lines(confusion),
    ]


def _class_lines(scores: "Scores") -> list[str]:
    rows = [
        [
            label,
            f"{own.n_rows:,}",
            *("-" if x is None else f"{x:.1%}" for x in (own.recall, own.precision, own.f1)),
        ]
        for label, own in scores.by_class.items()
    ]
    return table([["Class", "Rows", "Recall", "Precision", "F1"], *rows])


def _confusion_lines(confusion: "Confusion") -> list[str]:
    if confusion.is_wide:
        mistakes = [[true, given, f"{n_rows:,}"] for true, given, n_rows in confusion.commonest_mistakes()]
        heading = "The commonest mistakes (--json has the whole confusion matrix):"
        return [heading, *table([["True class", "Predicted", "Rows"], *mistakes])]
    counts = zip(confusion.classes, confusion.matrix.tolist(), strict=True)
    rows = [[label, *(f"{n_rows:,}" for n_rows in row)] for label, row in counts]
    heading = "Confusion matrix, with a row for each true class and a column for each prediction:"
    return [heading, *table([["", *confusion.classes], *rows])]
