"""How the sizes within a part depend on each other, where a rule for one attribute cannot say it."""

from contextlib import suppress
from typing import Any

import numpy as np

from fastsda._model import TermTable
from fastsda._persistence.rules import Inspection, Rule, child, expect, floats, indices, or_none

_N_MARGINS = 201


def units(depth: int) -> str:
    """The name for the width of a stack's layer."""
    return f"units in layer {depth}" if depth else "inputs"


def layer_weights(position: int) -> Rule:
    below, above = units(position), units(position + 1)
    factored = child("FactoredWeights", inputs=below, outputs=above, rank="factors")

    def rule(value: Any, where: str, inspection: Inspection) -> None:
        (floats(below, above) if isinstance(value, np.ndarray) else factored)(value, where, inspection)

    return rule


def rounding(position: int) -> Rule:
    return or_none(child("Rounding", inputs=units(position), rank="factors"))


def stack(model: Any, inspection: Inspection) -> None:
    sizes, blocks, where = inspection.sizes, model.blocks_, f"{inspection.where}.blocks_"
    expect((blocks is None) == (model.pivots_ is None), blocks, where, "None exactly when pivots_ is")
    if blocks is None:
        inspection.same("rebuilt columns", "inputs")
    else:
        columns = np.sort(np.concatenate(blocks))
        is_partition = len(columns) == sizes["inputs"] and (columns[1:] > columns[:-1]).all()
        expect(is_partition, blocks, where, "a list of blocks that holds each column once")
    depths = []
    with suppress(ValueError):  # output_layers can be put right after loading, and transform says how
        depths = model._depths(sizes["layers"])
    inspection.agree("outputs", sum(sizes[units(depth)] for depth in depths) or None)


def msda(model: Any, inspection: Inspection) -> None:
    stack(model, inspection)
    for depth in range(1, inspection.sizes["layers"] + 1):
        inspection.same(units(depth), "rebuilt columns")
    for position, part in enumerate(model._roundings or []):
        is_sound = part is None or part.suits(model.coefs_[position], is_first=position == 0)
        expect(is_sound, part, f"{inspection.where}._roundings[{position}]", "one that suits its layer")


def factored_weights(weights: Any, inspection: Inspection) -> None:
    if weights.right is None or (weights.diagonal is not None and weights.columns is None):
        inspection.same("outputs", "inputs")


def model(part: Any, inspection: Inspection) -> None:
    is_kept = set(part.fitted_classes.tolist()) <= set(part.classes.tolist())
    expect(is_kept, None, f"{inspection.where}.checked.classes", "the fitted classes, and any new ones")
    expect(part.record.shares.min() > 0, None, f"{inspection.where}.record.shares", "positive")
    scorers = part.scorer, part.fitted_scorer
    has_words, where = (
        hasattr(getattr(part.steps.vectorizer, "estimator", part.steps.vectorizer), "compiled"),
        f"{inspection.where}.steps.vectorizer",
    )
    expect(
        has_words or not any(isinstance(each, TermTable) for each in scorers),
        None,
        where,
        "a ReviewVectorizer",
    )


def thresholds(values: Any, where: str, inspection: Inspection) -> None:
    floats("classes")(values, where, inspection)
    expect(0 < values.min() <= values.max() < 1, values, where, "between 0 and 1")


def form(name: Any, where: str, _: Inspection) -> None:
    dtypes = [np.dtype(code).name for code in "?" + np.typecodes["AllInteger"] + np.typecodes["Float"]]
    expect(
        isinstance(name, str) and name in ("set", "list", *dtypes), name, where, "'set', 'list' or a dtype"
    )


def checked_labels(part: Any, inspection: Inspection) -> None:
    is_sound = inspection.sizes["answers"] == 2 and all(each.sample is not None for each in part.each)
    expect(is_sound, part.each, f"{inspection.where}.each", "of two classes, and have their samples")


