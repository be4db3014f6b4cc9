"""Train on a labelled file, adapt to an unlabelled one, and label it."""

import argparse
import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from time import perf_counter
from typing import Any

from fastsda._cli import options
from fastsda._cli.printing import print_json, say, say_read, shows_progress, tally

EXAMPLES = """\
examples:
  fastsda adapt books.csv kitchen.csv -o labelled.csv --model kitchen.fsda
  fastsda adapt books.jsonl.gz kitchen.xlsx -o labelled.xlsx --text summary --text reviewText
  fastsda adapt books.csv kitchen.txt -o labelled.csv --prior positive=0.8 --prior negative=0.2
"""

_FEWEST_DISTANCE_ROWS, _DISTANCE_ROWS = 20, 1000
_ROUNDING_OF_SHARES = 0.02


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", help="the labelled file")
    parser.add_argument("target", help="the file to label; any labels in it are ignored")
    options.add_output(parser)
    parser.add_argument("--model", metavar="FILE", help="save the model; without -o, only that")
    parser.add_argument(
        "--prior",
        action="append",
        type=_share,
        metavar="LABEL=SHARE",
        help="the share of a class that you expect in the target; repeat for each class",
    )
    parser.add_argument(
        "--seed", type=options.whole_number(0, 2**32 - 1), default=0, metavar="N", help="default: 0"
    )
    options.add_reading(parser, labelled=True).add_argument(
        "--target-text", action="append", metavar="COLUMN", help="as --text, if the target's columns differ"
    )
    options.add_common(parser)


def run(arguments: argparse.Namespace) -> None:
    from fastsda import TransferClassifier, save
    from fastsda._cli import labelling

    began, inputs = perf_counter(), [labelling.input_of(arguments.source), arguments.target]
    output = labelling.open_output(arguments, inputs)
    if arguments.model is not None:
        _check_model_path(arguments.model, arguments.output, inputs)
    source, reviews, target = _read(arguments, inputs[0])
    labels = dict(sorted(Counter(reviews.y.tolist()).items()))
    say_read(source.name, [*reviews.notes, f"{len(reviews.y):,} labelled rows: {tally(labels)}."])
    say_read(target.file.name, target.file.notes)
    _check_classes(source.name, list(labels))

    model = TransferClassifier(
        target_prior=_prior(arguments.prior, list(labels)),
        device=arguments.device,
        n_threads=arguments.threads,
        random_state=arguments.seed,
        verbose=shows_progress(),
    ).fit(reviews.X, reviews.y, X_target=target)
    model._text_columns = target.file.text_columns
    distance = _distance(model, reviews.X, target, arguments.seed)
    _say_fitted(model, target.n_rows, distance, perf_counter() - began)
    report = {
        "source": {"file": source.name, "notes": reviews.notes, "rows": len(reviews.y), "labels": labels},
        "target": {"file": target.file.name, "notes": target.file.notes, "texts": target.n_rows},
        "validation_score": float(model.validation_score_),
        "proxy_a_distance": distance,
        "self_trained": bool(model.self_trained_),
    }
    if arguments.model is not None:
        save(model, arguments.model)
        say(f"Saved the model as {arguments.model}.")
    writes_rows = arguments.output is not None or arguments.model is None
    if writes_rows:
        report["output"] = labelling.label_file(model, target.file, output)
    if arguments.json and not (writes_rows and arguments.output in (None, "-")):
        print_json(report)


def _say_fitted(model: Any, n_texts: int, distance: float | None, seconds: float) -> None:
    how = "" if model.self_trained_ else ", without self-training,"
    apart = "too few rows to tell"
    if distance is not None:
        apart = f"{distance:.2f}, from 0 (alike) to 2 (always told apart)"
    say(
        f"Adapted{how} to {n_texts:,} texts in {seconds:.1f} s.",
        f"Validation on the source: {model.validation_score_:.1%} balanced accuracy, where chance is "
        f"{1 / len(model.classes_):.1%}. Expect less on the target.",
        f"Distance between the domains: {apart}.",
    )


class _Documents:
    """A file's documents in batches, read anew on each pass, so that the file may be of any size."""

    def __init__(self, file: Any) -> None:
        self.file, self.n_rows = file, 0
        self.n_features: int | None = None

    def __iter__(self) -> Iterator[Any]:
        n_rows = 0
        for batch in self.file.batches(n_features=self.n_features):
            n_rows += sum(row.document is not None for row in batch.rows)
            yield batch.X
        if n_rows == 0:
            raise ValueError(f"{self.file.name}: no row has any text. Name the column with --target-text.")
        self.n_rows = n_rows


