"""A `Model` as one flat table of named values, which docs/model-files.md describes. It needs only NumPy.

Each group of values has a table of rules here, whose keys are also the names that are written and read. The
names that begin with "parts." are the estimator's, and so is any scorer but a `TermTable`.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from fastsda._model import (
    Calibration,
    Deferral,
    Diagnostic,
    FitInfo,
    Identity,
    Link,
    Model,
    Posterior,
    Scorer,
    Sigmoid,
    Softmax,
    TermTable,
)
from fastsda._model.deferral import N_QUANTILES
from fastsda._persistence import relations
from fastsda._persistence.rules import (
    Inspection,
    Rule,
    array,
    count,
    expect,
    flag,
    floats,
    instance,
    number,
    one_of,
    or_none,
    positive,
    strings,
)
from fastsda._text import Terms

State: TypeAlias = dict[str, Any]

#: What the names of a calibrated model's values begin with, for the model that `fit` built.
UNCALIBRATED = "uncalibrated."

_DTYPES = [np.dtype(code).name for code in "?" + np.typecodes["AllInteger"] + np.typecodes["Float"]]
_TEXT = or_none(instance(str))

_VOCABULARY = {"words": strings("words"), "terms": array("terms", kinds="i"), "token_rules": instance(int)}
_LENGTHS = {"sizes": floats("terms"), "is_word": array("terms", kinds="b"), "padding": positive}
_WEIGHTS = "weights", "intercept", "empty_scores"

_POSTERIORS = {
    "curve": floats("questions", "curve numbers"),
    "slopes": floats("questions", "draws"),
    "offsets": floats("questions", "draws", "answers"),
    "counts": array("questions", "answers", kinds="i"),
    "favoured": array("questions", "answers", kinds="i"),
    "margins": floats("questions", "checked rows"),
}
_CHECKED_ROWS = {
    "logits": floats("checked rows", "classes"),
    "labels": array("checked rows", "classes", kinds="b"),
    "marks": floats("checked rows"),
    "mark_weights": floats("scores"),
}

_DEFERRAL = {
    "coef": floats("fitted scores", "embedding numbers"),
    "intercept": floats("fitted scores"),
    "student_weight": number,
    "quantiles": floats("quantiles"),
    "n_taught": count("taught texts"),
    "fingerprint": or_none(floats("embedding numbers")),
    **dict.fromkeys(["name", "folder", "revision"], _TEXT),
}

_INFO = {
    "C": or_none(instance(Real)),
    "validation_score": number,
    "self_trained": flag,
    "diagnostics": relations.diagnostics,
    "in_source": or_none(array("terms", kinds="b")),
    "input_kind": _TEXT,
    "n_features": or_none(count("inputs")),
    "feature_names": or_none(array("inputs", kinds="OU")),
    "text_columns": strings(),
}


def values_of(thing: object, names: Iterable[str], prefix: str = "") -> State:
    return {prefix + name: getattr(thing, name) for name in names}


def group(state: Mapping[str, Any], names: Iterable[str], prefix: str = "") -> State:
    """The inverse of `values_of`."""
    return {name: state[prefix + name] for name in names}


def has_group(state: Mapping[str, Any], prefix: str) -> bool:
    return any(name.startswith(prefix) for name in state)


def has_table(state: Mapping[str, Any]) -> bool:
    return "parts.classifier" not in state


# Writing


def flatten_model(model: Model) -> State:
    state: State = {"link": "softmax"}
    if isinstance(model.link, Sigmoid):
        state = {"link": "sigmoid", "label_form": model.link.form}
    elif isinstance(model.link, Identity):
        state = {"link": "identity", "taper": model.link.taper}
    state |= _flatten_version(model, "")
    if isinstance(table := model.scorer, TermTable):
        state |= {
            "words": list(table.terms.words),
            "terms": table.terms.codes,
            "token_rules": table.terms.rules,
        }
        state |= values_of(table, _LENGTHS)
    if model.calibration is not None and model.uncalibrated is not None:
        state |= _flatten_calibration(model.calibration) | _flatten_version(model.uncalibrated, UNCALIBRATED)
    if model.deferral is not None:
        state |= values_of(model.deferral, _DEFERRAL, "deferral.")
    state |= values_of(model.info, _INFO, "info.")
    if model.info.source_checksums is not None:
        state["info.source_checksums"] = model.info.source_checksums
    state["info.diagnostics"] = [list(diagnostic) for diagnostic in model.info.diagnostics]
    state["info.text_columns"] = list(model.info.text_columns)
    if model.info.label_separator:
        state["info.label_separator"] = model.info.label_separator
    return state


def _flatten_version(model: Model, prefix: str) -> State:
    """The values that calibration may change."""
    state = values_of(model, ["classes", "inverse_temperature", "prior"], prefix)
    if isinstance(model.link, Sigmoid):
        state[f"{prefix}thresholds"] = model.link.thresholds
    if isinstance(model.scorer, TermTable):
        state |= values_of(model.scorer, _WEIGHTS, prefix)
    return state


def _flatten_calibration(calibration: Calibration) -> State:
    state: State = {"defer": calibration.defer}
    state |= {
        name: np.array([getattr(each, name) for each in calibration.posteriors]) for name in _POSTERIORS
    }
    state |= values_of(calibration, _CHECKED_ROWS) if len(calibration.marks) else dict.fromkeys(_CHECKED_ROWS)
    if calibration.files:
        state["files"] = list(calibration.files)
    return {f"calibration.{name}": value for name, value in state.items()}


# Reading


def restore_model(state: State, scorer_of: Callable[[str], Scorer] | None = None) -> Model:
    """Unless the state has a table, `scorer_of` gives the scorer whose names begin with a prefix."""
    scorer_of = scorer_of or _tables(state)
    info = group(state, _INFO, "info.")
    info["source_checksums"] = state.get("info.source_checksums")
    info["diagnostics"] = tuple(Diagnostic(*pair) for pair in info["diagnostics"])
    info["text_columns"] = tuple(info["text_columns"])
    info["label_separator"] = state.get("info.label_separator", "")
    deferral = Deferral(**group(state, _DEFERRAL, "deferral.")) if has_group(state, "deferral.") else None

    def version(prefix: str) -> Model:
        return Model(
            **group(state, ["classes", "inverse_temperature", "prior"], prefix),
            scorer=scorer_of(prefix),
            link=_link(state, prefix),
            info=FitInfo(**info),
            deferral=deferral,
        )

    if not has_group(state, "calibration."):
        return version("")
    return replace(version(""), calibration=_calibration(state), uncalibrated=version(UNCALIBRATED))


def _tables(state: State) -> Callable[[str], TermTable]:
    words = {word: number for number, word in enumerate(state["words"])}
    terms = Terms(words, state["terms"], state["token_rules"])
    return lambda prefix: TermTable(terms, **group(state, _LENGTHS), **group(state, _WEIGHTS, prefix))


def _link(state: State, prefix: str) -> Link:
    if state["link"] == "sigmoid":
        return Sigmoid(state[f"{prefix}thresholds"], state["label_form"])
    if state["link"] == "identity":
        low, high = state["classes"].tolist()
        return Identity(low, high, state["taper"])
    return Softmax()


def _calibration(state: State) -> Calibration:
    stacked = group(state, _POSTERIORS, "calibration.")
    posteriors = [
        Posterior(**dict(zip(stacked, each, strict=True))) for each in zip(*stacked.values(), strict=True)
    ]
    rows = group(state, _CHECKED_ROWS, "calibration.")
    if rows["marks"] is None:
        nothing = np.zeros((0, len(state["classes"])))
        rows = dict.fromkeys(_CHECKED_ROWS, np.zeros(0)) | {"logits": nothing, "labels": nothing.astype(bool)}
    files = tuple(state.get("calibration.files", ()))
    return Calibration(posteriors, state["calibration.defer"], **rows, files=files)


# Checking


def check_model(state: State, inspection: Inspection) -> None:
    """Sets "classes", "scores" and, for the model that `fit` built, "fitted classes" and "fitted scores"."""
    inspection.check(state, {"link": one_of("softmax", "sigmoid", "identity")})
    if state["link"] == "sigmoid":
        inspection.check(state, {"label_form": one_of("set", "list", *_DTYPES)})
    if state["link"] == "identity":
        _check_scale(state, inspection)
    if has_table(state):
        inspection.check(state, _VOCABULARY | _LENGTHS)
        relations.check_terms(state["words"], state["terms"], state["token_rules"], inspection.where)
    _check_version(state, "", "classes", "scores", inspection)

    if has_group(state, "calibration."):
        _check_version(state, UNCALIBRATED, "fitted classes", "fitted scores", inspection)
        is_kept = set(state[f"{UNCALIBRATED}classes"].tolist()) <= set(state["classes"].tolist())
        expect(is_kept, None, f"{inspection.where}.classes", "the fitted classes, and any new ones")
        _check_calibration(state, inspection)
    else:
        inspection.same("fitted classes", "classes")
        inspection.same("fitted scores", "scores")
    inspection.agree("fitted scores", _n_scores(state, inspection.sizes["fitted classes"]))

    if has_group(state, "deferral."):
        inspection.check(state, _DEFERRAL, "deferral.")
        quantiles = state["deferral.quantiles"]
        is_sound = len(quantiles) == N_QUANTILES and (np.diff(quantiles) >= 0).all()
        expect(is_sound, quantiles, f"{inspection.where}.deferral.quantiles", f"{N_QUANTILES}, ascending")
    if "info.source_checksums" in state:
        inspection.check(state, {"source_checksums": array("checksums", kinds="u")}, "info.")
    inspection.check(state, _INFO, "info.")
    if "info.label_separator" in state:
        inspection.check(state, {"label_separator": instance(str)}, "info.")
    if state["info.input_kind"] is None:
        inspection.check(state, {"n_features": count("inputs")}, "info.")


def check_scores(state: State, inspection: Inspection) -> None:
    """Once the scorer is checked. It scores the fitted classes, unless calibration has moved it."""
    sizes = inspection.sizes
    if sizes.get("scores", sizes["fitted scores"]) != sizes["fitted scores"]:
        inspection.agree("scores", _n_scores(state, sizes["classes"]), f"{inspection.where}.classes")


def check_link(state: State, estimator: str) -> None:
    """That the model is one that the estimator of this name could have fitted."""
    is_sound = (state["link"] == "identity") == (estimator == "TransferRegressor")
    expect(is_sound, state["link"], f"{estimator}.link", "'identity' exactly for a regressor")


def _check_scale(state: State, inspection: Inspection) -> None:
    inspection.check(state, {"taper": positive, "classes": floats("classes")})
    ends, where = state["classes"], inspection.where
    is_sound = len(ends) == 2 and 0 < float(ends[1]) - float(ends[0]) < np.inf
    expect(is_sound, ends, f"{where}.classes", "the low and the high end of the scale")
    expect(state["taper"] <= 1, state["taper"], f"{where}.taper", "at most 1")
    is_plain = not (has_group(state, "calibration.") or has_group(state, "deferral."))
    expect(is_plain, None, where, "a regressor without a calibration or a teacher")


def _n_scores(state: State, n_classes: int) -> int:
    return 1 if n_classes == 2 and state["link"] != "sigmoid" else n_classes


def _check_version(state: State, prefix: str, classes: str, scores: str, inspection: Inspection) -> None:
    is_multilabel = state["link"] == "sigmoid"
    rules: dict[str, Rule] = {
        "classes": relations.distinct_labels(classes, 1 if is_multilabel else 2),
        "prior": relations.shares(classes),
        "inverse_temperature": floats(scores) if is_multilabel else positive,
    }
    if is_multilabel:
        rules["thresholds"] = relations.thresholds(classes)
    if has_table(state):
        rules |= {
            "weights": floats("terms", scores),
            "intercept": floats(scores),
            "empty_scores": floats(scores),
        }
    inspection.check(state, rules, prefix)


def _check_calibration(state: State, inspection: Inspection) -> None:
    where, sizes = f"{inspection.where}.calibration", inspection.sizes
    link = _link(state, "")
    inspection.check(state, {"defer": number} | _POSTERIORS, "calibration.")
    if "calibration.files" in state:
        inspection.check(state, {"files": strings()}, "calibration.")
    inspection.agree(
        "questions", sizes["classes"] if link.is_multilabel else 1, f"{inspection.where}.classes"
    )
    inspection.agree("answers", 2 if link.is_multilabel else sizes["classes"], f"{inspection.where}.classes")
    inspection.agree("curve numbers", 1 + sizes["answers"], f"{where}.offsets")
    n_rows = sizes["checked rows"]
    for name in ("counts", "favoured"):
        counts = state[f"calibration.{name}"]
        is_sound = 0 <= counts.min() <= counts.max() <= n_rows and (counts.sum(axis=1) == n_rows).all()
        expect(is_sound, counts, f"{where}.{name}", f"counts of the {n_rows:,} checked rows")

    if all(state.get(f"calibration.{name}") is None for name in _CHECKED_ROWS):
        inspection.check(state, dict.fromkeys(_CHECKED_ROWS, one_of(None)), "calibration.")
        return
    inspection.check(state, _CHECKED_ROWS, "calibration.")
    counts = [labels.sum(axis=0) for labels in link.split_shares(state["calibration.labels"])]
    expect(
        np.array_equal(counts, state["calibration.counts"]), None, f"{where}.labels", "those that it counts"
    )
