"""The files that a command reads and writes, as its options describe them."""

import argparse
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any, BinaryIO, TypeAlias

from fastsda._cli.options import ANSWERS
from fastsda._cli.printing import harmless
from fastsda._files import (
    Batch,
    Block,
    Documents,
    Grouping,
    Label,
    Output,
    Protected,
    Reading,
    ReviewFile,
    Spelt,
    WholeFolder,
    check_output,
    check_standard_output,
)
from fastsda._input.texts import read_texts
from fastsda._model import Model

Input: TypeAlias = str | BinaryIO

_INPUT_KINDS = {"text": "texts", "terms": "bags of terms", "matrix": "a matrix"}


@dataclass
class DocumentFile:
    """The documents of a file that a model is to see. Each pass reads them anew, so they may be many."""

    file: ReviewFile

    #: The width of a matrix.
    n_features: int | None = None

    #: For a partly labelled file, the labels of each cell. The rows that have such a cell are passed over.
    given: Mapping[Spelt, frozenset[Label]] = field(default_factory=dict)

    #: Leaves out the rows that are neither to be labelled nor written.
    select: Callable[[Iterator[Block]], Iterator[Block]] = iter

    def batches(self, size: int | None = None) -> Iterator[Batch]:
        """Every row. One that is passed over has no document."""
        return self.file.batches(size, n_features=self.n_features, passed_over=self.given, select=self.select)

    def validate(self, X: Documents) -> Any:
        """A batch's documents, as a `Model` takes them."""
        if self.file.kind == "text":
            return read_texts(X)
        from fastsda._input.documents import read_documents  # it imports SciPy, which texts do without

        return read_documents(X)

    def stack(self, documents: list[Any]) -> Any:
        return self.validate(self.file.stack(documents, self.n_features))


def open_documents(model: Model, given: Input, reading: Reading) -> DocumentFile:
    """The text is looked for first in the columns that `adapt` took it from."""
    label_hint = model.classes.tolist() if reading.labelled and model.link.is_multilabel else []
    file = ReviewFile(
        given,
        reading,
        text_hint=model.info.text_columns,
        label_hint=label_hint,
        separator_hint=model.info.label_separator,
    )
    if (kind := model.info.input_kind or "a matrix") != _INPUT_KINDS[file.kind]:
        raise ValueError(
            f"{file.name} is {file.format}, and the model was fitted on {kind}. Give it the same."
        )
    return DocumentFile(file, model.info.n_features)


def input_of(path: str) -> Input:
    if path != "-":
        return path
    if sys.stdin is None or sys.stdin.isatty():  # or we would wait in silence
        raise ValueError("There is nothing to read. Name a file, or pipe one in.")
    return sys.stdin.buffer


def reading_of(arguments: argparse.Namespace, role: str = "") -> Reading:
    """From --text and its siblings or, with a role such as "target", from --target-text and its siblings."""
    prefix = f"{role}_" if role else ""
    given = vars(arguments)
    score = given.get(f"{prefix}score")
    return Reading(
        text=given[f"{prefix}text"],
        label=given.get(f"{prefix}label") if score is None else score,
        numeric=score is not None,
        label_option="--label" if score is None else "--score",
        label_separator=given.get(f"{prefix}label_separator"),
        stars=ANSWERS[given.get("stars", "auto")],
        encoding=given[f"{prefix}encoding"] or arguments.encoding,
        separator=given[f"{prefix}separator"],
        quote=given[f"{prefix}quote"],
        header=ANSWERS[given[f"{prefix}header"]],
        text_option=f"--{prefix}text".replace("_", "-"),
    )


def grouping_of(arguments: argparse.Namespace, file: ReviewFile) -> list[Grouping]:
    """One for each --by. The options for dates are the last one's."""
    has_format = arguments.dates or arguments.date_format
    if (arguments.every and arguments.by is None) or (has_format and not arguments.every):
        raise ValueError(
            "--every needs --by to name the column of dates, and --dates and --date-format need both."
        )
    if arguments.by is None:
        return []
    *others, last = arguments.by
    return [
        *(Grouping(file, name) for name in others),
        Grouping(file, last, arguments.every, arguments.dates, arguments.date_format),
    ]


def kept_columns(names: Sequence[str], file: ReviewFile) -> list[str]:
    """Those that --keep names: a whole object may be one, as may a field within it."""
    kept = (name if name in file.columns else file.column_named(name, "--keep") for name in names)
    return list(dict.fromkeys(kept))


def pretrained_inputs(*names: object) -> list[Protected]:
    """The name of a teacher, or of vectors, may be that of a file or folder."""
    paths = [os.fspath(name) for name in names if isinstance(name, str | os.PathLike) and name]
    return [path if os.path.isfile(path) else WholeFolder(path) for path in paths]


def rows_file(arguments: argparse.Namespace) -> str | None:
    """None if the rows go to standard output."""
    return None if arguments.output == "-" else arguments.output


def rows_output(
    arguments: argparse.Namespace, inputs: Sequence[Protected], *, replaces: bool = True
) -> Output:
    path = rows_file(arguments)
    stdout_format = "jsonl" if arguments.json else "csv"
    escape = harmless if path is None and sys.stdout.isatty() else None
    return Output(
        path, inputs=inputs, stdout_format=stdout_format, raw=arguments.raw, escape=escape, replaces=replaces
    )


def check_outputs(
    inputs: Sequence[Protected],
    *,
    rows: str | None = None,
    model: str | None = None,
    report: str | None = None,
) -> None:
    """Refuse, before any work, an output that cannot be written, or that is an input or another output."""
    if model == "-":
        raise ValueError("--model needs a file's name, such as kitchen.fsda.")
    options = {"-o": rows, "--model": model, "--report": report}
    paths = {option: path for option, path in options.items() if path is not None}
    for first, second in combinations(paths, 2):
        if os.path.realpath(paths[first]) == os.path.realpath(paths[second]):
            raise ValueError(f"{first} and {second} both name {paths[second]}. Give each its own file.")
    for path in paths.values():
        check_output(path, inputs)
    check_standard_output(inputs)
    if report is not None and not report.lower().endswith((".html", ".htm")):
        raise ValueError(f"--report writes a web page, so its name must end in .html, unlike {report}.")
