"""Score a saved model on a file with labels or scores."""

import argparse
from array import array
from collections import Counter, defaultdict
from dataclasses import replace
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
  fastsda evaluate kitchen.fsda theirs.csv --match POS=positive --match NEG=negative
  fastsda evaluate stars.fsda rated.csv --score stars
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a model file from `fastsda adapt` or `fastsda calibrate`")
    parser.add_argument("file", help="labelled texts, or - for standard input")
    options.add_report(parser)
    options.add_defer(parser)
    options.add_decision(parser)
    options.add_groups(parser)
    options.add_reading(parser, labelled=True).add_argument(
        "--match",
        action="append",
        default=[],
        type=_match,
        metavar="LABEL=CLASS",
        help="the model's class for a label that is unlike it, such as POS=positive; repeat for each",
    )
    options.add_common(parser)


def run(arguments: argparse.Namespace) -> None:
    from fastsda._cli import files
    from fastsda._cli.prediction import PredictionRun, open_model

    given = files.input_of(arguments.file)
    model = open_model(arguments)
    inputs = [arguments.model, given, *files.pretrained_inputs(model.teacher)]
    files.check_outputs(inputs, report=arguments.report)
    reading = replace(files.reading_of(arguments), matches=dict(arguments.match))
    if model.link.is_numeric:
        reading = replace(reading, numeric=True, label_option="--score")
    documents = files.open_documents(model, given, reading)
    grouping = files.grouping_of(arguments, documents.file)
    prediction = PredictionRun(
        model, documents, grouping, highlights=bool(arguments.report), overlaps=arguments.threads != 1
    )
    if model.link.is_numeric:
        _evaluate_numbers(arguments, prediction)
    else:
        _evaluate_classes(arguments, prediction)


def _match(text: str) -> tuple[str, str]:
    label, _, meant = text.partition("=")
    if not (label and meant):
        raise argparse.ArgumentTypeError(f"must be like POS=positive, not {text!r}")
    return label, meant


def _evaluate_numbers(arguments: argparse.Namespace, prediction: "PredictionRun") -> None:
    import numpy as np

    from fastsda._cli import summary
    from fastsda._cli.scoring import score_numbers
    from fastsda._files import ScoreReader

    reader = ScoreReader(prediction.documents.file)
    pairs = [np.vstack([reader.read(batch), predictions.numbers]) for batch, predictions in prediction]
    notes = reader.finish()
    truth, given = np.hstack(pairs)
    is_scored = ~np.isnan(truth)
    errors = score_numbers(truth[is_scored], given[is_scored])
    findings = prediction.findings()

    say_read(findings.file, notes)
    summary.say_cautions(findings)
    if arguments.json:
        print_json(
            {"file": findings.file, "notes": notes} | summary.findings_json(findings) | errors._asdict()
        )
        return
    spearman = "-" if errors.spearman is None else f"{errors.spearman:.3f}"
    show(
        f"Mean absolute error     {errors.mean_absolute_error:#8.3g}   on {errors.rows:,} rows",
        f"Baseline error          {errors.baseline_error:#8.3g}   from always giving their median",
        f"Spearman's correlation  {spearman:>8}   1 if the rows are in the right order, and 0 by chance",
    )


def _evaluate_classes(arguments: argparse.Namespace, prediction: "PredictionRun") -> None:
    from fastsda._cli import summary

    scores, auc, notes = _score(prediction)
    findings = prediction.findings()

    say_read(findings.file, notes)
    summary.write_report(arguments.report, findings, model_file=arguments.model, scores=scores)
    summary.say_cautions(findings)
    if arguments.json:
        print_json(
            {"file": findings.file, "notes": notes} | _json(scores, auc) | summary.findings_json(findings)
        )
    else:
        show(*_lines(scores, auc), *summary.group_lines(findings))
    confusion = scores.confusion
    if confusion and confusion.accuracy < confusion.majority_rate and findings.shares is None:
        say(
            "",
            "Always giving the most common label would be right more often. If this file is a random sample, "
            "`fastsda calibrate` can correct the class shares that the model assumes.",
        )


def _score(prediction: "PredictionRun") -> "tuple[Scores, float | None, list[str]]":
    """Also returns any AUC, and the notes on the file. What its cells mean is known only at its end."""
    import numpy as np

    from fastsda._cli.prediction import positions_by_row
    from fastsda._cli.scoring import score_outcomes
    from fastsda._files import LabelTally
    from fastsda._utils.ranks import area_under_curve

    file = prediction.documents.file
    tally = LabelTally(file, prediction.classes)
    pairs: Counter[tuple[Any, tuple[int, ...]]] = Counter()
    has_two_classes = len(prediction.classes) == 2 and not prediction.model.link.is_multilabel
    probabilities: defaultdict[Any, array[float]] = defaultdict(lambda: array("d"))  # of the second, by cell
    for batch, predictions in prediction:
        tally.add(batch)
        pairs.update(zip(batch.labels_of_documents, positions_by_row(predictions.decisions), strict=True))
        if has_two_classes:
            for cell, value in zip(batch.labels_of_documents, predictions.probabilities[:, 1], strict=True):
                probabilities[cell].append(value)
    tally.settle()
    if not (labels_of := tally.labels_by_cell()):
        raise ValueError(f"{file.name} has no labels to score against. {file.choose('--label')}")

    places = {label: k for k, label in enumerate(prediction.classes)}
    outcomes: Counter[tuple[tuple[int, ...], tuple[int, ...]]] = Counter()
    for (cell, given), n_rows in pairs.items():
        if cell in labels_of:
            outcomes[tuple(places[label] for label in labels_of[cell]), given] += n_rows

    def probabilities_in(label: Any) -> np.ndarray:
        return np.concatenate([[], *(probabilities[cell] for cell, own in labels_of.items() if label in own)])

    sides = list(map(probabilities_in, prediction.classes)) if has_two_classes else []
    auc = area_under_curve(*sides) if sides and all(map(len, sides)) else None
    return score_outcomes(prediction.model, outcomes), auc, tally.notes


def _json(scores: "Scores", auc: float | None) -> dict[str, object]:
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
        "auc": auc,
        "confusion": {
            label: dict(zip(confusion.classes, row, strict=True))
            for label, row in zip(confusion.classes, confusion.matrix.tolist(), strict=True)
        },
    }


def _lines(scores: "Scores", auc: float | None) -> list[str]:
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
        *(
            []
            if auc is None
            else [f"AUC                {auc:6.3f}   1 if the probabilities part the classes"]
        ),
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
