"""Calibrating a saved model with checked rows."""

from dataclasses import dataclass
from typing import cast

from sklearn.metrics import confusion_matrix

from fastsda._classifier import TransferClassifier
from fastsda._files import Label
from fastsda._model import DECISIONS, Checked, Diagnostic, Sample, judge, predicted_classes
from fastsda._shares import Share
from fastsda._workflow.doubts import caught, distinct
from fastsda._workflow.scoring import Scores, wilson_interval
from fastsda._workflow.sources import Labelled


@dataclass(frozen=True)
class Calibration:
    """`shares` are those of the file that was sampled. It is not at hand, so they come from counting."""

    shares: dict[Label, Share]
    diagnostics: list[Diagnostic]

    #: How each decision does on the checked rows, each judged by a model that had not learned from it.
    decisions: dict[str, Scores]


def calibrate(model: TransferClassifier, checked: Labelled) -> Calibration:
    """The model is changed in place."""
    with caught("checked_sample") as warnings:
        try:
            model.calibrate(checked.X, checked.y)
        except ValueError as error:
            raise ValueError(f"{checked.name}: {error}") from error
    n_rows, counts = len(checked.y), dict.fromkeys(model.classes_.tolist(), 0) | checked.counts
    shares = {label: Share(n / n_rows, *wilson_interval(n, n_rows)) for label, n in counts.items()}
    return Calibration(shares, distinct([*model.diagnostics_, *warnings]), _decisions(model))


def _decisions(model: TransferClassifier) -> dict[str, Scores]:
    fitted, found = judge(model, [])[0], {}
    sample, classes = cast(Sample, cast(Checked, fitted.checked).sample), fitted.classes.tolist()
    for decision in DECISIONS:
        given = predicted_classes(fitted.deciding(decision).checked_margins(sample.logits))
        found[decision] = Scores(classes, confusion_matrix(sample.labels, given, labels=range(len(classes))))
    return found
