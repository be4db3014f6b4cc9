"""Train on a labelled file, adapt to an unlabelled one, and label it."""

import argparse
from collections import Counter
from collections.abc import Iterator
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

_FEWEST_DISTANCE_ROWS, _DISTANCE_ROWS = 20, 2000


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
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")
    options.add_reading(parser, labelled=True).add_argument(
        "--target-text", action="append", metavar="COLUMN", help="as --text, if the target's columns differ"
    )
    options.add_common(parser)


def run(arguments: argparse.Namespace) -> None:
    from fastsda import TransferClassifier, save
    from fastsda._cli import labelling
    from fastsda.datasets._writing import check_output

    began, inputs = perf_counter(), [labelling.input_of(arguments.source), arguments.target]
    output = labelling.open_output(arguments, inputs)
    if arguments.model is not None:
        check_output(arguments.model, [*inputs, *filter(None, [arguments.output])])
    source, reviews, target = _read(arguments, inputs[0])
    labels = dict(sorted(Counter(reviews.y.tolist()).items()))
    say_read(source.name, [*reviews.notes, f"{len(reviews.y):,} labelled rows: {tally(labels)}."])
    say_read(target.file.name, target.file.notes)

    model = TransferClassifier(
        target_prior=_prior(arguments.prior, list(labels)),
        device=arguments.device,
        n_threads=arguments.threads,
        random_state=arguments.seed,
        verbose=shows_progress(),
    ).fit(reviews.X, reviews.y, X_target=target)
    model._text_columns = target.file.text_columns
    distance = _distance(model, reviews.X, target, arguments.seed)
    say(
        f"{'Adapted' if model.self_trained_ else 'Adapted, without self-training,'} to {target.n_rows:,} texts "
        f"in {perf_counter() - began:.1f} s.",
        f"Validation on the source: {model.validation_score_:.1%} balanced accuracy, where chance is "
        f"{1 / len(labels):.1%}. Expect less on the target.",
        "Distance between the domains: "
        + (
            "too few rows to tell."
            if distance is None
            else f"{distance:.2f}, from 0 (alike) to 2 (always told apart)."
        ),
    )
    report = {
        "source": {"file": source.name, "notes": reviews.notes, "rows": len(reviews.y), "labels": labels},
        "target": {"file": target.file.name, "notes": target.file.notes, "texts": target.n_rows},
        "validation_score": model.validation_score_,
        "proxy_a_distance": distance,
        "self_trained": model.self_trained_,
    }
    if arguments.model is not None:
        save(model, arguments.model)
        say(f"Saved the model as {arguments.model}.")
    writes_rows = arguments.output is not None or arguments.model is None
    if writes_rows:
        report["output"] = labelling.label_file(model, target.file, output)
    if arguments.json and not (writes_rows and arguments.output in (None, "-")):
        print_json(report)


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
    from fastsda.datasets._reading import ReviewFile, collect

    if arguments.target == "-":
        raise ValueError(
            "The target is read more than once, so it cannot be standard input. Save it to a file."
        )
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


def _share(text: str) -> tuple[str, float]:
    label, equals, share = text.rpartition("=")
    try:
        if equals:
            return label, float(share.removesuffix("%")) / (100 if share.endswith("%") else 1)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"must be like positive=0.8, not {text!r}")


def _prior(shares: list[tuple[str, float]] | None, classes: list[Any]) -> dict[Any, float] | None:
    from fastsda.datasets._reading import label_key

    class_of = {label_key(label): label for label in classes}
    return (
        None if shares is None else {class_of.get(label_key(label), label): share for label, share in shares}
    )


def _distance(model: Any, source: Any, target: _Documents, seed: int) -> float | None:
    from fastsda._classifier.unlabeled import sample_of
    from fastsda._documents import count_documents
    from fastsda.metrics import proxy_a_distance

    samples = [sample_of(stream, _DISTANCE_ROWS, seed)[0] for stream in ([source], target)]
    if min(map(count_documents, samples)) < _FEWEST_DISTANCE_ROWS:
        return None
    if model.vectorizer_ is not None:
        samples = [model.vectorizer_.transform(sample) for sample in samples]
    return proxy_a_distance(*samples, n_threads=model.n_threads, random_state=seed)
