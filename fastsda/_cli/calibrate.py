"""Correct a saved model with a few checked rows, so that it can estimate the class shares."""

import argparse
import os
from collections import Counter
from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING

from fastsda._cli import options
from fastsda._cli.printing import as_path, command, print_json, say, show, table, unused_name

if TYPE_CHECKING:
    from fastsda._cli.files import Input
    from fastsda._cli.labelled import LabelledRows
    from fastsda._files import Label
    from fastsda._model import Model, Share
    from fastsda._report import Scores

EXAMPLES = """\
examples:
  fastsda calibrate kitchen.fsda check.xlsx --model calibrated.fsda
  fastsda calibrate kitchen.fsda january.xlsx february.xlsx --model calibrated.fsda
  fastsda calibrate kitchen.fsda checked.csv --label verdict --model calibrated.fsda --json
"""

_PASSED_ON = (
    "text",
    "label",
    "label_separator",
    "stars",
    "encoding",
    "separator",
    "quote",
    "header",
    "defer",
    "decision",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a model file from `fastsda adapt --model`")
    parser.add_argument(
        "file",
        nargs="+",
        help="rows from `fastsda sample` with their labels, in one file or several, or - for standard input",
    )
    parser.add_argument(
        "--model", dest="calibrated", required=True, metavar="FILE", help="where the calibrated model goes"
    )
    parser.add_argument(
        "--replace", action="store_true", help="drop any checked rows that the model has and the files lack"
    )
    options.add_defer(parser)
    options.add_decision(parser)
    options.add_reading(parser, labelled=True, scored=False)
    options.add_common(parser)


def run(arguments: argparse.Namespace) -> None:
    from fastsda._classifier import TransferClassifier, calibrate_quietly, calibrated_model, current_model
    from fastsda._cli import files, summary
    from fastsda._cli.prediction import open_estimator
    from fastsda._persistence import save

    if arguments.file.count("-") > 1:
        raise ValueError("Standard input can be read only once. Save all but one of those files.")
    given = list(map(files.input_of, arguments.file))
    classifier = open_estimator(arguments)
    if not isinstance(classifier, TransferClassifier):
        raise ValueError(
            f"calibrate is for classes, and {arguments.model} predicts numbers. To learn from rows that you "
            "have scored, give their file to `fastsda adapt --score` as one more source."
        )
    original = current_model(classifier)
    inputs = [arguments.model, *given, *files.pretrained_inputs(original.teacher)]
    files.check_outputs(inputs, model=arguments.calibrated)
    checked = _read(arguments, given, original)
    if not arguments.replace and (earlier := calibrated_model(classifier)) is not None:
        _refuse_to_drop_rows(arguments, earlier, checked)
    try:
        calibrate_quietly(classifier, checked.X, checked.y, arguments.file)
    except ValueError as error:
        raise ValueError(f"{checked.name}: {error}") from error
    save(classifier, arguments.calibrated)
    say(f"Saved the calibrated model as {arguments.calibrated}.")

    model = current_model(classifier)
    shares = _counted_shares(model, checked)
    decisions = _score_each_decision(model)
    summary.say_diagnostics(model.info.diagnostics)
    if arguments.json:
        results = {
            "shares": summary.shares_json(shares),
            "decisions": _decisions_json(decisions),
            "diagnostics": summary.diagnostics_json(model.info.diagnostics),
        }
        print_json(checked.to_json() | results)
    else:
        where = f"the file that was sampled, from a count of {len(checked.y):,} rows"
        show("", *summary.share_lines(shares, where), "", *_decision_lines(list(shares), decisions), "")
    words = [as_path(arguments.calibrated), "FILE", "-o", unused_name("labelled", ".csv")]
    say(
        "To label that FILE anew, and to narrow the intervals with all its rows:",
        f"  {command('predict', *words)}",
    )


def _read(arguments: argparse.Namespace, given: "list[Input]", model: "Model") -> "LabelledRows":
    from fastsda._cli import files
    from fastsda._cli.labelled import read_checked

    reading = replace(files.reading_of(arguments), checked=True)
    classes, rounds = model.classes.tolist(), []
    for each in given:
        documents = files.open_documents(model, each, reading)
        rounds.append(read_checked(documents.file, classes, documents.n_features))
        rounds[-1].say("checked")
        classes += [label for label in rounds[-1].counts if label not in classes]
    return reduce(_joined, rounds)


def _joined(earlier: "LabelledRows", later: "LabelledRows") -> "LabelledRows":
    """A larger sample begins with the smaller one of the same seed. Its rows count once, as last labelled."""
    import numpy as np

    from fastsda._input.documents import join_documents, take_documents

    is_kept = np.ones(len(earlier.y), bool)
    if isinstance(earlier.X, list) and isinstance(later.X, list):
        unmatched = Counter(map(repr, later.X))
        for row, document in enumerate(map(repr, earlier.X)):
            is_kept[row] = unmatched[document] < 1
            unmatched[document] -= 1
    # In two separate samples, some texts such as "good" recur by chance.
    if 2 * (n_repeated := int(np.sum(~is_kept))) > min(len(earlier.y), len(later.y)):
        say(f"Rows that {later.name} repeats, which count once: {n_repeated:,}.")
    else:
        is_kept[:] = True
    pieces = [take_documents(earlier.X, np.flatnonzero(is_kept))] if is_kept.any() else []
    return replace(
        later,
        name=f"{earlier.name}, {later.name}",
        X=join_documents([*pieces, later.X]),
        y=np.concatenate([earlier.y[is_kept], later.y], dtype=object),
        n_blank=earlier.n_blank + later.n_blank,
        notes=[*earlier.notes, *later.notes],
    )


def _refuse_to_drop_rows(arguments: argparse.Namespace, earlier: "Model", checked: "LabelledRows") -> None:
    """A model keeps none of its checked texts, so it can learn from them again only from their files."""
    from fastsda._input.documents import read_documents
    from fastsda._input.texts import read_texts

    assert earlier.calibration is not None
    read = read_texts if earlier.info.input_kind == "texts" else read_documents
    if not (n_missing := earlier.n_checked_missing_from(read(checked.X))):
        return
    given = set(map(os.path.abspath, arguments.file))
    others = [name for name in earlier.calibration.files if os.path.abspath(name) not in given] or [
        "EARLIER_FILE"
    ]
    words = [name if name == "-" else as_path(name) for name in (arguments.model, *others, *arguments.file)]
    words += ["--model", as_path(arguments.calibrated)]
    for name in _PASSED_ON:
        value = getattr(arguments, name)
        for each in value if isinstance(value, list) else [] if value in (None, "auto") else [value]:
            words.append(f"--{name.replace('_', '-')}={each}")
    raise ValueError(
        f"{arguments.model} has {earlier.calibration.n_rows:,} checked rows, and this would drop "
        f"{n_missing:,} of them. Add --replace to do so or, to keep them, give every round's file:\n"
        f"  {command('calibrate', *words)}"
    )


def _counted_shares(model: "Model", checked: "LabelledRows") -> "dict[Label, Share]":
    """Those of the file that was sampled. It is not at hand, so they come from counting."""
    from fastsda._cli.scoring import wilson_interval
    from fastsda._model import Share

    n_rows = len(checked.y)
    counts = dict.fromkeys(model.classes.tolist(), 0) | checked.counts
    return {label: Share(n / n_rows, *wilson_interval(n, n_rows)) for label, n in counts.items()}


def _score_each_decision(model: "Model") -> "dict[str, Scores]":
    """On the checked rows, each of which is judged by a model that had not learned from it."""
    from fastsda._cli.scoring import score_decisions
    from fastsda._model import DECISIONS

    assert model.calibration is not None
    labels = model.calibration.labels
    return {
        decision: score_decisions(model, labels, model.using(decision=decision).held_out_decisions())
        for decision in DECISIONS
    }


def _decisions_json(decisions: "dict[str, Scores]") -> dict[str, object]:
    return {
        decision: {
            label: {"recall": own.recall, "precision": own.precision}
            for label, own in scores.by_class.items()
        }
        for decision, scores in decisions.items()
    }


def _decision_lines(classes: "list[Label]", decisions: "dict[str, Scores]") -> list[str]:
    rows = [
        [label, decision, *("-" if x is None else f"{x:.0%}" for x in (own.recall, own.precision))]
        for label in classes
        for decision, scores in decisions.items()
        if (own := scores.by_class.get(label)) and own.n_rows
    ]
    heading = (
        "On the checked rows, how much of each class a --decision finds, and how often it is then right:"
    )
    return [
        heading,
        *table([["Class", "Decision", "Recall", "Precision"], *rows], indent="  "),
        "Balanced finds more of the rarest class, and less of the commonest. For more of any one class,",
        "rank by it, as in `fastsda predict --top 30% --of CLASS`.",
    ]
