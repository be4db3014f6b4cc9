"""What the files and pickles of older releases held, and what it means today. Nothing else knows."""

from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from fastsda._classifier.own_head import UsersHead
from fastsda._classifier.scoring import HeadScorer
from fastsda._classifier.steps import Steps
from fastsda._files import Reviews
from fastsda._linear import LinearClassifier
from fastsda._model import Checked, Diagnostic, Model, Posterior, Record, TransferWarning
from fastsda._pretrained import Deferral, Reader
from fastsda._shares import Share


class Calibration(SimpleNamespace):
    """The `sharpness` and the `offsets` of a classifier's scores."""


class Conventions(SimpleNamespace):
    """The flags that a `UsersHead` has now."""


#: Classes that only older files name.
RETIRED = {cls.__name__: cls for cls in (Calibration, Conventions)}

#: For each module that is gone, the classes that pickles look for in it.
MOVED: dict[str, list[type]] = {
    "fastsda._classifier.calibration": [Calibration],
    "fastsda._classifier.diagnostics": [Diagnostic, TransferWarning],
    "fastsda._classifier.posterior": [Posterior],
    "fastsda._classifier.shares": [Share],
    "fastsda._classifier.teacher": [],
    "fastsda._classifier.teacher.deferral": [Deferral],
    "fastsda._classifier.teacher.reader": [Reader],
    "fastsda._classifier.users_head": [Conventions],
    "fastsda.datasets._reading": [],
    "fastsda.datasets._reading._reviews": [Reviews],
}

#: The arguments that an older release lacked, with the values that it behaved as if it had.
_ADDED: dict[str, dict[str, Any]] = {
    "MSDA": {"precision": "full"},
    "SDA": {"precision": "full", "recipe": "tuned"},
    "ReviewVectorizer": {"n_threads": None},
    "TransferClassifier": {"vectors": None, "teacher": None, "n_taught": 2000, "defer": 0.0},
}


def upgraded(name: str, attributes: dict[str, Any]) -> dict[str, Any]:
    """Today's attributes for an object of the class so named. Those of today's own objects pass unchanged."""
    attributes = _ADDED.get(name, {}) | attributes
    if name == "ReviewVectorizer" and "words_" in attributes:
        attributes.setdefault("token_rules_", 1)
    if name == "TransferClassifier" and "classifier_" in attributes:
        attributes["text_columns_"] = tuple(attributes.pop("_text_columns", ()))
        attributes["_model"] = _take_model(attributes)
    return attributes


def _take_model(attributes: dict[str, Any]) -> Model:
    """Formats 1 and 2 kept the model's parts on the estimator. What has a default here, format 1 lacked."""
    take = attributes.pop
    classes, calibration, classifier = take("classes_"), take("_calibration"), take("classifier_")
    conventions = take("_conventions", Conventions(encoded=True, pairwise=False, decides=False))
    if not isinstance(classifier, LinearClassifier):
        classifier = UsersHead(classifier, classes, **vars(conventions))
    elif not hasattr(classifier, "classes_"):
        classifier.classes_ = np.arange(len(classes))
    scorer = HeadScorer(classifier, calibration.offsets, take("_empty_scores", None))

    posterior, defer = take("_posterior", None), take("_calibrated_defer", 0.0)
    unrefined = take("_unrefined", None)
    fitted_scorer = None if unrefined is None else replace(scorer, head=unrefined)
    found = take("C_"), take("validation_score_"), take("self_trained_")
    return Model(
        classes,
        Steps(take("vectorizer_"), take("representation_"), take("_features"), is_word=None),
        scorer,
        calibration.sharpness,
        Record(*found, diagnostics=take("_diagnostics", []), in_source=take("_in_source", None)),
        take("_deferral", None),
        None if posterior is None else Checked(posterior, defer, fitted_scorer),
    )
