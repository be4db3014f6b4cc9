"""Calibrating a saved model with checked rows."""

from dataclasses import dataclass
from typing import cast

import numpy as np
from sklearn.metrics import confusion_matrix

from fastsda._classifier import TransferClassifier
from fastsda._files import Label
from fastsda._model import DECISIONS, Diagnostic, Sample, judge, predicted_classes
from fastsda._shares import Share
from fastsda._workflow.doubts import caught, distinct
from fastsda._workflow.scoring import LabelScores, Scores, wilson_interval
from fastsda._workflow.sources import Labelled


@dataclass(frozen=True)
class Calibration:
    """`shares` are those of the file that was sampled. It is not at hand, so they come from counting."""

    shares: dict[Label, Share]
    diagnostics: list[Diagnostic]

    #: How each decision does on the checked rows, each judged by a model that had not learned from it.
    decisions: dict[str, Scores | LabelScores]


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


def _decisions(model: TransferClassifier) -> dict[str, Scores | LabelScores]:
    fitted, found = judge(model, [])[0], dict[str, Scores | LabelScores]()
    samples, classes = [cast(Sample, each.sample) for each in fitted.checks], fitted.classes.tolist()
    for decision in DECISIONS:
        margins = fitted.deciding(decision).checked_margins
        if fitted.is_multilabel:
            logits, truth = np.transpose(
                [(sample.logits[:, 1], sample.labels) for sample in samples], (1, 2, 0)
            )
            found[decision] = LabelScores.of(
                classes, truth > 0, margins(logits) > 0, np.ones(len(truth), int)
            )
        else:
            given = predicted_classes(margins(samples[0].logits))
            found[decision] = Scores(
                classes, confusion_matrix(samples[0].labels, given, labels=range(len(classes)))
            )
    return found
