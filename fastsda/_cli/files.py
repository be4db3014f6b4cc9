"""What the options say of the files to read and write. It imports the library, so import it only to run."""

import argparse
import os
import sys
from collections.abc import Sequence
from itertools import combinations

from fastsda._cli.options import ANSWERS
from fastsda._cli.printing import harmless
from fastsda._files import (
    Grouping,
    Output,
    Protected,
    Reading,
    ReviewFile,
    WholeFolder,
    check_output,
    check_standard_output,
)
from fastsda._workflow.inputs import Input


def input_of(path: str) -> Input:
    if path != "-":
        return path
    if sys.stdin is None or sys.stdin.isatty():  # or we would wait in silence
        raise ValueError("There is nothing to read. Name a file, or pipe one in.")
    return sys.stdin.buffer


def reading_of(arguments: argparse.Namespace, role: str = "") -> Reading:
    """From --text and its siblings or, with a role such as "target", from --target-text and its siblings."""
    prefix, given = f"{role}_" if role else "", vars(arguments)
    return Reading(
        text=given[f"{prefix}text"],
        label=given.get(f"{prefix}label"),
        label_separator=given.get(f"{prefix}label_separator"),
        stars=ANSWERS[given.get("stars", "auto")],
        encoding=given[f"{prefix}encoding"] or arguments.encoding,
        separator=given[f"{prefix}separator"],
        quote=given[f"{prefix}quote"],
        header=ANSWERS[given[f"{prefix}header"]],
        text_option=f"--{prefix}text".replace("_", "-"),
    )


def grouping_of(arguments: argparse.Namespace, file: ReviewFile) -> Grouping | None:
    if (arguments.every and arguments.by is None) or (arguments.dates and not arguments.every):
        raise ValueError("--every needs --by to name the column of dates, and --dates needs both.")
    return None if arguments.by is None else Grouping(file, arguments.by, arguments.every, arguments.dates)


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
    path, stdout_format = rows_file(arguments), "jsonl" if arguments.json else "csv"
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
