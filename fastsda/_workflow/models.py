"""Opening a saved model. Where a `Predictor` can serve it, nobody waits for scikit-learn's import."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from fastsda._model import Diagnostic, Server, judge
from fastsda._persistence import load
from fastsda._predictor import NeedsEstimatorError, Predictor

if TYPE_CHECKING:
    from fastsda._classifier import TransferClassifier


@dataclass(frozen=True)
class Served:
    """A model that is ready to label.

    `stale` says why its calibration was set aside, if it was. If it `overlaps`, it may score in one thread
    while others read and write.
    """

    model: Server
    teacher: object
    defers: bool = False
    stale: list[Diagnostic] = field(default_factory=list)
    overlaps: bool = False

    @property
    def is_multilabel(self) -> bool:
        return judge(self.model, [])[0].is_multilabel

    @property
    def is_calibrated(self) -> bool:
        return judge(self.model, [])[0].checked is not None


def serve(model: "TransferClassifier") -> Served:
    from fastsda._classifier import set_aside_stale_calibration

    return Served(model, model.teacher, bool(model.defer), set_aside_stale_calibration(model))


def open_model(
    path: str, *, device: str, n_threads: int | None, defer: float | None, decision: str | None = None
) -> Served:
    if device == "cpu" and not defer:
        with suppress(NeedsEstimatorError):
            predictor = Predictor(path, n_threads=n_threads)
            predictor.decision = decision or predictor.decision
            return Served(predictor, predictor.teacher, overlaps=n_threads != 1)
    return serve(load_classifier(path, device=device, n_threads=n_threads, defer=defer, decision=decision))


def load_classifier(
    path: str, *, device: str, n_threads: int | None, defer: float | None = None, decision: str | None = None
) -> "TransferClassifier":
    """Without `defer` or `decision`, the model does as it did when it was saved."""
    from fastsda._classifier import TransferClassifier

    model = load(path, device=device)
    if not isinstance(model, TransferClassifier):
        raise ValueError(
            f"{path} holds {type(model).__name__}, not TransferClassifier. "
            "Make a model with `fastsda adapt --model`."
        )
    if defer and model.teacher is None:
        raise ValueError(f"--defer needs a teacher, and {path} names none. Use `fastsda adapt --teacher`.")
    if defer is not None:
        model.set_params(defer=defer)
    # Not what suited the machine that fitted it.
    return model.set_params(verbose=False, n_threads=n_threads, decision=decision or model.decision)
