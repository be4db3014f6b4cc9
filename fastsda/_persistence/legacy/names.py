"""The classes that older files and pickles name. None of today's has to keep an old name or module."""

from importlib import import_module
from types import SimpleNamespace
from typing import Any

from fastsda._persistence.parts import PARTS, part_class


class Retired(SimpleNamespace):
    """The attributes of an object whose class is gone, until `flat_state` has read them.

    Where a class of today has the very name and module of such a one, pickle fills that in its place, without
    calling it. So what is retired is read only through `vars`.
    """


class _RetiredTable(Retired):
    """The one class that was pickled as a call."""

    def __init__(self, *values: Any, **named: Any) -> None:
        names = "weights", "sizes", "is_word", "padding", "intercept", "empty_scores"
        super().__init__(**dict(zip(names, values, strict=False)), **named)


_RETIRED = {
    "Calibration", "Checked", "CheckedLabels", "Conventions", "Deferral", "Features", "HeadScorer", "Model",
    "MultilabelModel", "Origin", "Posterior", "Reader", "Record", "Rounding", "Sample", "Steps", "TermTable",
    "UsersHead", "UsersLabelsHead", "View",
}  # fmt: skip

#: The public module of each class that is neither retired nor in `PARTS`.
_PUBLIC = {
    **dict.fromkeys(["Diagnostic", "Predictor", "Share", "TransferWarning", "Unlabeled"], "fastsda"),
    **dict.fromkeys(["Domain", "Reviews"], "fastsda.datasets"),
    **dict.fromkeys(["CODA", "MCT", "SCL", "SFA", "TransductiveSVM"], "fastsda.baselines"),
    "TransferMatrix": "fastsda.evaluation",
}

#: Every module that a pickle of 0.1.0, 0.2.0 or 0.3.0 can name, with the classes that it looks for there.
_PICKLED = {
    "fastsda._classifier.calibration": ["Calibration"],
    "fastsda._classifier.diagnostics": ["Diagnostic", "TransferWarning"],
    "fastsda._classifier.estimator": ["TransferClassifier"],
    "fastsda._classifier.features": ["Features", "View"],
    "fastsda._classifier.own_head": ["UsersHead", "UsersLabelsHead"],
    "fastsda._classifier.posterior": ["Posterior"],
    "fastsda._classifier.representation": ["AutoRepresentation", "CommonTermsMSDA", "FoldedMSDA"],
    "fastsda._classifier.scoring": ["HeadScorer"],
    "fastsda._classifier.shares": ["Share"],
    "fastsda._classifier.steps": ["Steps"],
    "fastsda._classifier.teacher.deferral": ["Deferral"],
    "fastsda._classifier.teacher.reader": ["Reader"],
    "fastsda._classifier.unlabeled": ["Unlabeled"],
    "fastsda._classifier.users_head": ["Conventions"],
    "fastsda._files.reading.reviews": ["Reviews"],
    "fastsda._layer": ["FactoredWeights"],
    "fastsda._layer.layer": ["FactoredWeights"],
    "fastsda._layer.rounded": ["Rounding"],
    "fastsda._linear.model": ["LinearClassifier"],
    "fastsda._model.diagnostic": ["Diagnostic", "TransferWarning"],
    "fastsda._model.model": ["Checked", "Model", "Record", "Sample"],
    "fastsda._model.multilabel": ["CheckedLabels", "MultilabelModel"],
    "fastsda._model.posterior": ["Posterior"],
    "fastsda._model.table": ["TermTable"],
    "fastsda._msda": ["MSDA"],
    "fastsda._msda.estimator": ["MSDA"],
    "fastsda._predictor.predictor": ["Predictor"],
    "fastsda._pretrained.deferral": ["Deferral"],
    "fastsda._pretrained.reader": ["Reader"],
    "fastsda._pretrained.sentence_model": ["Origin"],
    "fastsda._sda": ["SDA"],
    "fastsda._sda.estimator": ["SDA"],
    "fastsda._shares.tally": ["Share"],
    "fastsda._text.terms": ["TermVectorizer"],
    "fastsda._text.vectorizer": ["ReviewVectorizer"],
    "fastsda.baselines._coda": ["CODA"],
    "fastsda.baselines._mct": ["MCT"],
    "fastsda.baselines._scl": ["SCL"],
    "fastsda.baselines._sfa": ["SFA"],
    "fastsda.baselines._transductive_svm": ["TransductiveSVM"],
    "fastsda.datasets._domain": ["Domain"],
    "fastsda.datasets._reading._reviews": ["Reviews"],
    "fastsda.evaluation._transfer_matrix": ["TransferMatrix"],
}


def retired_class(name: str) -> type | None:
    if name not in _RETIRED:
        return None
    return _RetiredTable if name == "TermTable" else Retired


def was_a_module(name: str) -> bool:
    """Or a package that held one."""
    return any(f"{module}.".startswith(f"{name}.") for module in _PICKLED)


def old_class(module: str, name: str) -> type | None:
    """What stands today for a class that a pickle looks for."""
    if name not in _PICKLED.get(module, ()):
        return None
    if name in _PUBLIC:
        return getattr(import_module(_PUBLIC[name]), name)
    return part_class(name) if name in PARTS else retired_class(name)
