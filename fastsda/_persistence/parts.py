"""The classes that a model file may hold, by the names that files use, and what each must hold.

Loading builds no other class. A file keeps a part's constructor arguments (so all the fields of a
dataclass), its public attributes that end in an underscore, and any other attribute that has a rule here.

- A new class needs an entry in PARTS. Until then, `save` refuses it.
- A new attribute needs a rule (see `rules`). Until then, a private one is lost on saving, and a damaged one
  goes unnoticed. The tests in tests/persistence fail and name it.

Between parts, the sizes that matter are "inputs", "outputs", "classes" and "scores".

Released files must open for ever (tests/models). So when what a class holds changes, say in `upgrade` what
the older files meant. A rule should not lean on a constructor argument, which `set_params` can change after
the fit.
"""

import math
import os
from importlib import import_module
from numbers import Real
from typing import Any

from fastsda._persistence import relations
from fastsda._persistence.relations import units
from fastsda._persistence.rules import (
    Inspection,
    Part,
    array,
    child,
    count,
    flag,
    floats,
    indices,
    instance,
    items,
    labels,
    number,
    or_missing,
    or_none,
    or_number,
    positive,
    vocabulary,
)  # fmt: skip


def _pretrained_by_name(model: Any) -> dict[str, Any]:
    """A file never holds the weights or the code of a teacher or of vectors."""
    given = {"teacher": model.teacher, "vectors": model.vectors}
    names = {
        key: os.fspath(each) if isinstance(each, str | os.PathLike) else None for key, each in given.items()
    }
    if model.defer and model.teacher is not None and names["teacher"] is None:
        raise TypeError(
            "Cannot save a model that defers to an object of your own: a model file holds only a teacher's "
            "name. Call set_params(defer=0) first, or keep the model with joblib.dump."
        )
    return names


_NAMES = {"feature_names_in_": or_missing(array("inputs", kinds="OU"))}
_INPUTS = {"n_features_in_": count("inputs"), **_NAMES}
_ANY_INPUTS = {"n_features_in_": or_missing(count("inputs")), **_NAMES}

_HEAD = child(inputs="inputs", classes="classes", scores="scores")
_SCORER = child("TermTable", "HeadScorer", inputs="features", classes="classes", scores="scores")

_MODEL = {
    "fitted_classes": labels,
    "steps": child("Steps", inputs="inputs", terms="terms", outputs="features"),
    "fitted_scorer": _SCORER,
    "sharpness": number,
    "record": child("Record", terms="terms", classes="classes"),
    "deferral": or_none(child("Deferral", scores="scores")),
    "checked": or_none(child("Checked", features="features")),
    "is_balanced": flag,
}

_STACK = {
    **_INPUTS,
    "coefs_": items("layers", relations.layer_weights),
    "intercepts_": items("layers", lambda k: floats(units(k + 1))),
    "pivots_": or_none(indices("rebuilt columns", among="inputs")),
    "blocks_": or_none(items("blocks", lambda k: indices(f"columns in block {k}", among="inputs"))),
}

