"""How far TransferClassifier travels, beside the unadapted model, a tf-idf SVM and an earlier release.

Set FASTSDA_BESIDE to the Python of an environment that holds that release. Accuracies are in percent.
"""

import os
import pickle
import subprocess
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import far
import numpy as np
import trials
import tuning_sets
from harness import main

BESIDE = os.environ.get("FASTSDA_BESIDE")
FAR, TUNING = list(far.SETS), list(tuning_sets.SETS)
OWN_SOURCE = [name for name in FAR if name != "stance"]  # nothing transfers in stance

Run = Callable[[str], list[Any]]


def earlier(trial: str, name: str) -> list[Any]:
    program = f"import pickle, sys, trials; pickle.dump(trials.run({trial!r}, {name!r}), sys.stdout.buffer)"
    return pickle.loads(subprocess.check_output([BESIDE, "-c", program], cwd=Path(__file__).parent))


def _by_release(trial: str) -> dict[str, Run]:
    runs: dict[str, Run] = {"now": partial(trials.run, trial)}
    return runs | {"earlier": partial(earlier, trial)} if BESIDE else runs


def _row(name: str, cells: Iterable[Any]) -> None:
    words = (cell if isinstance(cell, str) else f"{cell:.1f}" for cell in cells)
    print(f"| {name} |", " | ".join(words), "|", flush=True)


def _table(runs: dict[str, Run], measures: list[str], averaged: list[str], others: list[str]) -> None:
    _row("", [f"{model}, {measure}" for model in runs for measure in measures])
    rows = []
    for name in averaged + others:
        rows.append(np.concatenate([np.mean(run(name), axis=0) for run in runs.values()]))
        _row(name, rows[-1])
        if len(rows) == len(averaged):
            _row("mean", np.mean(rows, axis=0))


def _cases(run: Run, names: list[str]) -> np.ndarray:
    """By task, by kind of target, and then plain and balanced accuracy."""
    return np.concatenate([run(name) for name in names])


def _skew_table(runs: dict[str, Run], names: list[str]) -> None:
    unadapted = _cases(partial(trials.run, "unadapted_on_skews"), names)
    _row(", ".join(names), [*trials.KINDS, "mean", "% that lose 5 points", "balanced, as it comes"])
    for model, cases in (
        {"unadapted": unadapted} | {k: _cases(run, names) for k, run in runs.items()}
    ).items():
        plain = cases[..., 0]
        losers = 100 * np.mean(unadapted[..., 0] - plain > 5)
        _row(model, [*plain.mean(axis=0), plain.mean(), losers, cases[:, 0, 1].mean()])


def _skew_runs() -> dict[str, Run]:
    peers = {"tf-idf SVM": "peer_on_skews", "majority": "majority_on_skews"}
    return _by_release("adapted_to_skews") | {k: partial(trials.run, trial) for k, trial in peers.items()}


def skews() -> None:
    """Plain accuracy on the texts that were adapted to, for five kinds of target, without their labels."""
    for names in ["public"], OWN_SOURCE, ["which language"]:
        _skew_table(_skew_runs(), names)


def tuning() -> None:
    """The same, on the sets that the constants are chosen on."""
    _skew_table(_skew_runs(), TUNING)


def true_prior() -> None:
    """The same, given the target's true shares as target_prior."""
    for name in OWN_SOURCE:
        _skew_table(_by_release("true_prior_on_skews"), [name])


def unseen() -> None:
    """On test texts that no fit sees, with targets as they come."""
    peers = {"unadapted": partial(trials.run, "unadapted"), "tf-idf SVM": partial(trials.run, "peer")}
    _table(
        _by_release("adapted") | peers, ["plain", "balanced"], FAR, ["mtl16", "thinned mtl16", "banking77"]
    )


def checked() -> None:
    """With 50 checked rows: both accuracies, the error of the shares, and the coverage of their intervals."""
    _table(_by_release("checked"), ["plain", "balanced", "error", "coverage"], FAR, ["thinned mtl16"])


def warnings() -> None:
    """How many transfers `weak_transfer` marks, by how far they got from chance to perfect."""
    groups = {
        "reported": [*FAR, "mtl16", "thinned mtl16", "banking77"],
        "tuning": [*TUNING, "thinned products"],
    }
    for release, run in _by_release("warned").items():
        for label, names in groups.items():
            skill, is_marked = _cases(run, names).T
            for words, among in ("a quarter or less", skill <= 0.25), ("half or more", skill >= 0.5):
                print(f"{release}, {label}, {words}: {is_marked[among].sum():.0f} of {among.sum()}")


def ablation() -> None:
    """Plain accuracy without each step: on the five kinds of target, and on two sets' unseen texts."""

    def without(name: str, value: Any) -> AbstractContextManager[Any]:
        return patch(f"fastsda._classifier.fit.{name}", value)

    steps = {
        "nothing": nullcontext(),
        "the mSDA": without("task.PROJECTION_LENGTHS", {64: 0}),
        "lowering the source's own terms": without("task.DISUSE_EXPONENT", 0),
        "lowering pairs": without("task.PAIR_WEIGHT", 1),
        "padding": without("task.PADDING", 1e-6),
        "estimating the shares": patch("fastsda._shares.label_shift.PRIOR_WEIGHT", 1e6),
        "the anchor terms": without("adaptation.find_anchors", lambda *_: None),
        "doubting a skewed source": patch("fastsda._shares.label_shift.RARE_ANCHOR_LOSS", 0),
        "shrinkage": patch("fastsda._shares.label_shift.DOMAIN_NOISE", 1e-6),
        "self-training": patch("trials.fit", partial(trials.fit, self_training=False)),
        "rebalancing the pseudo-labels": without("self_training.REBALANCING", 0),
        "NBSVM's scales": without("self_training.naive_bayes_scales", lambda X, _: np.ones(X.shape[1], "f")),
        "taking out a row's own label": patch(
            "fastsda._linear.LinearClassifier.self_influence", lambda *_: 0
        ),
    }
    groups = {"tuning": TUNING, "far": OWN_SOURCE}
    unseen_sets = ["mtl16", "banking77"]
    _row(
        "without", [*(f"{name}, {kind}" for name in groups for kind in ("as it comes", "mean")), *unseen_sets]
    )
    for step, changed in steps.items():
        with changed:
            cells = []
            for names in groups.values():
                plain = _cases(partial(trials.run, "adapted_to_skews"), names)[..., 0]
                cells += [plain[:, 0].mean(), plain.mean()]
            _row(step, [*cells, *(np.mean(trials.run("adapted", name), axis=0)[0] for name in unseen_sets)])


if __name__ == "__main__":
    main(__doc__, skews, tuning, true_prior, unseen, checked, warnings, ablation)