def steps(part: Any, inspection: Inspection) -> None:
    sizes, features, where = inspection.sizes, part.features, inspection.where
    if part.vectorizer is None:
        inspection.same("terms", "inputs")
    if features is None:
        inspection.same("outputs", "terms" if part.representation is None else "code columns")
        return
    n_uses = (features.code_mean is not None) + (features.view is not None)
    is_sound = n_uses == (part.representation is not None)
    expect(is_sound, None, f"{where}.representation", "there exactly when its mean or its view is")
    if "terms" in sizes:
        inspection.agree(
            "outputs", sizes["terms"] + (0 if features.code_mean is None else len(features.code_mean))
        )
        if features.view is not None:
            indices("viewed terms", among="terms")(
                features.view.columns, f"{where}.features.view", inspection
            )


def diagnostics(found: Any, where: str, _: Inspection) -> None:
    is_sound = isinstance(found, list | tuple) and all(
        isinstance(pair, tuple) and list(map(type, pair)) == [str, str] for pair in found
    )
    expect(is_sound, found, where, "a list of codes with their messages")


def features(part: Any, inspection: Inspection) -> None:
    scale, where = part.input_scale, f"{inspection.where}.input_scale"
    expect((scale is None) == (part.input_mean is None), scale, where, "None exactly when input_mean is")
    expect(scale is None or (scale > 0).all(), scale, where, "positive")  # a constant column's is infinite


def posterior(part: Any, inspection: Inspection) -> None:
    """A curve is a slope, and an offset for each class."""
    inspection.agree("curve numbers", inspection.sizes["classes"] + 1, f"{inspection.where}.offsets")
    n_rows = inspection.sizes["checked rows"]
    for name in ("counts", "favoured"):
        counts, where = getattr(part, name), f"{inspection.where}.{name}"
        is_sound = counts.min() >= 0 and sum(counts.tolist()) == n_rows
        expect(is_sound, counts, where, f"counts of the {n_rows:,} checked rows")


def checked(part: Any, inspection: Inspection) -> None:
    if part.sample is not None:
        labels, counts = part.sample.labels, part.posterior.counts
        is_sound = 0 <= labels.min() <= labels.max() < len(counts)
        is_sound = is_sound and (np.bincount(labels, minlength=len(counts)) == counts).all()
        expect(is_sound, labels, f"{inspection.where}.sample.labels", "those that the posterior counts")


def deferral(part: Any, inspection: Inspection) -> None:
    margins, where = part.margins, f"{inspection.where}.margins"
    is_sound = len(margins) == _N_MARGINS and (np.diff(margins) >= 0).all()
    expect(is_sound, margins, where, f"{_N_MARGINS} ascending quantiles")


def review_terms(vectorizer: Any, inspection: Inspection) -> None:
    """Each term is a 64-bit code, with a word's number in each half."""
    terms, n_words = vectorizer.terms_, inspection.sizes["words"]
    is_sound = terms.itemsize == 8 and terms[0] >= 0 and (terms[1:] > terms[:-1]).all()
    is_sound = is_sound and max(terms[-1] >> 32, (terms & (2**32 - 1)).max()) < n_words
    expect(is_sound, terms, f"{inspection.where}.terms_", f"ascending codes of the {n_words:,} words")
    # Without its version a vectoriser would pass for one of the first rules, which knew no emoticons.
    rules, where = vectorizer.token_rules_, f"{inspection.where}.token_rules_"
    expect((rules > 1) == (":)" in vectorizer.words_), rules, where, "the version that made the words")
    vectorizer.compiled()


def pipeline(model: Any, inspection: Inspection) -> None:
    width = "inputs"
    for position, (name, step) in enumerate(model.steps):
        if step not in (None, "passthrough"):
            made = f"columns after step {position + 1}"
            sizes = {"classes": "classes", "scores": "scores"} if step is model.steps[-1][1] else {}
            child(inputs=width, outputs=made, **sizes)(step, f"{inspection.where}[{name!r}]", inspection)
            width = made
    inspection.same("outputs", width)


def keeps_width(_: Any, inspection: Inspection) -> None:
    inspection.same("outputs", "inputs")