_OURS = {
    "MSDA": Part(
        "fastsda._msda",
        {**_STACK, "_roundings": or_none(items("layers", relations.rounding))},
        relations.msda,
    ),
    "SDA": Part(
        "fastsda._sda",
        {
            **_STACK,
            "coefs_": items("layers", lambda k: floats(units(k), units(k + 1))),
            "n_iter_": count("epochs"),
            "loss_curves_": items("layers", lambda _: items("epochs", lambda _: number)),
            "learning_rates_": items("layers", lambda _: number),
            "_decoders": items(
                "layers", lambda k: floats(units(k) if k else "rebuilt columns", units(k + 1))
            ),
            "_output_biases": items("layers", lambda k: floats(units(k) if k else "rebuilt columns")),
            "_column_sums": floats("inputs"),
            "_column_squares": floats("inputs"),
            "_n_rows_seen": count("rows"),
            "_seed": instance(int),
            "_code_scale": or_none(positive),
        },
        relations.stack,
    ),
    "FactoredWeights": Part(
        "fastsda._layer",
        {
            "left": floats("inputs", "rank"),
            "right": or_none(floats("outputs", "rank")),
            "scale": floats("outputs"),
            "diagonal": or_none(floats("outputs")),
            "columns": or_none(indices("outputs", among="inputs")),
        },
        relations.factored_weights,
    ),
    "Rounding": Part(
        "fastsda._layer",
        {
            "means": floats("inputs"),
            "lows": or_none(floats("inputs")),
            "highs": or_none(floats("inputs")),
            "code_scales": or_none(floats("rank")),
        },
    ),
    "TransferClassifier": Part(
        "fastsda._classifier",
        {
            "_document_kind": or_none(instance(str)),
            "n_features_in_": or_missing(count("inputs"), when=lambda model: model._document_kind),
            **_NAMES,
            "text_columns_": instance(list, tuple),
            "_model": child("Model", "MultilabelModel", inputs="inputs"),
        },
        substitutes=_pretrained_by_name,
    ),
    "Model": Part("fastsda._model", _MODEL, relations.model),
    "MultilabelModel": Part(
        "fastsda._model",
        {
            **_MODEL,
            "sharpness": floats("classes"),
            "checked": or_none(child("CheckedLabels", features="features")),
            "thresholds": relations.thresholds,
            "form": relations.form,
        },
        relations.model,
    ),
    "CheckedLabels": Part(
        "fastsda._model",
        {
            "classes": labels,
            "each": items("classes", lambda _: child("Checked", classes="answers", rows="checked rows")),
            "thresholds": relations.thresholds,
            "defer": number,
            "scorer": or_none(_SCORER),
        },
        relations.checked_labels,
    ),
    "Steps": Part(
        "fastsda._classifier.steps",
        {
            "vectorizer": or_none(child(inputs="inputs", outputs="terms")),
            "representation": or_none(child(inputs="terms", outputs="code columns")),
            "features": or_none(child("Features", inputs="terms", code="code columns")),
            "is_word": or_none(array("terms", kinds="b")),
        },
        relations.steps,
    ),
    "TermTable": Part(
        "fastsda._model",
        {
            "weights": floats("inputs", "scores"),
            "sizes": floats("inputs"),
            "is_word": array("inputs", kinds="b"),
            "padding": positive,
            **dict.fromkeys(["intercept", "empty_scores"], floats("scores")),
        },
    ),
    "HeadScorer": Part(
        "fastsda._classifier.scoring",
        {"head": _HEAD, "offsets": floats("scores"), "empty_scores": or_none(floats("scores"))},
    ),
    "UsersHead": Part(
        "fastsda._classifier.own_head",
        {"classes": labels, "estimator": _HEAD, **dict.fromkeys(["encoded", "pairwise", "decides"], flag)},
    ),
    "Record": Part(
        "fastsda._model",
        {
            "C": or_none(instance(Real)),
            "validation_score": number,
            "self_trained": flag,
            "diagnostics": relations.diagnostics,
            "in_source": or_none(array("terms", kinds="b")),
            "shares": floats("classes"),
        },
    ),
    "Checked": Part(
        "fastsda._model",
        {
            "classes": labels,
            "posterior": child("Posterior", classes="classes"),
            "defer": number,
            "scorer": or_none(_SCORER),
            "sample": or_none(child("Sample", classes="classes", rows="rows")),
        },
        relations.checked,
    ),
    "Sample": Part(
        "fastsda._model",
        {"logits": floats("rows", "classes"), "labels": array("rows", kinds="i"), "marks": floats("rows")},
    ),
    "Deferral": Part(
        "fastsda._pretrained.deferral",
        {
            "reader": child("Reader", scores="scores", inputs="embedding numbers"),
            "student_weight": number,
            "margins": floats("quantiles"),
            "fingerprint": or_none(floats("embedding numbers")),
            "n_taught": count("taught texts"),
            "origin": or_none(child("Origin")),
        },
        relations.deferral,
    ),
    "Origin": Part(
        "fastsda._pretrained.sentence_model",
        {"name": instance(str), **dict.fromkeys(["folder", "revision"], or_none(instance(str)))},
    ),
    "Reader": Part(
        "fastsda._pretrained.reader",
        {"coef": floats("scores", "inputs"), "intercept": floats("scores")},
    ),
    "CommonTermsMSDA": Part(
        "fastsda._classifier.representation",
        {
            **_INPUTS,
            "binary_": flag,
            "columns_": indices("common terms", among="inputs"),
            "msda_": child("MSDA", inputs="common terms", outputs="outputs"),
        },
    ),
    "FoldedMSDA": Part(
        "fastsda._classifier.representation",
        {
            **_INPUTS,
            "binary_": flag,
            "columns_": indices("common terms", among="inputs"),
            "vectors_": floats("common terms", "outputs"),
            "mean_": floats("outputs"),
        },
    ),
    "AutoRepresentation": Part("fastsda._classifier.representation"),
    "Features": Part(
        "fastsda._classifier.features",
        {
            "term_weights": or_none(floats("inputs")),
            "input_mean": or_none(floats("inputs")),
            "input_scale": or_none(array("inputs", kinds="f")),
            "code_mean": or_none(floats("code")),
            "code_length": number,
            "padding": number,
            "view": or_none(child("View", outputs="code")),
        },
        relations.features,
    ),
    "View": Part(
        "fastsda._classifier.features",
        {
            "columns": array("viewed terms", kinds="iu"),
            "vectors": floats("viewed terms", "outputs"),
            "mean": floats("outputs"),
            "scale": number,
        },
    ),
    "Posterior": Part(
        "fastsda._model",
        {
            "curve": floats("curve numbers"),
            "slopes": floats("draws"),
            "offsets": floats("draws", "classes"),
            **dict.fromkeys(["counts", "favoured"], array("classes", kinds="i")),
            "margins": floats("checked rows"),
        },
        relations.posterior,
    ),
    "LinearClassifier": Part(
        "fastsda._linear",
        {
            "is_multilabel": or_missing(flag),
            "classes_": labels,
            "coef_": floats("scores", "inputs"),
            "intercept_": floats("scores"),
            "C_": number,
        },
    ),
    "ReviewVectorizer": Part(
        "fastsda._text",
        {"words_": vocabulary("words"), "terms_": array("outputs", kinds="i"), "token_rules_": instance(int)},
        relations.review_terms,
    ),
    "TermVectorizer": Part("fastsda._text", {"vocabulary_": vocabulary("outputs")}),
}

