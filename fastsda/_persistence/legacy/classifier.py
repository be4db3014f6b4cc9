"""A fitted `TransferClassifier` of formats 1 to 3, as the flat state of format 4.

Format 3 was a tree of private classes. Formats 1 and 2 kept the same things on the estimator itself, so they
become that tree first.
"""

from typing import Any

import numpy as np

from fastsda._model import softmax
from fastsda._persistence.legacy.names import Retired
from fastsda._persistence.parts import kind_of

#: What a classifier of the user's was assumed to do, in format 1.
_FIRST_CONVENTIONS = {"encoded": True, "pairwise": False, "decides": False}

#: The fields that `Features` gained, with the values that older ones behaved as if they had.
_FIRST_FEATURES = {"code_length": 0.6, "padding": 0.0, "view": None}

_POSTERIOR = "curve", "slopes", "offsets", "counts", "favoured", "margins"


def flat_state(attributes: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """From all of an estimator's attributes, those that are no part of its fit, and its state."""
    rest = dict(attributes)
    if "classifier_" in rest:
        rest["text_columns_"] = rest.pop("_text_columns", ())
        rest["_model"] = _take_format_3_model(rest)
    model = vars(rest.pop("_model"))
    steps, record = vars(model["steps"]), vars(model["record"])

    state = _fitted(model)
    if model["checked"] is not None:
        state = _calibrated(state, vars(model["checked"]), model)
    if "weights" in state:
        state |= _vocabulary(steps["vectorizer"])
    if model["deferral"] is not None:
        state |= _deferral(vars(model["deferral"]))
    if state["link"] == "sigmoid" and "parts.conventions.decides" in state:
        state["parts.conventions.decides"] = False  # it was set, but with several labels never heeded
    state |= _parts(steps)
    state |= {f"info.{name}": record[name] for name in ("C", "validation_score", "self_trained", "in_source")}
    state |= {
        "info.diagnostics": [list(pair) for pair in record["diagnostics"]],
        "info.input_kind": rest.pop("_document_kind"),
        "info.n_features": rest.pop("n_features_in_", None),
        "info.feature_names": rest.pop("feature_names_in_", None),
        "info.text_columns": list(rest.pop("text_columns_")),
    }
    return rest, state


def _take_format_3_model(attributes: dict[str, Any]) -> Retired:
    """What has a default here, format 1 lacked."""
    take = attributes.pop
    classes, head = take("classes_"), take("classifier_")
    scaling = vars(take("_calibration"))
    conventions = take("_conventions", None)
    if kind_of(head) != "LinearClassifier":
        head = Retired(estimator=head, **(_FIRST_CONVENTIONS if conventions is None else vars(conventions)))
    elif not hasattr(head, "classes_"):
        head.classes_ = np.arange(len(classes))
    empty_scores = take("_empty_scores", None)
    scorer = fitted_scorer = Retired(head=head, offsets=scaling["offsets"], empty_scores=empty_scores)
    if (unrefined := take("_unrefined", None)) is not None:
        fitted_scorer = Retired(**vars(scorer) | {"head": unrefined})

    posterior, defer = take("_posterior", None), take("_calibrated_defer", 0.0)
    moved = None if unrefined is None else scorer
    checked = Retired(classes=classes, posterior=posterior, defer=defer, scorer=moved, sample=None)
    logits = (
        np.zeros(len(scaling["offsets"])) if empty_scores is None else scaling["sharpness"] * empty_scores
    )
    record = Retired(
        C=take("C_"),
        validation_score=take("validation_score_"),
        self_trained=take("self_trained_"),
        diagnostics=take("_diagnostics", []),
        in_source=take("_in_source", None),
        shares=softmax(logits[None])[0],
    )
    steps = Retired(
        vectorizer=take("vectorizer_"),
        representation=take("representation_"),
        features=take("_features"),
        is_word=None,
    )
    return Retired(
        fitted_classes=classes,
        steps=steps,
        fitted_scorer=fitted_scorer,
        sharpness=scaling["sharpness"],
        record=record,
        deferral=take("_deferral", None),
        checked=None if posterior is None else checked,
    )


def _fitted(model: dict[str, Any]) -> dict[str, Any]:
    state = {
        "link": "sigmoid" if "thresholds" in model else "softmax",
        "classes": model["fitted_classes"],
        "inverse_temperature": model["sharpness"],
        "prior": vars(model["record"])["shares"],
    }
    if "thresholds" in model:
        state |= {"thresholds": model["thresholds"], "label_form": model["form"]}
    return state | _scorer(vars(model["fitted_scorer"]))


def _scorer(scorer: dict[str, Any]) -> dict[str, Any]:
    if "weights" in scorer:
        return {
            name: scorer[name]
            for name in ("weights", "intercept", "empty_scores", "sizes", "is_word", "padding")
        }
    head = scorer["head"]
    state = {"parts.offsets": scorer["offsets"], "parts.empty_scores": scorer["empty_scores"]}
    if kind_of(head) == "LinearClassifier":
        return state | {"parts.classifier": head}
    conventions = {f"parts.conventions.{name}": vars(head)[name] for name in _FIRST_CONVENTIONS}
    return state | conventions | {"parts.classifier": vars(head)["estimator"]}


def _calibrated(fitted: dict[str, Any], checked: dict[str, Any], model: dict[str, Any]) -> dict[str, Any]:
    is_multilabel = fitted["link"] == "sigmoid"
    classes = checked["classes"]
    questions = list(map(vars, checked["each"])) if is_multilabel else [checked]

    state = fitted | {"classes": classes, "calibration.defer": checked["defer"]}
    for name in _POSTERIOR:
        state[f"calibration.{name}"] = np.array([vars(each["posterior"])[name] for each in questions])
    counts = state["calibration.counts"] + 1 / state["calibration.counts"].shape[1]
    shares = counts / counts.sum(axis=1, keepdims=True)
    state["prior"] = shares[:, 1] if is_multilabel else shares[0]
    if is_multilabel:
        state["thresholds"] = checked["thresholds"]
    if checked["scorer"] is not None:
        state |= _scorer(vars(checked["scorer"]))
        if is_multilabel:
            by_label = dict(zip(model["fitted_classes"].tolist(), model["sharpness"].tolist(), strict=True))
            state["inverse_temperature"] = np.array([by_label.get(label, 1.0) for label in classes.tolist()])
    samples = [each["sample"] for each in questions]
    n_scores = len(state["intercept" if "weights" in state else "parts.offsets"])
    state |= _checked_rows(samples, len(classes), n_scores, is_multilabel=is_multilabel)

    for name in (
        "classes",
        "inverse_temperature",
        "prior",
        "thresholds",
        "weights",
        "intercept",
        "empty_scores",
    ):
        if name in fitted:
            state[f"uncalibrated.{name}"] = fitted[name]
    for name in ("classifier", "offsets", "empty_scores"):
        if f"parts.{name}" in fitted:
            state[f"parts.uncalibrated.{name}"] = fitted[f"parts.{name}"]
    return state


def _checked_rows(
    samples: list[Any], n_classes: int, n_scores: int, *, is_multilabel: bool
) -> dict[str, Any]:
    """Format 2 did not keep them."""
    names = [f"calibration.{name}" for name in ("logits", "labels", "marks", "mark_weights")]
    if samples[0] is None:
        return dict.fromkeys(names)
    first = vars(samples[0])
    mark_weights = np.ones(n_scores) if is_multilabel else np.eye(1, n_scores)[0]
    if is_multilabel:
        logits = np.column_stack([vars(sample)["logits"][:, 1] for sample in samples])
        labels = np.column_stack([vars(sample)["labels"] == 1 for sample in samples])
    else:
        logits = first["logits"]
        labels = first["labels"][:, None] == np.arange(n_classes)
    return dict(zip(names, (logits, labels, first["marks"], mark_weights), strict=True))


def _vocabulary(vectorizer: Any) -> dict[str, Any]:
    fitted = vectorizer.estimator if kind_of(vectorizer) == "FrozenEstimator" else vectorizer
    if list(fitted.words_.values()) != list(range(len(fitted.words_))):
        raise ValueError("The words are not numbered in order.")
    return {"words": list(fitted.words_), "terms": fitted.terms_, "token_rules": fitted.token_rules_}


def _deferral(deferral: dict[str, Any]) -> dict[str, Any]:
    origin = deferral.get("origin")
    values = {
        **{name: vars(deferral["reader"])[name] for name in ("coef", "intercept")},
        **{name: deferral[name] for name in ("student_weight", "n_taught", "fingerprint")},
        **{name: None if origin is None else vars(origin)[name] for name in ("name", "folder", "revision")},
        "quantiles": deferral["margins"],
    }
    return {f"deferral.{name}": value for name, value in values.items()}


def _parts(steps: dict[str, Any]) -> dict[str, Any]:
    state = {f"parts.{name}": steps[name] for name in ("vectorizer", "representation", "is_word")}
    if steps["features"] is None:
        return state
    features = _FIRST_FEATURES | vars(steps["features"])
    if (view := features.pop("view")) is not None:
        state |= {f"parts.projection.{name}": value for name, value in vars(view).items()}
    return state | {f"parts.features.{name}": value for name, value in features.items()}
