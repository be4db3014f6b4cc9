"""A model applied to a file. This imports the library, so commands import it only when they run."""

import argparse
import sys
from collections.abc import Iterator
from typing import Any

from tqdm import tqdm

from fastsda._classifier import TransferClassifier
from fastsda._cli.printing import say, shows_progress, tally
from fastsda._files import Output, ReviewFile
from fastsda._input.documents import count_documents
from fastsda._persistence import load


def load_classifier(arguments: argparse.Namespace) -> TransferClassifier:
    model = load(arguments.model, device=arguments.device)
    if not isinstance(model, TransferClassifier):
        raise ValueError(
            f"{arguments.model} holds {type(model).__name__}, not TransferClassifier. "
            "Make a model with `fastsda adapt --model`."
        )
    _set_threads(model, arguments.threads)
    return model


def _set_threads(part: Any, n_threads: int | None) -> None:
    """Whatever suited the machine that fitted the model."""
    if hasattr(part, "n_threads"):
        part.n_threads = n_threads
        for inner in vars(part).values():
            _set_threads(inner, n_threads)


def input_of(path: str) -> Any:
    if path != "-":
        return path
    if sys.stdin is None or sys.stdin.isatty():  # or we would wait in silence
        raise ValueError("There is nothing to read. Name a file, or pipe one in.")
    return sys.stdin.buffer


def open_for(model: TransferClassifier, arguments: argparse.Namespace, **options: Any) -> ReviewFile:
    """The text is looked for first in the columns that `adapt` took it from."""
    return ReviewFile(
        input_of(arguments.file),
        text=arguments.text,
        text_hint=model._text_columns,
        encoding=arguments.encoding,
        **options,
    )


def open_output(arguments: argparse.Namespace, inputs: list[Any]) -> Output:
    path = None if arguments.output == "-" else arguments.output
    return Output(path, inputs=inputs, stdout_format="jsonl" if arguments.json else "csv")


def label_file(model: TransferClassifier, file: ReviewFile, output: Output) -> dict[str, Any]:
    """Write every row with its prediction, a batch at a time, and report what was written."""
    classes = model.classes_.tolist()
    counts, n_rows = dict.fromkeys(classes, 0), 0

    def results() -> Iterator[Any]:
        nonlocal n_rows
        with tqdm(desc="labelling", unit=" rows", disable=not shows_progress(), leave=False) as bar:
            for batch in file.batches(n_features=getattr(model, "n_features_in_", None)):
                predictions, confidences = [], []
                if count_documents(batch.X):
                    with file.naming_errors():
                        chances = model.predict_proba(batch.X)
                    predictions = [classes[k] for k in chances.argmax(axis=1)]
                    confidences = chances.max(axis=1).round(4).tolist()
                for prediction in predictions:
                    counts[prediction] += 1
                n_rows += len(batch.rows)
                bar.update(len(batch.rows))
                yield batch.beside(predictions, confidences)

    added = output.write(
        results(), columns=file.columns, added=["prediction", "confidence"], fixed_columns=file.fixed_columns
    )
    n_no_text = n_rows - sum(counts.values())
    columns = " and ".join(map(repr, added))
    say(f"Labelled {n_rows - n_no_text:,} rows, in the columns {columns}: {tally(counts)}.")
    if n_no_text:
        say(f"Rows with no text, which are written without a label: {n_no_text:,}.")
    return {"rows": n_rows, "no_text": n_no_text, "predictions": counts, "columns": added}
