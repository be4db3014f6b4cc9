"""Plain stand-ins for the parts whose classes would import scikit-learn or SciPy.

They hold what a file gives them, under the part's name, so the same rules check them.
"""

from collections.abc import Iterable
from functools import cache, cached_property
from typing import Any

from fastsda._persistence.parts import PARTS, part_class
from fastsda._tokens import Terms

_RUNNING = ("device", "n_threads", "random_state", "verbose")
_REPRESENTING = ("max_features", "noise", "n_layers", "rank", "alpha", *_RUNNING)

#: What these constructors take. Any other argument is from a newer release, and could change the answers.
ARGUMENTS = {
    "TransferClassifier": (
        *("representation", "vectorizer", "classifier", "C", "class_weight", "target_prior", "self_training"),
        *("vectors", "teacher", "n_taught", "defer", "decision", *_RUNNING),
    ),
    "ReviewVectorizer": ("max_features", "min_df", "n_threads"),
    "LinearClassifier": ("loss", "C", "cautious", "n_threads"),
    **dict.fromkeys(["FoldedMSDA", "CommonTermsMSDA", "AutoRepresentation"], _REPRESENTING),
}


class _Plain:
    def __init__(self, **held: Any) -> None:
        vars(self).update(held)


class _PlainVectorizer(_Plain):
    words_: Any
    terms_: Any
    token_rules_: int

    def compiled(self) -> Terms:
        return self._terms

    @cached_property
    def _terms(self) -> Terms:
        return Terms(self.words_, self.terms_, self.token_rules_)


class _PlainStack(_Plain):
    _roundings = None

    def _depths(self, n_layers: int) -> list[int]:
        return [n_layers]


@cache
def plain_class(name: str) -> type:
    if PARTS[name].module == "fastsda._model":
        return part_class(name)
    return type(name, ({"ReviewVectorizer": _PlainVectorizer, "MSDA": _PlainStack}.get(name, _Plain),), {})


def plain_arguments(name: str, in_file: Iterable[str]) -> Iterable[str]:
    """The names of a part's arguments. A dataclass has a rule for each."""
    if name in ARGUMENTS:
        return ARGUMENTS[name]
    is_estimator = not PARTS[name].is_ours or any(key.endswith("_") for key in PARTS[name].holds)
    return in_file if is_estimator else [*PARTS[name].holds, *["C"] * (name == "UsersHead")]


def kind_of(part: object) -> str:
    return type(part).__name__


def thawed(part: Any) -> Any:
    return part.estimator if kind_of(part) == "FrozenEstimator" else part
