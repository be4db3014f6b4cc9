"""How the sizes within a part depend on each other, where a rule for one attribute cannot say it."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from fastsda._persistence.rules import Inspection, Rule, array, child, expect, floats, or_none


def units(depth: int) -> str:
    """The name for the width of a stack's layer."""
    return f"units in layer {depth}" if depth else "inputs"


def layer_weights(position: int) -> Rule:
    below, above = units(position), units(position + 1)
    factored = child("FactoredWeights", inputs=below, outputs=above, rank="factors")

    def rule(value: Any, where: str, inspection: Inspection) -> None:
        (floats(below, above) if isinstance(value, np.ndarray) else factored)(value, where, inspection)

    return rule


def quantization(position: int) -> Rule:
    return or_none(child("QuantizationParameters", inputs=units(position), rank="factors"))


def stack(model: Any, inspection: Inspection) -> None:
    sizes, blocks = inspection.sizes, model.blocks_
    where = f"{inspection.where}.blocks_"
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
    for position, part in enumerate(model._quantization or []):
        is_sound = part is None or part.suits(model.coefs_[position], is_first=position == 0)
        expect(is_sound, part, f"{inspection.where}._quantization[{position}]", "one that suits its layer")


def factored_weights(weights: Any, inspection: Inspection) -> None:
    if weights.right is None or (weights.diagonal is not None and weights.columns is None):
        inspection.same("outputs", "inputs")


def distinct_labels(size: str, minimum: int) -> Rule:
    def rule(value: Any, where: str, inspection: Inspection) -> None:
        array(size)(value, where, inspection)
        distinct = {label for label in value.tolist() if label == label}  # NaN is no label
        expect(len(distinct) == len(value) >= minimum, value, where, f"{minimum} or more distinct labels")

    return rule


def labels(value: Any, where: str, inspection: Inspection) -> None:
    """A classifier's. Sets "classes", and "scores", of which two classes need only one."""
    is_multilabel = getattr(inspection.part, "is_multilabel", False)
    distinct_labels("classes", 1 if is_multilabel else 2)(value, where, inspection)
    inspection.agree("scores", 1 if len(value) == 2 and not is_multilabel else len(value), where)


def shares(size: str) -> Rule:
    def rule(values: Any, where: str, inspection: Inspection) -> None:
        floats(size)(values, where, inspection)
        expect(0 < values.min() <= values.max() <= 1, values, where, "shares above 0")

    return rule


def thresholds(size: str) -> Rule:
    def rule(values: Any, where: str, inspection: Inspection) -> None:
        floats(size)(values, where, inspection)
        expect(0 < values.min() <= values.max() < 1, values, where, "between 0 and 1")

    return rule


def diagnostics(found: Any, where: str, _: Inspection) -> None:
    is_sound = isinstance(found, list) and all(
        isinstance(pair, list) and list(map(type, pair)) == [str, str] for pair in found
    )
    expect(is_sound, found, where, "a list of codes with their messages")


def check_terms(words: Sequence[str], terms: np.ndarray, rules: int, where: str) -> None:
    """Each term is a 64-bit code, with a word's number in each half."""
    is_sound = terms.itemsize == 8 and terms[0] >= 0 and (terms[1:] > terms[:-1]).all()
    is_sound = is_sound and max(terms[-1] >> 32, (terms & (2**32 - 1)).max()) < len(words)
    expect(is_sound, terms, f"{where}.terms", f"ascending codes of the {len(words):,} words")
    # A vocabulary that has lost its version would pass for one of the first rules, which knew no emoticons.
    expect((rules > 1) == (":)" in words), rules, f"{where}.token_rules", "the version that made the words")


def review_terms(vectorizer: Any, inspection: Inspection) -> None:
    check_terms(list(vectorizer.words_), vectorizer.terms_, vectorizer.token_rules_, inspection.where)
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
