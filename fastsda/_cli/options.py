"""Options that several commands take."""

import argparse
from collections.abc import Callable

STARS: dict[str, bool | str] = {"auto": "auto", "yes": True, "no": False}


def add_reading(parser: argparse.ArgumentParser, *, labelled: bool) -> "argparse._ArgumentGroup":
    group = parser.add_argument_group(
        "reading files", "What you leave out is guessed, and each guess is printed."
    )
    group.add_argument(
        "--text", action="append", metavar="COLUMN", help="the text's column; repeat to join several"
    )
    if labelled:
        group.add_argument("--label", metavar="COLUMN", help="the labels' column")
        group.add_argument(
            "--stars",
            choices=STARS,
            default="auto",
            help="whether the labels are star ratings, which become negative and positive, with 3 dropped",
        )
    group.add_argument("--encoding", metavar="NAME", help="for example utf-8 or cp1252")
    return group


def add_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help="where the labelled rows go: .csv, .tsv, .jsonl, .json or .xlsx (default: standard output)",
    )


def add_common(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("running")
    group.add_argument("--json", action="store_true", help="write JSON to standard output")
    group.add_argument("--device", default="cpu", help="cpu (the default), cuda or cuda:N")
    group.add_argument("--threads", type=whole_number(1, 2**16), metavar="N", help="default: every core")


def whole_number(least: int, most: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not (text.isdecimal() and least <= int(text) <= most):
            raise argparse.ArgumentTypeError(f"must be a whole number from {least} to {most}, not {text!r}")
        return int(text)

    return number
