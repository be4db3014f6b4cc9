"""What the files and pickles of older releases held, and what it means today. Nothing else knows."""

from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from fastsda._model import Checked, Model, Record, softmax
from fastsda._persistence.parts import part_class


class Calibration(SimpleNamespace):
    """The `sharpness` and the `offsets` of a classifier's scores."""


class Conventions(SimpleNamespace):
    """The flags that a `UsersHead` has now."""


#: Classes that only older files name.
RETIRED = {cls.__name__: cls for cls in (Calibration, Conventions)}

#: For each module that is gone, the classes that pickles look for in it, by where they are now.
MOVED: dict[str, dict[str, list[str]]] = {
    "fastsda._classifier.calibration": {__name__: ["Calibration"]},
    "fastsda._classifier.diagnostics": {"fastsda._model": ["Diagnostic", "TransferWarning"]},
    "fastsda._classifier.posterior": {"fastsda._model": ["Posterior"]},
    "fastsda._classifier.shares": {"fastsda._shares": ["Share"]},
    "fastsda._classifier.teacher": {},
    "fastsda._classifier.teacher.deferral": {"fastsda._pretrained": ["Deferral"]},
    "fastsda._classifier.teacher.reader": {"fastsda._pretrained": ["Reader"]},
    "fastsda._classifier.users_head": {__name__: ["Conventions"]},
    "fastsda.datasets._reading": {},
    "fastsda.datasets._reading._reviews": {"fastsda.datasets": ["Reviews"]},
}

#: The arguments that an older release lacked, with the values that it behaved as if it had.
_ADDED: dict[str, dict[str, Any]] = {
    "MSDA": {"precision": "full"},
    "SDA": {"precision": "full", "recipe": "tuned"},
    "Deferral": {"origin": None},
    "Features": {"code_length": 0.6, "padding": 0.0, "view": None},
    "ReviewVectorizer": {"n_threads": None},
    "TransferClassifier": {
        "decision": "likeliest",
        "vectors": None,
        "teacher": None,
        "n_taught": 2000,
        "defer": 0.0,
    },
}


def upgraded(
    name: str, attributes: dict[str, Any], class_of: Callable[[str], type] = part_class
) -> dict[str, Any]:
    """Today's attributes for an object of the class so named. Those of today's own objects pass unchanged."""
    attributes = _ADDED.get(name, {}) | attributes
    if name == "ReviewVectorizer" and "words_" in attributes:
        attributes.setdefault("token_rules_", 1)
    if name == "TransferClassifier" and "classifier_" in attributes:
        attributes["text_columns_"] = tuple(attributes.pop("_text_columns", ()))
        attributes["_model"] = _take_model(attributes, class_of)
    return attributes


def _take_model(attributes: dict[str, Any], class_of: Callable[[str], type]) -> Model:
    """Formats 1 and 2 kept the model's parts on the estimator. What has a default here, format 1 lacked."""
    take = attributes.pop
    classes, calibration, classifier = take("classes_"), take("_calibration"), take("classifier_")
    conventions = take("_conventions", Conventions(encoded=True, pairwise=False, decides=False))
    if type(classifier).__name__ != "LinearClassifier":
        classifier = class_of("UsersHead")(estimator=classifier, classes=classes, **vars(conventions))
    elif not hasattr(classifier, "classes_"):
        classifier.classes_ = np.arange(len(classes))
    empty_scores = take("_empty_scores", None)
    scorer = partial(class_of("HeadScorer"), offsets=calibration.offsets, empty_scores=empty_scores)
    steps = {name: take(f"{name}_") for name in ("vectorizer", "representation")}

    posterior, defer = take("_posterior", None), take("_calibrated_defer", 0.0)
    unrefined = take("_unrefined", None)
    fitted, refined = (classifier, None) if unrefined is None else (unrefined, scorer(head=classifier))
    assumed = (
        np.zeros(len(calibration.offsets)) if empty_scores is None else calibration.sharpness * empty_scores
    )
    found = take("C_"), take("validation_score_"), take("self_trained_")
    return Model(
        classes,
        class_of("Steps")(**steps, features=take("_features"), is_word=None),
        scorer(head=fitted),
        calibration.sharpness,
        Record(
            *found,
            diagnostics=take("_diagnostics", []),
            in_source=take("_in_source", None),
            shares=softmax(assumed[None])[0],
        ),
        take("_deferral", None),
        None if posterior is None else Checked(classes, posterior, defer, refined, sample=None),
    )
