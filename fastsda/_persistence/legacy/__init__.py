"""What the files and pickles of formats 1 to 3 held, and what it means today. Nothing else knows."""

from typing import Any

from fastsda._persistence.legacy.classifier import flat_state
from fastsda._persistence.legacy.names import Retired, old_class, retired_class, was_a_module
from fastsda._persistence.parts import part_class, part_name

__all__ = ["old_class", "retired_class", "upgraded", "upgraded_classifier", "upgraded_pickle", "was_a_module"]

#: The arguments that an older release lacked, with the values that it behaved as if it had.
_ADDED: dict[str, dict[str, Any]] = {
    "MSDA": {"precision": "full"},
    "SDA": {"precision": "full", "recipe": "tuned"},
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
    name: str, arguments: dict[str, Any], state: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Today's arguments and fitted state for the part so named. Those of today's own pass unchanged."""
    arguments = {key: value for key, value in _ADDED.get(name, {}).items() if key not in state} | arguments
    if name == "ReviewVectorizer" and "words_" in state:
        state = {"token_rules_": 1} | state
    if name == "MSDA" and "_roundings" in state:
        state = dict(state)
        roundings = state.pop("_roundings")
        state["_quantization"] = None if roundings is None else list(map(_quantization, roundings))
    if name == "TransferClassifier" and _has_old_fit(state):
        return flat_state(arguments | state)
    return arguments, state


def upgraded_classifier(attributes: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """From the pickle of a `TransferClassifier`, fitted or not, its other attributes and its flat state."""
    attributes = _ADDED["TransferClassifier"] | attributes
    return flat_state(attributes) if _has_old_fit(attributes) else (attributes, {})


def upgraded_pickle(cls: type, attributes: dict[str, Any]) -> dict[str, Any]:
    """For a part that is pickled as its attributes, or a subclass of one."""
    name = next(filter(None, map(part_name, cls.__mro__)), "")
    arguments, state = upgraded(name, {}, attributes)
    return arguments | state


def _quantization(rounding: Retired | None) -> Any:
    if rounding is None:
        return None
    fields = dict(vars(rounding))
    return part_class("QuantizationParameters")(latent_scales=fields.pop("code_scales"), **fields)


def _has_old_fit(attributes: dict[str, Any]) -> bool:
    return "_model" in attributes or "classifier_" in attributes
