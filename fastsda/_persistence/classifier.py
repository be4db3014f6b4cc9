"""A classifier or a regressor as its arguments and one flat state, in a file and in a pickle alike.

The state is that of its `Model`, and under "parts." what only the estimator needs: the fitted steps, and a
scorer that runs through them.
"""

from copy import copy
from dataclasses import replace
from functools import partial

from sklearn.base import clone

from fastsda._classifier import TransferEstimator, TransferRegressor
from fastsda._classifier.features import Features, View
from fastsda._classifier.own_head import UsersHead
from fastsda._classifier.scoring import PipelineScorer
from fastsda._classifier.steps import Steps, unfreeze
from fastsda._model import Sigmoid, Softmax, TermTable
from fastsda._persistence import legacy
from fastsda._persistence.container import FORMAT_VERSION
from fastsda._persistence.model import (
    UNCALIBRATED,
    State,
    check_model,
    check_scores,
    flatten_model,
    group,
    has_group,
    has_table,
    restore_model,
    values_of,
)
from fastsda._persistence.parts import kind_of
from fastsda._persistence.rules import (
    Inspection,
    array,
    child,
    expect,
    flag,
    floats,
    indices,
    instance,
    number,
    or_none,
)
from fastsda._persistence.tree import Decoder, PickleEncoder
from fastsda._text import ReviewVectorizer

_FITTED_ATTRIBUTES = (
    *("_model", "_steps", "_teacher_cache"),
    *("_document_kind", "n_features_in_", "feature_names_in_"),  # which the model's info has too
)

_STEPS = {
    "vectorizer": or_none(child(inputs="inputs", outputs="terms")),
    "representation": or_none(child(inputs="terms", outputs="code columns")),
    "is_word": or_none(array("terms", kinds="b")),
}
_FEATURES = {
    "term_weights": or_none(floats("terms")),
    "input_mean": or_none(floats("terms")),
    "input_scale": or_none(array("terms", kinds="f")),  # a constant column's is infinite
    "code_mean": or_none(floats("code columns")),
    "code_length": number,
    "padding": number,
}
_PROJECTION = {
    "columns": indices("projected terms", among="terms"),
    "vectors": floats("projected terms", "code columns"),
    "mean": floats("code columns"),
    "scale": number,
}

#: How a classifier of the user's is asked.
_CONVENTIONS = dict.fromkeys(["encoded", "pairwise", "decides"], flag)


def flatten(estimator: TransferEstimator) -> State:
    """Empty before `fit`."""
    if not estimator.__sklearn_is_fitted__():
        return {}
    model, steps = estimator._model, estimator._steps
    state = flatten_model(model) | values_of(steps, _STEPS, "parts.")
    if isinstance(model.scorer, TermTable) and type(steps.vectorizer) is ReviewVectorizer:
        state["parts.vectorizer"] = clone(steps.vectorizer)  # the table has its vocabulary
    if steps.features is not None:
        state |= values_of(steps.features, _FEATURES, "parts.features.")
        if steps.features.projection is not None:
            state |= values_of(steps.features.projection, _PROJECTION, "parts.projection.")
    for prefix, version in (("", model), (UNCALIBRATED, model.uncalibrated)):
        if version is not None and isinstance(scorer := version.scorer, PipelineScorer):
            state |= values_of(scorer, ["offsets", "empty_scores"], f"parts.{prefix}")
            state[f"parts.{prefix}classifier"] = scorer.head
            if isinstance(scorer.head, UsersHead):
                state[f"parts.{prefix}classifier"] = scorer.head.estimator
                state |= values_of(scorer.head, _CONVENTIONS, "parts.conventions.")
    return state


def restore(estimator: TransferEstimator, state: State) -> None:
    steps = Steps(**group(state, _STEPS, "parts."), features=_features(state))
    model = restore_model(state, None if has_table(state) else partial(_pipeline_scorer, state, steps))
    if isinstance(model.scorer, TermTable) and type(steps.vectorizer) is ReviewVectorizer:
        terms, vectorizer = model.scorer.terms, copy(steps.vectorizer)
        vectorizer.words_, vectorizer.terms_, vectorizer.token_rules_ = terms.words, terms.codes, terms.rules
        steps = replace(steps, vectorizer=vectorizer)
    estimator._model = replace(model, n_threads=estimator.n_threads)
    estimator._steps = steps
    estimator._document_kind = model.info.input_kind
    inputs = {"n_features_in_": model.info.n_features, "feature_names_in_": model.info.feature_names}
    estimator.__dict__.update({name: value for name, value in inputs.items() if value is not None})


def _features(state: State) -> Features | None:
    if not has_group(state, "parts.features."):
        return None
    is_projected = has_group(state, "parts.projection.")
    projection = View(**group(state, _PROJECTION, "parts.projection.")) if is_projected else None
    return Features(**group(state, _FEATURES, "parts.features."), projection=projection)


