"""The classes that a model file may hold, by the names that files use, and what each must hold.

Loading builds no other class. A file keeps a part's constructor arguments (so all the fields of a
dataclass), its public attributes that end in an underscore, and any other attribute that has a rule here.

- A new class needs an entry in PARTS. Until then, `save` refuses it.
- A new attribute needs a rule (see `rules`). Until then, a private one is lost on saving, and a damaged one
  goes unnoticed. The tests in tests/persistence fail and name it.

Between parts, the sizes that matter are "inputs", "outputs", "classes" and "scores".

A part's name here is a file format, and never changes. Its class may be renamed or moved: only its `home`
follows. Released files must open for ever (tests/models), so when what a class holds changes, say in `legacy`
what the older files meant. A rule should not lean on a constructor argument, which `set_params` can change
after the fit.
"""

import math
from importlib import import_module
from typing import Any

from fastsda._persistence import relations
from fastsda._persistence.relations import labels, units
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
    number,
    or_missing,
    or_none,
    or_number,
    positive,
    vocabulary,
)  # fmt: skip

_NAMES = {"feature_names_in_": or_missing(array("inputs", kinds="OU"))}
_INPUTS = {"n_features_in_": count("inputs"), **_NAMES}
_ANY_INPUTS = {"n_features_in_": or_missing(count("inputs")), **_NAMES}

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
        {**_STACK, "_quantization": or_none(items("layers", relations.quantization))},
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
    "QuantizationParameters": Part(
        "fastsda._layer",
        {
            "means": floats("inputs"),
            "lows": or_none(floats("inputs")),
            "highs": or_none(floats("inputs")),
            "latent_scales": or_none(floats("rank")),
        },
    ),
    # Their state is flat, and `classifier` has the rules, which are applied as it is written or read.
    "TransferClassifier": Part("fastsda._classifier", {"classes_": array("classes"), **_ANY_INPUTS}),
    "TransferRegressor": Part("fastsda._classifier", _ANY_INPUTS),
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

#: The estimators that hold a `Model`.
FLAT_PARTS = "TransferClassifier", "TransferRegressor"


_BY_CLASS_NAME = {part.home.partition(":")[2] or name: name for name, part in PARTS.items()}


class Unbuilt:
    """Stands for a part whose class is not needed, and so is not imported. It has the part's attributes."""

    def __init__(self, kind: str, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes, _kind=kind)


def part_class(name: str) -> type:
    module, _, class_name = PARTS[name].home.partition(":")
    return getattr(import_module(module), class_name or name)


def part_name(cls: type) -> str | None:
    """What a file calls this very class, if it can hold it."""
    name = _BY_CLASS_NAME.get(cls.__name__)
    return name if name is not None and cls is part_class(name) else None


def kind_of(value: object) -> str:
    """The name of a part, or else that of the value's class."""
    if isinstance(value, Unbuilt):
        return vars(value)["_kind"]
    return part_name(type(value)) or type(value).__name__


def inspection_of(part: object, where: str, max_scanned: float = math.inf) -> Inspection:
    return Inspection(part, where, PARTS, kind_of, max_scanned)