def _read(arguments: argparse.Namespace, source_input: Any) -> tuple[Any, Any, _Documents]:
    from fastsda._files import ReviewFile, collect

    if arguments.target == "-" or Path(arguments.target).is_fifo():
        raise ValueError("The target is read more than once, so it cannot be a pipe. Save it to a file.")
    source = ReviewFile(source_input, text=arguments.text, label=arguments.label, encoding=arguments.encoding)
    target = _Documents(
        ReviewFile(
            arguments.target,
            text=arguments.target_text,
            text_hint=source.text_columns,
            text_option="--target-text",
            encoding=arguments.encoding,
            labelled=False,
        )
    )
    if source.kind != target.file.kind:
        raise ValueError(
            f"{source.name} is {source.format} and {target.file.name} is {target.file.format}. Give both as "
            "texts, or both as counts in one format."
        )
    stars: Any = options.STARS[arguments.stars]
    reviews = collect(source, stars=stars)
    if reviews.y is None:
        raise ValueError(
            f"{source.name} has no labels. Put the labelled file first, or name its column with --label."
        )
    if source.kind == "matrix":
        target.n_features = max(reviews.X.shape[1], *(X.shape[1] for X in target))
        reviews.X.resize(len(reviews.y), target.n_features)
    return source, reviews, target


def _check_model_path(path: str, output: str | None, inputs: list[Any]) -> None:
    from fastsda._files import check_output

    if path == "-":
        raise ValueError("--model needs a file's name, such as kitchen.fsda.")
    if output is not None and os.path.realpath(output) == os.path.realpath(path):
        raise ValueError(f"-o and --model both name {path}. Give each its own file.")
    check_output(path, inputs)


def _check_classes(name: str, classes: list[Any]) -> None:
    if len(classes) < 2:
        raise ValueError(f"{name} has only one label, {classes[0]!r}. Add rows of another, or check --label.")
    if fractions := [label for label in classes if isinstance(label, float) and not label.is_integer()]:
        raise ValueError(
            f"{name} has labels such as {fractions[0]}, which are measurements and not classes. Group them "
            "into classes, or check --label and --stars."
        )


def _share(text: str) -> tuple[str, float]:
    label, equals, share = text.rpartition("=")
    try:
        value = float(share.removesuffix("%")) / (100 if share.endswith("%") else 1)
    except ValueError:
        value = 0
    if not (equals and 0 < value < 1):
        raise argparse.ArgumentTypeError(f"must be like positive=0.8 or positive=80%, not {text!r}")
    return label, value


def _prior(shares: list[tuple[str, float]] | None, classes: list[Any]) -> dict[Any, float] | None:
    from fastsda._files import label_key

    if shares is None:
        return None
    class_of = {label_key(label): label for label in classes}
    if Counter(label_key(label) for label, _ in shares) != Counter(class_of.keys()):
        raise ValueError(
            f"--prior names {[label for label, _ in shares]}, and the classes are {classes}. "
            "Give it once for each class."
        )
    if abs((total := sum(share for _, share in shares)) - 1) > _ROUNDING_OF_SHARES:
        raise ValueError(f"The shares of --prior add up to {total:g}. Make them add up to 1.")
    return {class_of[label_key(label)]: share / total for label, share in shares}


def _distance(model: Any, source: Any, target: _Documents, seed: int) -> float | None:
    from sklearn.preprocessing import normalize

    from fastsda._classifier.pool import batches, sample_of
    from fastsda._input.documents import count_documents, read_documents
    from fastsda.metrics import proxy_a_distance

    samples = [
        sample_of(map(read_documents, batches(stream)), _DISTANCE_ROWS, seed)[0]
        for stream in ([source], target)
    ]
    if min(map(count_documents, samples)) < _FEWEST_DISTANCE_ROWS:
        return None
    if model.vectorizer_ is not None:
        # On unit rows the SVM converges many times sooner.
        samples = [normalize(model.vectorizer_.transform(sample)) for sample in samples]
    return proxy_a_distance(*samples, n_threads=model.n_threads, random_state=seed)
