"""What a model made of a file, in words and as JSON."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from fastsda._cli.files import DocumentFile
from fastsda._cli.output import Written
from fastsda._cli.printing import as_path, command, say, table, tally, unused_name
from fastsda._cli.top import Top
from fastsda._files import Label, listed
from fastsda._model import Diagnostic, Share
from fastsda._report import Answer, Findings, GroupFindings, shortened, write_page

_MAX_GROUPS = 60


def say_written(written: Written) -> None:
    where = listed(written.columns)
    if written.labels:
        say(f"Labelled {written.n_labelled:,} rows, in the columns {where}: {tally(written.labels)}.")
    else:
        say(f"Scored {written.n_labelled:,} rows, in the column {where}.")
    say(*written.notes)
    if (limit := written.min_confidence) is not None:
        say(f"Rows with a confidence below {limit:g}, which are left blank: {written.n_unsure:,}.")
    if written.n_given:
        say(f"Rows that had a label, which they keep: {written.n_given:,}.")
    if written.n_no_text:
        say(f"Rows with no text, which are written without a label: {written.n_no_text:,}.")


def say_top(top: Top) -> None:
    """With every digit of the threshold, so that a filter elsewhere can use it."""
    if top.threshold is None:
        say("No row has a text, so none is kept.")
        return
    measure = "score" if top.of is None else f"probability of {top.of!r}"
    say(f"Keeping {top.n_kept:,} of {top.n_rows:,} rows. Threshold for the {measure}: {top.threshold!r}")


def say_cautions(findings: Findings) -> None:
    if findings.n_deferred is not None:
        say(f"Rows that the teacher answered: {findings.n_deferred:,} of {findings.n_texts:,}.")
    if n_rows := findings.n_no_known_term:
        say(f"Rows with no term that the model knows, for which it can only guess: {n_rows:,}.")
    say_diagnostics(findings.diagnostics)


def say_diagnostics(diagnostics: Sequence[Diagnostic]) -> None:
    say(*(f"Warning: {diagnostic.message}" for diagnostic in diagnostics))


def say_shares(findings: Findings, documents: DocumentFile, model_file: str | None) -> None:
    """Or, if the model is not calibrated, what it assumes and how to come by them."""
    if findings.shares is not None:
        say(
            "",
            *share_lines(findings.shares, f"{findings.n_texts:,} texts of {findings.file}"),
            *group_lines(findings),
        )
    elif findings.n_texts and findings.prior:
        cure = "Checked rows" if findings.is_multilabel else "`fastsda adapt --prior` or checked rows"
        say(
            "",
            f"The predictions assume these shares: {tally(findings.prior, '.1%')}.",
            f"{cure} can correct that assumption.",
            "The predicted counts are not class shares: without checked rows, they can be far off.",
            *_way_to_shares(documents, model_file, findings.is_multilabel),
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
    """The groups with the highest share of the followed class first, the periods in order, and the answer."""
    if (breakdowns := findings.groups) is None:
        return []
    answer = Answer(findings)
    lines = []
    if (groups := breakdowns.groups) is not None:
        top, bottom = answer.ends(_MAX_GROUPS // 2)
        lines += ["", f"By {groups.column}, with 95% intervals, and the most {answer.label!r} first:"]
        lines += _group_table(findings, groups.column, [*top, *([None] if bottom else []), *bottom])
        if (n_shown := len(top) + len(bottom)) < len(groups.members):
            lines.append(
                f"These are {n_shown} of {len(groups.members):,} groups, from both ends. --json has all."
            )
        if n_small := len(groups.named) - answer.n_ranked:
            lines.append(f"Groups with too few texts to rank, which come last if at all: {n_small:,}.")
    if (periods := breakdowns.periods) is not None:
        lines += ["", f"By {breakdowns.period}, with 95% intervals:"]
        lines += _group_table(findings, periods.column, periods.members[-_MAX_GROUPS:])
        if len(periods.members) > _MAX_GROUPS:
            lines.append(f"These are the latest of {len(periods.members):,} periods.")
    if groups is not None and periods is not None:
        if len((cells := breakdowns.cells).members) <= _MAX_GROUPS:
            lines += ["", "By both:", *_group_table(findings, cells.column, cells.members)]
        else:
            lines.append(f"--json and --report have each group's share in each {breakdowns.period}.")
    return [*lines, "", *_answer_lines(answer)]


def _group_table(findings: Findings, column: str, groups: Sequence[GroupFindings | None]) -> list[str]:
    """None stands for the groups that are left out."""
    rows = [[column, "Texts", *findings.predictions]]
    for group in groups:
        if group is None:
            rows.append(["...", *[""] * (len(rows[0]) - 1)])
            continue
        shares = (
            f"{each.estimate:.0%} ({each.low:.0%} to {each.high:.0%})" for each in group.shares.values()
        )
        rows.append(
            ["(none)" if group.name is None else shortened(group.name), f"{group.n_texts:,}", *shares]
        )
    return table(rows, indent="  ")


def _answer_lines(answer: Answer) -> list[str]:
    assert answer.findings.shares is not None
    share = answer.findings.shares[answer.label].estimate
    return [f"About {share:.0%} of the texts are {answer.label!r}.", *map(str, answer.sentences)]


def _way_to_shares(documents: DocumentFile, model_file: str | None, is_multilabel: bool) -> list[str]:
    if documents.file.kind != "text":
        check = "CHECKED"
        lines = ["To get the shares, put some 50 random rows with their labels in a file."]
    else:
        check = unused_name("check", ".xlsx")
        how = "draw 50 rows at random"
        if documents.file.is_pipe:
            how = "save the texts as a FILE and draw 50 at random"
        lines = [f"To get the shares, {how}, and type in their labels:", f"  {_sampling(documents, check)}"]
    if is_multilabel:
        lines.append("Put ; between a row's labels, and type none where no label applies.")
    if model_file is None:
        return [*lines, f"Then run `fastsda adapt` again, with `--checked {check}`."]
    words = [as_path(model_file), check, "--model", unused_name("calibrated", ".fsda")]
    return [*lines, "Then give them to the model:", f"  {command('calibrate', *words)}"]


def _sampling(documents: DocumentFile, output: str) -> str:
    """The command that draws from these very documents."""
    file = documents.file
    words = ["FILE" if file.is_pipe else as_path(file.name), "-n", "50", "-o", output]
    if len(file.columns) > 1:
        for name in file.text_columns:
            words += _option("--text", name)
    if documents.given and file.label_column is not None:
        for name in file.label_columns or [file.label_column]:
            words += _option("--where-blank", name)
    for name in ("encoding", "separator", "quote"):
        if (value := getattr(file.reading, name)) is not None:
            words += _option(f"--{name}", value)
    if file.reading.header != "auto":
        words += ["--header", "yes" if file.reading.header else "no"]
    return command("sample", *words)


def _option(name: str, value: str) -> list[str]:
    return [f"{name}={value}"] if value.startswith("-") else [name, value]


def write_report(path: str | None, findings: Findings, **context: Any) -> None:
    """`context` is as for `write_page`."""
    if path is not None:
        write_page(path, findings, **context)
        say(f"Wrote the report to {path}.")


def written_json(written: Written) -> dict[str, object]:
    report = {
        "rows": written.n_rows,
        "no_text": written.n_no_text,
        "predictions": written.labels,
        "columns": written.columns,
    }
    if written.min_confidence is not None:
        report["unsure"] = written.n_unsure
    if written.notes:
        report["notes"] = written.notes
    if written.n_given:
        report["had_label"] = written.n_given
    return report


def top_json(top: Top | None) -> dict[str, object]:
    return {} if top is None else {"top": {"of": top.of, "threshold": top.threshold, "ranked": top.n_rows}}


def findings_json(findings: Findings) -> dict[str, object]:
    return {
        "no_known_term": findings.n_no_known_term,
        "deferred": findings.n_deferred or 0,
        "target_prior": findings.prior,
        "shares": None if findings.shares is None else shares_json(findings.shares),
        "groups": None if findings.groups is None else _groups_json(findings.groups.cells.members),
        "answer": None if findings.groups is None else _answer_json(Answer(findings)),
        "diagnostics": diagnostics_json(findings.diagnostics),
    }


def _groups_json(groups: Sequence[GroupFindings]) -> list[object]:
    return [
        {"group": _key_json(group), "texts": group.n_texts, "shares": shares_json(group.shares)}
        for group in groups
    ]


def _answer_json(answer: Answer) -> dict[str, object]:
    series = [each for each in (answer.trend, *answer.trends) if each is not None and each.has_changed]
    return {
        "class": answer.label,
        "text": " ".join(_answer_lines(answer)),
        "above": [_key_json(group) for group in answer.ranked if answer.verdict(group) > 0],
        "below": [_key_json(group) for group in reversed(answer.ranked) if answer.verdict(group) < 0],
        "changes": [
            {
                "group": each.name,
                "period": each.periods[after.start].key[-1],
                "from": before.share,
                "to": after.share,
            }
            for each in series
            for before, after in pairwise(each.stretches)
        ],
    }


def _key_json(group: GroupFindings) -> object:
    return group.key[0] if len(group.key) == 1 else list(group.key)


def shares_json(shares: Mapping[Label, Share]) -> dict[Label, object]:
    return {label: share._asdict() for label, share in shares.items()}


def diagnostics_json(diagnostics: Sequence[Diagnostic]) -> list[object]:
    return [diagnostic._asdict() for diagnostic in diagnostics]
