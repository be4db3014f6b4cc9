"""Calibrating a saved model with checked rows."""

from dataclasses import dataclass

from fastsda._classifier import TransferClassifier
from fastsda._files import Label
from fastsda._model import Diagnostic
from fastsda._shares import Share
from fastsda._workflow.doubts import caught, distinct
from fastsda._workflow.scoring import wilson_interval
from fastsda._workflow.sources import Labelled


@dataclass(frozen=True)
class Calibration:
    """`shares` are those of the file that was sampled. It is not at hand, so they come from counting."""

    shares: dict[Label, Share]
    diagnostics: list[Diagnostic]


def calibrate(model: TransferClassifier, checked: Labelled) -> Calibration:
    """The model is changed in place."""
    with caught("checked_sample") as warnings:
        try:
            model.calibrate(checked.X, checked.y)
        except ValueError as error:
            raise ValueError(f"{checked.name}: {error}") from error
    n_rows, counts = len(checked.y), dict.fromkeys(model.classes_.tolist(), 0) | checked.counts
    shares = {label: Share(n / n_rows, *wilson_interval(n, n_rows)) for label, n in counts.items()}
    return Calibration(shares, distinct([*model.diagnostics_, *warnings]))
