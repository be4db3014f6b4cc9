"""What a model made of a file, in words and as JSON. It imports the library, so import it only to run."""

import os
from collections.abc import Mapping, Sequence
from itertools import count
from typing import TYPE_CHECKING

from fastsda._cli.printing import command, say, say_read, table, tally
from fastsda._files import Label, listed
from fastsda._model import Diagnostic
from fastsda._shares import Share
from fastsda._workflow.inputs import Texts
from fastsda._workflow.labelling import Written
from fastsda._workflow.survey import Findings

if TYPE_CHECKING:  # these import SciPy, which `predict` does without
    from fastsda._workflow.scoring import LabelScores, Scores
    from fastsda._workflow.sources import Labelled

_MOST_GROUPS = 60


def say_labelled(labelled: "Labelled", kind: str) -> None:
    say_read(labelled.name, [*labelled.notes, f"{len(labelled.y):,} {kind} rows: {tally(labelled.counts)}."])


def say_written(findings: Findings, written: Written, min_confidence: float | None) -> None:
    columns, n_labelled = listed(written.columns), written.n_labelled
    say(f"Labelled {n_labelled:,} rows, in the columns {columns}: {tally(written.labels)}.", *written.notes)
    if min_confidence is not None:
        say(f"Rows with a confidence below {min_confidence:g}, which are left blank: {written.n_unsure:,}.")
    if findings.n_given:
        say(f"Rows that had a label, which they keep: {findings.n_given:,}.")
    if findings.n_no_text:
        say(f"Rows with no text, which are written without a label: {findings.n_no_text:,}.")


def say_doubts(findings: Findings) -> None:
    if findings.n_deferred is not None:
        say(f"Rows that the teacher answered: {findings.n_deferred:,} of {findings.n_texts:,}.")
    if n_rows := findings.n_no_known_term:
        say(f"Rows with no term that the model knows, for which it can only guess: {n_rows:,}.")
    say_diagnostics(findings.diagnostics)


def say_diagnostics(diagnostics: Sequence[Diagnostic]) -> None:
    say(*(f"Warning: {diagnostic.message}" for diagnostic in diagnostics))


def say_shares(findings: Findings, texts: Texts, model_file: str | None) -> None:
    """Or, if the model is not calibrated, how to come by them."""
    if findings.shares is not None:
        say(
            "",
            *share_lines(findings.shares, f"{findings.n_texts:,} texts of {findings.file}"),
            *group_lines(findings),
        )
    elif findings.n_texts:
        say(
            "",
            "The predicted counts are not class shares: without checked rows, they can be far off.",
            *_way_to_shares(texts, model_file, findings.is_multilabel),
        )


def share_lines(shares: Mapping[Label, Share], where: str) -> list[str]:
    rows = [
        [label, f"{share.estimate:.1%}", f"{share.low:.1%} to {share.high:.1%}"]
        for label, share in shares.items()
    ]
    return [
        f"Class shares in {where}:",
        *table([["Class", "Share", "95% interval"], *rows], indent="  "),
        "The intervals hold only for texts like those from which the checked rows were drawn.",
    ]


def group_lines(findings: Findings) -> list[str]:
    if (groups := findings.groups) is None:
        return []
    largest = {
        group.name for group in sorted(groups.members, key=lambda group: -group.n_texts)[:_MOST_GROUPS]
    }
    rows = [
        [
            "(none)" if group.name is None else group.name,
            f"{group.n_texts:,}",
            *(f"{each.estimate:.0%} ({each.low:.0%} to {each.high:.0%})" for each in group.shares.values()),
        ]
        for group in groups.members
        if group.name in largest
    ]
    lines = ["", f"By {groups.period or groups.column}, with 95% intervals:"]
    lines += table([[groups.column, "Texts", *findings.predictions], *rows], indent="  ")
    return lines + [f"These are the largest of {len(groups.members):,} groups. --json has all."] * (
        len(rows) < len(groups.members)
    )