def _pipeline_scorer(state: State, steps: Steps, prefix: str) -> PipelineScorer:
    head = state[f"parts.{prefix}classifier"]
    if has_group(state, "parts.conventions."):
        # Calibration never moves a classifier of the user's, so it knows only the fitted classes.
        classes = state[f"{UNCALIBRATED}classes" if has_group(state, UNCALIBRATED) else "classes"]
        link = Sigmoid() if state["link"] == "sigmoid" else Softmax()
        head = UsersHead(head, classes, link, **group(state, _CONVENTIONS, "parts.conventions."))
    return PipelineScorer(steps, head, **group(state, ["offsets", "empty_scores"], f"parts.{prefix}"))


# Checking


def check(state: State, inspection: Inspection) -> None:
    check_model(state, inspection)
    _check_steps(state, inspection)
    if not has_table(state):
        _check_scorer(state, "", "scores", inspection)
        if has_group(state, "calibration."):
            _check_scorer(state, UNCALIBRATED, "fitted scores", inspection)
        else:
            inspection.same("scores", "fitted scores")
    check_scores(state, inspection)
    inspection.refuse_unchecked(state)


def _check_steps(state: State, inspection: Inspection) -> None:
    """Sets "features", which is what the classifier sees."""
    where, sizes = f"{inspection.where}.parts", inspection.sizes
    rules = dict(_STEPS)
    if has_table(state):
        vectorizer = state.get("parts.vectorizer")
        expect(
            type(unfreeze(vectorizer)) is ReviewVectorizer, None, f"{where}.vectorizer", "a ReviewVectorizer"
        )
        if type(vectorizer) is ReviewVectorizer:
            rules["vectorizer"] = instance(ReviewVectorizer)  # it holds only its settings
    inspection.check(state, rules, "parts.")
    if state["parts.vectorizer"] is None:
        inspection.same("terms", "inputs")
    has_representation = state["parts.representation"] is not None

    if not (has_table(state) or has_group(state, "parts.features.")):
        inspection.same("features", "code columns" if has_representation else "terms")
        return
    inspection.check(state, _FEATURES, "parts.features.")
    features = group(state, _FEATURES, "parts.features.")
    scale = features["input_scale"]
    is_paired = (scale is None) == (features["input_mean"] is None)
    expect(is_paired, scale, f"{where}.features.input_scale", "None exactly when input_mean is")
    expect(scale is None or (scale > 0).all(), scale, f"{where}.features.input_scale", "positive")
    if is_projected := has_group(state, "parts.projection."):
        inspection.check(state, _PROJECTION, "parts.projection.")
    uses = [features["code_mean"] is not None, is_projected]
    is_sound = uses.count(True) == (1 if has_representation else 0)
    expect(is_sound, None, f"{where}.representation", "there exactly when its mean or its projection is")
    if "terms" in sizes:
        n_code_columns = 0 if features["code_mean"] is None else sizes["code columns"]
        inspection.agree("features", sizes["terms"] + n_code_columns, f"{where}.features")


def _check_scorer(state: State, prefix: str, scores: str, inspection: Inspection) -> None:
    classifier = child(inputs="features", scores=scores)
    if kind_of(state.get(f"parts.{prefix}classifier")) != "LinearClassifier":
        classifier = child(inputs="features", scores=scores, classes="fitted classes")
        inspection.check(state, _CONVENTIONS, "parts.conventions.")
    rules = {"classifier": classifier, "offsets": floats(scores), "empty_scores": or_none(floats(scores))}
    inspection.check(state, rules, f"parts.{prefix}")


# Pickles


def pickled_state(estimator: TransferEstimator) -> State:
    """A subclass's attributes, and parts of the user's own, are left to pickle."""
    attributes = {key: value for key, value in vars(estimator).items() if key not in _FITTED_ATTRIBUTES}
    encoder = PickleEncoder()
    return {
        "format": FORMAT_VERSION,
        "attributes": encoder.encode_each(attributes, ""),
        "state": encoder.encode_each(flatten(estimator), ""),
    }


def restore_pickled(estimator: TransferEstimator, pickled: State) -> None:
    if pickled.keys() != {"format", "attributes", "state"}:
        attributes, state = legacy.upgraded_classifier(pickled)
    elif pickled["format"] > FORMAT_VERSION:
        raise ValueError(
            f"This pickle has format version {pickled['format']}, and this fastsda reads up to "
            f"{FORMAT_VERSION}. Upgrade fastsda."
        )
    else:
        decoder = Decoder({}, "")
        attributes, state = legacy.upgraded(
            "TransferRegressor" if isinstance(estimator, TransferRegressor) else "TransferClassifier",
            decoder.decode_each(pickled["attributes"]),
            decoder.decode_each(pickled["state"]),
        )
    estimator.__dict__.update(attributes)
    if state:
        restore(estimator, state)
