"""Score a saved model on a labelled file."""

import argparse
from typing import TYPE_CHECKING, Any

from fastsda._cli import options
from fastsda._cli.printing import print_json, say, say_read, show, shows_progress, table

if TYPE_CHECKING:
    from fastsda._workflow.scoring import LabelScores, Scores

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
    from fastsda._cli import files, findings
    from fastsda._workflow.inputs import open_for
    from fastsda._workflow.models import open_model
    from fastsda._workflow.scoring import LabelScores, score
    from fastsda._workflow.survey import Survey

    file, reading = files.input_of(arguments.file), files.reading_of(arguments)
    served = open_model(
        arguments.model,
        device=arguments.device,
        n_threads=arguments.threads,
        defer=arguments.defer,
        decision=arguments.decision,
    )
    inputs = [arguments.model, file, *files.pretrained_inputs(served.teacher)]
    files.check_outputs(inputs, report=arguments.report)
    texts = open_for(served.model, file, reading, labelled=True)
    grouping = files.grouping_of(arguments, texts.file)
    survey = Survey(
        served, texts, highlights=bool(arguments.report), verbose=shows_progress(), grouping=grouping
    )
    scores, notes = score(survey)
    found = survey.findings()

    say_read(found.file, notes)
    findings.write_report(arguments.report, found, model_file=arguments.model, scores=scores)
    findings.say_doubts(found)
    if isinstance(scores, LabelScores):
        totals = {"micro_f1": scores.micro_f1, "macro_f1": scores.macro_f1}
        lines = [*_label_summary(scores), "", *_by_class(scores)]
    else:
        totals, lines = (
            _totals_json(scores),
            [*_summary(scores), "", *_by_class(scores), "", *_confusion(scores)],
        )
    if arguments.json:
        print_json(
            {"file": found.file, "notes": notes} | _json(scores) | totals | findings.findings_json(found)
        )
    else:
        show(*lines, *findings.group_lines(found))
    if (
        not isinstance(scores, LabelScores)
        and scores.accuracy < scores.majority_rate
        and found.shares is None
    ):
        say(
            "",
            "Always giving the most common label would be right more often. If this file is a random sample, "
            "`fastsda calibrate` can teach the model how common each class is.",
        )


def _json(scores: "Scores | LabelScores") -> dict[str, object]:
    by_class = scores.by_class.items()
    return {
        "rows": scores.n_rows,
        "labels": {label: own.n_rows for label, own in by_class if own.n_rows},
        "recall": {label: own.recall for label, own in by_class if own.n_rows},
        "precision": {label: own.precision for label, own in by_class},
        "f1": {label: own.f1 for label, own in by_class},
    }


def _totals_json(scores: "Scores") -> dict[str, Any]:
    return {
        "accuracy": scores.accuracy,
        "accuracy_interval": scores.accuracy_interval,
        "majority_rate": scores.majority_rate,
        "balanced_accuracy": scores.balanced_accuracy,
        "confusion": {
            label: dict(zip(scores.classes, row, strict=True))
            for label, row in zip(scores.classes, scores.confusion.tolist(), strict=True)
        },
    }


def _label_summary(scores: "LabelScores") -> list[str]:
    return [
        f"Micro-F1  {scores.micro_f1:6.1%}   over all the labels of {scores.n_rows:,} rows",
        f"Macro-F1  {scores.macro_f1:6.1%}   the mean of the F1 scores below",
    ]


def _summary(scores: "Scores") -> list[str]:
    low, high = scores.accuracy_interval
    return [
        f"Accuracy           {scores.accuracy:6.1%}   on {scores.n_rows:,} rows; "
        f"95% interval {low:.1%} to {high:.1%}",
        f"Majority rate      {scores.majority_rate:6.1%}   from always giving the most common label",
        f"Balanced accuracy  {scores.balanced_accuracy:6.1%}   the mean of the recalls below",
    ]


def _by_class(scores: "Scores | LabelScores") -> list[str]:
    rows = [
        [
            label,
            f"{own.n_rows:,}",
            *("-" if x is None else f"{x:.1%}" for x in (own.recall, own.precision, own.f1)),
        ]
        for label, own in scores.by_class.items()
    ]
    return table([["Class", "Rows", "Recall", "Precision", "F1"], *rows])


def _confusion(scores: "Scores") -> list[str]:
    if scores.is_wide:
        mistakes = [[true, given, f"{n_rows:,}"] for true, given, n_rows in scores.commonest_mistakes()]
        heading = "The commonest mistakes (--json has the whole confusion matrix):"
        return [heading, *table([["True class", "Predicted", "Rows"], *mistakes])]
    counts = zip(scores.classes, scores.confusion.tolist(), strict=True)
    rows = [[label, *(f"{n_rows:,}" for n_rows in row)] for label, row in counts]
    heading = "Confusion matrix, with a row for each true class and a column for each prediction:"
    return [heading, *table([["", *scores.classes], *rows])]
