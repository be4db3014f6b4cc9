"""How far TransferClassifier travels, beside a tf-idf SVM and an earlier release.

Set FASTSDA_BESIDE to the Python of an environment that holds that release. Accuracies are balanced / plain.
"""

import os
import pickle
import subprocess
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any
from unittest.mock import patch

import far
import numpy as np
import trials
import tuning_sets
from harness import main

BESIDE = os.environ.get("FASTSDA_BESIDE")
FAR, TUNING = list(far.SETS), [*tuning_sets.SETS, "thinned products"]


def earlier(trial: str, name: str) -> list[Any]:
    program = f"import pickle, sys, trials; pickle.dump(trials.run({trial!r}, {name!r}), sys.stdout.buffer)"
    return pickle.loads(subprocess.check_output([BESIDE, "-c", program], cwd=Path(__file__).parent))


RELEASES: dict[str, Callable[[str, str], list[Any]]] = {"now": trials.run}
RELEASES |= {"earlier": earlier} if BESIDE else {}


def _row(name: str, cells: Iterable[Any]) -> None:
    words = (cell if isinstance(cell, str) else " / ".join(f"{x:.1f}" for x in cell) for cell in cells)
    print(f"| {name} |", " | ".join(words), "|", flush=True)


def _table(columns: dict[str, Callable[[str], list[Any]]], averaged: list[str], others: list[str]) -> None:
    _row("", columns)
    rows = []
    for name in averaged + others:
        rows.append([np.mean(column(name), axis=0) for column in columns.values()])
        _row(name, rows[-1])
        if len(rows) == len(averaged):
            _row("mean", np.mean(rows, axis=0))


def _by_release(trial: str) -> dict[str, Callable[[str], list[Any]]]:
    return {label: lambda name, run=run: run(trial, name) for label, run in RELEASES.items()}


def accuracy() -> None:
    """Without any label of the target."""
    columns = _by_release("unchecked") | {"tf-idf SVM": lambda name: trials.run("peer", name)}
    _table(columns, FAR, ["mtl16", "thinned mtl16", "banking77"])


def tuning() -> None:
    """The same, on the sets that the constants were chosen on."""
    _table(_by_release("unchecked") | {"tf-idf SVM": lambda name: trials.run("peer", name)}, TUNING, [])


def checked() -> None:
    """With 50 checked rows: both accuracies, the error of the shares, and the coverage of their intervals."""
    _table(_by_release("checked"), FAR, ["thinned mtl16"])


def one_class() -> None:
    """What adapting to a target of one class gains in balanced accuracy: the mean, and the worst."""
    _row("", RELEASES)
    for name in ("mtl16", "genres"):
        gains = [np.concatenate(run("one_class", name)) for run in RELEASES.values()]
        _row(name, [(each.mean(), each.min()) for each in gains])


def warnings() -> None:
    """How many transfers `weak_transfer` marks, by how far they got from chance to perfect."""
    for label, names in ("reported", [*FAR, "mtl16", "thinned mtl16", "banking77"]), ("tuning", TUNING):
        way, is_marked = np.array([found for name in names for found in trials.run("warned", name)]).T
        for words, among in ("a quarter or less", way <= 0.25), ("half or more", way >= 0.5):
            print(f"{label}, {words}: {is_marked[among].sum():.0f} of {among.sum()}")


def ablation() -> None:
    """Balanced accuracy without each step, and the mean gain of adapting to mtl16's targets of one class."""

    def without(name: str, value: Any) -> AbstractContextManager[Any]:
        return patch(f"fastsda._classifier.{name}", value)

    steps = {
        "nothing": nullcontext(),
        "the mSDA": without("fit.task._VIEW_LENGTHS", {64: 0}),
        "lowering the source's own terms": without("fit.task._DISUSE", 0),
        "lowering pairs": without("fit.task._PAIR_WEIGHT", 1),
        "padding": without("fit.task._PADDING", 1e-6),
        "moving the lean": without("fit.adaptation._kept_lean", lambda *_: 1),
        "keeping any lean": without("fit.adaptation._kept_lean", lambda *_: 0),
        "self-training": without("fit.adaptation._TRUSTED_SPREADS", (1e6, 2e6)),
        "distrusting a narrow target": without("fit.adaptation._TRUSTED_SPREADS", (-2, -1)),
        "taking out a row's own label": patch("fastsda._linear.LinearClassifier.own_parts", lambda *_: 0),
    }
    groups = {"tuning": TUNING, "far": FAR, "mtl16": ["mtl16"], "banking77": ["banking77"]}
    _row("without", [*groups, "one class"])
    for step, changed in steps.items():
        with changed:
            means = [
                np.mean([np.mean(trials.run("unchecked", name), axis=0)[0] for name in names])
                for names in groups.values()
            ]
            _row(step, [[value] for value in (*means, np.mean(trials.run("one_class", "mtl16")))])


if __name__ == "__main__":
    main(__doc__, accuracy, tuning, checked, one_class, warnings, ablation)