def _way_to_shares(texts: Texts, model_file: str | None, is_multilabel: bool) -> list[str]:
    file, check = texts.file, unused_name("check", ".xlsx")
    if file.kind != "text":
        check, lines = "CHECKED", ["To get the shares, put some 50 random rows with their labels in a file."]
    else:
        is_file = not file.is_pipe
        words = [as_path(file.name) if is_file else "FILE", "-n", "50", "-o", check]
        if len(file.columns) > 1:
            words += [word for name in file.text_columns for word in _option("--text", name)]
        if texts.given is not None and file.label_column is not None:
            words += [
                word
                for name in file.tick_columns or [file.label_column]
                for word in _option("--where-blank", name)
            ]
        for name in ("encoding", "separator", "quote"):
            if (value := getattr(file.reading, name)) is not None:
                words += _option(f"--{name}", value)
        if file.reading.header != "auto":
            words += ["--header", "yes" if file.reading.header else "no"]
        how = "draw 50 rows at random" if is_file else "save the texts as a FILE and draw 50 at random"
        lines = [f"To get the shares, {how}, and type in their labels:", f"  {command('sample', *words)}"]
    if is_multilabel:
        lines.append("Put ; between a row's labels, and type none where no label applies.")
    if model_file is None:
        return [*lines, f"Then run `fastsda adapt` again, with `--checked {check}`."]
    words = [as_path(model_file), check, "--model", unused_name("calibrated", ".fsda")]
    return [*lines, "Then give them to the model:", f"  {command('calibrate', *words)}"]


def _option(name: str, value: str) -> list[str]:
    return [f"{name}={value}"] if value.startswith("-") else [name, value]


def as_path(name: str) -> str:
    """So that it is not taken for an option."""
    return os.path.join(os.curdir, name) if name.startswith("-") else name


def unused_name(stem: str, suffix: str) -> str:
    """A command that we suggest must not replace a file."""
    names = (f"{stem}{f'_{number}' if number > 1 else ''}{suffix}" for number in count(1))
    return next(name for name in names if not os.path.lexists(name))


def write_report(
    path: str | None,
    findings: Findings,
    *,
    trained_on: Sequence[str] = (),
    model_file: str | None = None,
    scores: "Scores | LabelScores | None" = None,
) -> None:
    if path is not None:
        from fastsda._report import write_page

        write_page(path, findings, trained_on=trained_on, model_file=model_file, scores=scores)
        say(f"Wrote the report to {path}.")


def labelled_json(labelled: "Labelled") -> dict[str, object]:
    return {
        "file": labelled.name,
        "notes": labelled.notes,
        "rows": len(labelled.y),
        "labels": labelled.counts,
        "blank": labelled.n_blank,
    }


def written_json(findings: Findings, written: Written, min_confidence: float | None) -> dict[str, object]:
    report = {
        "rows": findings.n_rows,
        "no_text": findings.n_no_text,
        "predictions": written.labels,
        "columns": written.columns,
    }
    if min_confidence is not None:
        report["unsure"] = written.n_unsure
    if written.notes:
        report["notes"] = written.notes
    if findings.n_given:
        report["had_label"] = findings.n_given
    return report


def findings_json(findings: Findings) -> dict[str, object]:
    return {
        "no_known_term": findings.n_no_known_term,
        "deferred": findings.n_deferred or 0,
        "shares": None if findings.shares is None else shares_json(findings.shares),
        "groups": findings.groups
        and [
            {"group": group.name, "texts": group.n_texts, "shares": shares_json(group.shares)}
            for group in findings.groups.members
        ],
        "diagnostics": diagnostics_json(findings.diagnostics),
    }


def shares_json(shares: Mapping[Label, Share]) -> dict[Label, object]:
    return {label: share._asdict() for label, share in shares.items()}


def diagnostics_json(diagnostics: Sequence[Diagnostic]) -> list[object]:
    return [diagnostic._asdict() for diagnostic in diagnostics]
