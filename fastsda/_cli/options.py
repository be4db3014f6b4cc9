"""Options that several commands take."""

import argparse
from collections.abc import Callable
from typing import Literal

ANSWERS: dict[str, bool | Literal["auto"]] = {"auto": "auto", "yes": True, "no": False}

NEEDS_CHECKED_ROWS = (
    "--by needs checked rows, since the predictions alone misjudge each group's shares. Draw about 200 with "
    "`fastsda sample`, label them, and give them to `fastsda calibrate` or to `fastsda adapt --checked`."
)

#: The options that mean nothing for a model of scores.
_FOR_CLASSES = (
    *("label", "label_separator", "stars", "public", "checked", "prior", "teacher", "taught", "defer"),
    *("decision", "probabilities", "min_confidence", "of", "by", "every", "dates", "date_format", "report"),
)


def refuse_for_scores(arguments: argparse.Namespace, reason: str = "--score learns numbers") -> None:
    for name in _FOR_CLASSES:
        value = getattr(arguments, name, None)
        if value is not None and value is not False and (name, value) != ("stars", "auto"):
            cure = "Name the column with --score alone" if name == "label" else "Leave it out"
            raise ValueError(f"--{name.replace('_', '-')} is for classes, and {reason}. {cure}.")


def add_reading(
    parser: argparse.ArgumentParser, *, labelled: bool, scored: bool = True
) -> "argparse._ArgumentGroup":
    group = parser.add_argument_group(
        "reading files", "What you leave out is guessed, and each guess is printed."
    )
    group.add_argument(
        "--text", action="append", metavar="COLUMN", help="the text's column; repeat to join several"
    )
    if labelled:
        group.add_argument(
            "--label",
            action="append",
            metavar="COLUMN",
            help="the labels' column; repeat if they stand in several",
        )
        if scored:
            group.add_argument(
                "--score", metavar="COLUMN", help="in place of --label, a column of numbers to predict"
            )
        group.add_argument(
            "--label-separator", metavar="CHAR", help="between several labels in a cell, such as ';'; or none"
        )
        group.add_argument(
            "--stars",
            choices=ANSWERS,
            default="auto",
            help="whether the labels are star ratings, which become negative and positive, with 3 dropped",
        )
    group.add_argument("--encoding", metavar="NAME", help="for example utf-8 or cp1252")
    group.add_argument(
        "--separator", metavar="CHAR", help="between cells, such as ';' or tab; none for one text a line"
    )
    group.add_argument("--quote", metavar="CHAR", help='around cells: " (the default), another, or none')
    group.add_argument("--header", choices=ANSWERS, default="auto", help="whether a row names the columns")
    return group


def add_reading_for(group: "argparse._ArgumentGroup", role: str, files: str) -> None:
    """The same options with a prefix, for files that are laid out otherwise."""
    group.add_argument(f"--{role}-text", action="append", metavar="COLUMN", help=f"as --text, for {files}")
    group.add_argument(f"--{role}-encoding", metavar="NAME", help="the default is --encoding")
    group.add_argument(f"--{role}-separator", metavar="CHAR")
    group.add_argument(f"--{role}-quote", metavar="CHAR")
    group.add_argument(f"--{role}-header", choices=ANSWERS, default="auto")


def add_learning(parser: argparse.ArgumentParser, *, prior_default: str) -> None:
    """For the commands that train."""
    parser.add_argument(
        "--public",
        choices=["reviews"],
        help="learn from public English reviews, negative and positive, which are downloaded on first use",
    )
    parser.add_argument(
        "--unlabeled",
        action="append",
        default=[],
        metavar="FILE",
        help="texts of another domain, from which to learn terms; repeat for several",
    )
    parser.add_argument(
        "--prior",
        action="append",
        type=_share,
        metavar="LABEL=SHARE",
        help="a class's share of the texts to be labelled, if you know it; repeat for each class "
        f"(default: {prior_default})",
    )
    add_seed(parser)


