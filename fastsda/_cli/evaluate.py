"""Score a saved model on a labelled file."""

import argparse
from collections import Counter
from typing import Any

from fastsda._cli import options
from fastsda._cli.printing import print_json, print_table, say_read

EXAMPLES = """\
examples:
  fastsda evaluate kitchen.fsda checked.csv
  fastsda evaluate kitchen.fsda checked.xlsx --label verdict --json
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a model file from `fastsda adapt --model`")
    parser.add_argument("file", help="labelled texts, or - for standard input")
    options.add_reading(parser, labelled=True)
    options.add_common(parser)


def run(arguments: argparse.Namespace) -> None:
    from fastsda._cli import labelling
    from fastsda._files import collect, label_key

    model = labelling.load_classifier(arguments)
    class_of = {label_key(label): label for label in model.classes_.tolist()}
    stars: Any = options.STARS[arguments.stars]
    if stars == "auto" and not {"negative", "positive"} <= class_of.keys():
        stars = False  # the model keeps ratings as classes, or knows nothing of them
    file = labelling.open_for(model, arguments, label=arguments.label)
    reviews = collect(file, stars=stars, n_features=getattr(model, "n_features_in_", None))
    say_read(file.name, reviews.notes)
    if reviews.y is None:
        raise ValueError(f"{file.name} has no labels to score against. Name their column with --label.")
    if strangers := [
        label for label in dict.fromkeys(reviews.y.tolist()) if label_key(label) not in class_of
    ]:
        raise ValueError(
            f"{file.name} has labels that the model lacks, such as {strangers[0]!r}; its classes are "
            f"{model.classes_.tolist()}. Relabel those rows, or check --label and --stars."
        )
    with file.naming_errors():
        predictions = model.predict(reviews.X).tolist()
    report = _scores([class_of[label_key(label)] for label in reviews.y.tolist()], predictions)
    if arguments.json:
        print_json({"file": file.name, "notes": reviews.notes} | report)
    else:
        _print(report)


def _scores(truth: list[Any], predictions: list[Any]) -> dict[str, Any]:
    rows = dict(sorted(Counter(truth).items()))
    hits = Counter(label for label, prediction in zip(truth, predictions, strict=True) if label == prediction)
    recall = {label: hits[label] / count for label, count in rows.items()}
    return {
        "rows": len(truth),
        "accuracy": hits.total() / len(truth),
        "majority_rate": max(rows.values()) / len(truth),
        "balanced_accuracy": sum(recall.values()) / len(recall),
        "labels": rows,
        "recall": recall,
    }


def _print(report: dict[str, Any]) -> None:
    print(f"Accuracy           {report['accuracy']:6.1%}   on {report['rows']:,} rows")
    print(f"Majority rate      {report['majority_rate']:6.1%}   from always giving the most common label")
    print(f"Balanced accuracy  {report['balanced_accuracy']:6.1%}   the mean of the recalls below\n")
    rows = [
        [str(label), f"{count:,}", f"{report['recall'][label]:.1%}"]
        for label, count in report["labels"].items()
    ]
    print_table([["Class", "Rows", "Recall"], *rows])
