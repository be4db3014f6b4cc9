"""The SDA of Glorot et al. 2011, trained until validation stops improving."""

from typing import Any, cast

import numpy as np

from fastsda._experiments import data, protocol
from fastsda._experiments.protocol import Outcome, mean_transfer_error
from fastsda._experiments.report import Report, percent
from fastsda._experiments.scale import Scale
from fastsda._experiments.search import Setting, validation_error
from fastsda._experiments.study import Study
from fastsda._persistence import load, save
from fastsda._sda import SDA

_NOISE = 0.8  # the paper's usual winner
_PAPERS_ERROR = 0.167


def measure(study: Study) -> dict[str, Any]:
    scale = study.scale
    settings = [Setting("paper", _NOISE, *each, scale.units) for each in scale.long_settings]
    runs = [_Run(study, setting) for setting in settings]
    curves = [run.curve() for run in runs]
    chosen = int(np.argmin([_best(curve)["validation_error"] for curve in curves]))

    def outcome(split: int) -> Outcome:
        return protocol.fitted_outcome(study, data.glorot_benchmark(scale, split), load(runs[chosen].best), 0)

    splits = [
        study.step(f"{settings[chosen]}, at its best, split {k + 1}", outcome, k)
        for k in range(scale.n_splits)
    ]
    for run in runs:
        run.latest.unlink(missing_ok=True)
        run.best.unlink(missing_ok=True)
    return {"curves": curves, "chosen": chosen, "errors": list(map(mean_transfer_error, splits))}


class _Run:
    """One setting's training. Its latest weights and its best are kept in the study's folder."""

    def __init__(self, study: Study, setting: Setting) -> None:
        self._study = study
        self._setting = setting
        self._domains = data.glorot_benchmark(study.scale)
        self._validation = data.validation_set(study.scale)
        self.latest, self.best = (
            study.folder / f"{k}-{setting.penalty}-{setting.rate}.fsda" for k in ("latest", "best")
        )

    def curve(self) -> list[Outcome]:
        scale = self._study.scale
        curve = list[Outcome]()
        for epochs in range(scale.long_stride, scale.most_long_epochs + 1, scale.long_stride):
            curve.append(self._study.step(f"{self._setting}, {epochs} epochs", self._go_on, epochs, curve))
            if epochs - _best(curve)["epochs"] >= scale.long_patience:
                break
        return curve

    def _go_on(self, epochs: int, curve: list[Outcome]) -> Outcome:
        study = self._study
        fresh = self._setting.model(study, epochs).set_params(batch_size=study.scale.long_batch_size)
        model = cast(SDA, load(self.latest, device=fresh.device)) if curve else fresh
        rows = data.unlabelled(self._domains)
        for _ in range(epochs - getattr(model, "n_iter_", 0)):
            model.partial_fit(rows)
        error = validation_error(model, self._validation, study.n_threads)
        if not curve or error < _best(curve)["validation_error"]:
            save(model, self.best)
        save(model, self.latest)
        return {
            "epochs": epochs,
            "validation_error": error,
            "active": np.mean([np.mean(model.transform(X) > 0) for X, _ in self._validation.values()]),
            "transfer_error": mean_transfer_error(protocol.fitted_outcome(study, self._domains, model, 0)),
        }


def _best(curve: list[Outcome]) -> Outcome:
    return min(curve, key=lambda point: point["validation_error"])


def describe(results: dict[str, Any], scale: Scale, report: Report) -> None:
    curves = dict(zip(scale.long_settings, results["curves"], strict=True))
    errors = results["errors"]
    report.text(
        f"Each SDA has the paper's recipe, {scale.units:,} units, noise {_NOISE} and "
        f"batches of {scale.long_batch_size}. It is trained on the spare reviews until its in-domain "
        f"validation error has not fallen for {scale.long_patience} epochs, or for {scale.most_long_epochs}. "
        "That error alone chooses the setting and the epochs."
    )
    report.table(
        ["L1 penalty", "Rate", "Best after", "Stopped after", "Active units", "Validation error"],
        (
            [
                *map(str, setting),
                *(f"{point['epochs']} epochs" for point in (_best(curve), curve[-1])),
                *(percent(_best(curve)[measure]) for measure in ("active", "validation_error")),
            ]
            for setting, curve in curves.items()
        ),
    )
    report.text(
        f"The one with the lowest validation error has a mean transfer "
        f"error of {percent(np.mean(errors))} over {len(errors)} splits, from {percent(min(errors))} to "
        f"{percent(max(errors))}. The paper has {percent(_PAPERS_ERROR)}."
    )
    titles = {"validation_error": "In-domain validation", "transfer_error": "Transfer, on the first split"}
    with report.figure("convergence", "Error against epochs", panels=2, width=10) as axes:
        for ax, (measure, title) in zip(axes, titles.items(), strict=True):
            for setting, curve in curves.items():
                ax.plot(*zip(*((p["epochs"], 100 * p[measure]) for p in curve), strict=True), marker=".")
                ax.lines[-1].set_label("L1 penalty {}, rate {}".format(*setting))
            ax.set(title=title, xlabel="Epochs", ylabel="Error (%)")
        axes[1].axhline(100 * _PAPERS_ERROR, color="grey", linestyle="--", label="The paper")
        axes[1].legend()