# scikit-learn's parts have rules only for what every supported version of it sets. An array that may hold
# NaN or infinity after a sound fit, such as the mean of an empty column, is not required to be finite.
_TEXT = "sklearn.feature_extraction.text"
_BY_INPUT, _BY_OUTPUT = array("inputs", kinds="f"), array("outputs", kinds="f")
_VOCABULARY = {
    "vocabulary_": or_missing(vocabulary("outputs"), when=lambda part: part.vocabulary is not None)
}
_COMPONENTS = {
    **_INPUTS,
    "components_": floats("outputs", "inputs"),
    "explained_variance_": _BY_OUTPUT,
    "explained_variance_ratio_": _BY_OUTPUT,
    "singular_values_": _BY_OUTPUT,
}
_LINEAR = {
    **_INPUTS,
    "classes_": labels,
    "coef_": floats("scores", "inputs"),
    "intercept_": or_number(floats("scores")),
}

_SCIKIT_LEARNS = {
    "Pipeline": Part("sklearn.pipeline", relate=relations.pipeline),
    "FrozenEstimator": Part(
        "sklearn.frozen",
        {"estimator": child(inputs="inputs", outputs="outputs", classes="classes", scores="scores")},
    ),
    "CountVectorizer": Part(_TEXT, _VOCABULARY),
    "TfidfVectorizer": Part(
        _TEXT,
        {
            **_VOCABULARY,
            "_tfidf": child("TfidfTransformer", inputs="outputs"),
            "idf_": or_missing(floats("outputs")),  # the public way to restore the transformer
        },
    ),
    "HashingVectorizer": Part(_TEXT, {"n_features": count("outputs")}),
    "TfidfTransformer": Part(
        _TEXT,
        {**_ANY_INPUTS, "idf_": or_missing(floats("inputs"), when=lambda part: not part.use_idf)},
        relations.keeps_width,
    ),
    "DictVectorizer": Part(
        "sklearn.feature_extraction",
        {
            "vocabulary_": vocabulary("outputs"),
            "feature_names_": items("outputs", lambda _: instance(object)),
        },
    ),
    "Binarizer": Part("sklearn.preprocessing", _ANY_INPUTS, relations.keeps_width),
    "Normalizer": Part("sklearn.preprocessing", _ANY_INPUTS, relations.keeps_width),
    "MaxAbsScaler": Part(
        "sklearn.preprocessing",
        {**_INPUTS, "scale_": _BY_INPUT, "max_abs_": _BY_INPUT},
        relations.keeps_width,
    ),
    "StandardScaler": Part(
        "sklearn.preprocessing",
        {
            **_INPUTS,
            **dict.fromkeys(["mean_", "var_", "scale_"], or_none(_BY_INPUT)),
            "n_samples_seen_": or_number(array("inputs")),
        },
        relations.keeps_width,
    ),
    "TruncatedSVD": Part("sklearn.decomposition", _COMPONENTS),
    "PCA": Part(
        "sklearn.decomposition", {**_COMPONENTS, "mean_": floats("inputs"), "n_components_": count("outputs")}
    ),
    "LogisticRegression": Part("sklearn.linear_model", _LINEAR),
    "SGDClassifier": Part("sklearn.linear_model", _LINEAR),
    "LinearSVC": Part("sklearn.svm", _LINEAR),
    "MultinomialNB": Part(
        "sklearn.naive_bayes",
        {
            **_INPUTS,
            "classes_": array("classes"),
            **dict.fromkeys(["class_count_", "class_log_prior_"], array("classes", kinds="f")),
            **dict.fromkeys(["feature_count_", "feature_log_prob_"], array("classes", "inputs", kinds="f")),
        },
    ),
}

PARTS = _OURS | _SCIKIT_LEARNS


def part_class(name: str) -> type:
    return getattr(import_module(PARTS[name].module), name)


def check_fit(model: object, *, most_scanned: float = math.inf) -> None:
    """Raise `MisfitError` unless the model's arrays and parts fit together."""
    Inspection(model, type(model).__name__, PARTS, most_scanned)