def add_vectors(parser: "argparse._ActionsContainer") -> None:
    parser.add_argument(
        "--vectors",
        metavar="NAME",
        help="a sentence-transformers model, its folder or a .vec file, to give each word a meaning",
    )


def add_output(parser: "argparse._ActionsContainer", rows: str) -> None:
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help=f"where the {rows} go: .csv, .tsv, .jsonl, .json, .xlsx, .parquet or .arrow "
        "(default: standard output)",
    )
    parser.add_argument(
        "--raw", action="store_true", help="put no apostrophe before text that a spreadsheet would run"
    )


def add_results(parser: argparse.ArgumentParser) -> "argparse._ArgumentGroup":
    """For the commands that label a file."""
    group = parser.add_argument_group("results")
    add_output(group, "labelled rows")
    group.add_argument("--probabilities", action="store_true", help="add a column for each class")
    group.add_argument(
        "--min-confidence",
        type=_from_0_to_1,
        metavar="P",
        help="leave the prediction blank where its confidence is below P, such as 0.8 or 80%%",
    )
    add_report(group)
    return group


def add_report(parser: "argparse._ActionsContainer") -> None:
    parser.add_argument("--report", metavar="FILE.html", help="write a page about the results, to pass on")


def add_decision(parser: "argparse._ActionsContainer", default: str = "as the model was saved") -> None:
    parser.add_argument(
        "--decision",
        choices=["likeliest", "balanced"],
        help=f"likeliest makes the fewest mistakes; balanced finds more of the rarest class "
        f"(default: {default})",
    )


def add_groups(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("groups and trends", "They need a model with checked rows.")
    group.add_argument(
        "--by",
        action="append",
        metavar="COLUMN",
        help="give the shares for each value of this column; repeat to combine several",
    )
    group.add_argument(
        "--every", choices=["day", "week", "month", "quarter", "year"], help="if the last --by holds dates"
    )
    group.add_argument(
        "--dates",
        choices=["day-first", "month-first", "year-first"],
        help="how to read 03/04/26, if no date shows it",
    )
    group.add_argument(
        "--date-format", metavar="FORMAT", help="the dates' format in strptime's codes, such as '%%d/%%m/%%Y'"
    )


def add_defer(parser: "argparse._ActionsContainer", default: str = "as the model was saved") -> None:
    parser.add_argument(
        "--defer",
        type=_from_0_to_1,
        metavar="SHARE",
        help=f"hand about this share of the texts, the least sure, to the teacher (default: {default})",
    )


def add_seed(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=whole_number(0, 2**32 - 1), default=0, metavar="N", help="default: 0")


def add_json(parser: "argparse._ActionsContainer") -> None:
    parser.add_argument("--json", action="store_true", help="write JSON to standard output")


def add_common(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("running")
    add_json(group)
    group.add_argument("--device", default="cpu", help="cpu (the default), cuda or cuda:N")
    group.add_argument("--threads", type=whole_number(1, 2**16), metavar="N", help="default: every core")


def whole_number(least: int, most: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not (text.isdecimal() and least <= int(text) <= most):
            raise argparse.ArgumentTypeError(f"must be a whole number from {least} to {most}, not {text!r}")
        return int(text)

    return number


def fraction(text: str) -> float:
    """Read 0.8 or 80%. Anything else is NaN, which is in no range."""
    try:
        return float(f"{text[:-1]}e-2" if text.endswith("%") else text)  # dividing by 100 would round twice
    except ValueError:
        return float("nan")


def _share(text: str) -> tuple[str, float]:
    label, equals, share = text.rpartition("=")
    if not (equals and 0 < fraction(share) < 1):
        raise argparse.ArgumentTypeError(f"must be like positive=0.8 or positive=80%, not {text!r}")
    return label, fraction(share)


def _from_0_to_1(text: str) -> float:
    if not 0 <= fraction(text) <= 1:
        raise argparse.ArgumentTypeError(f"must be from 0 to 1, like 0.8 or 80%, not {text!r}")
    return fraction(text)
