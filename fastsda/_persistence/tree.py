"""An estimator as a tree of JSON values, with its numeric arrays set apart.

A JSON object in the tree always has a "kind", which says what it stands for. All else stands for itself.
"""

import inspect
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, is_dataclass
from operator import itemgetter
from typing import Any

import numpy as np

from fastsda._persistence import legacy
from fastsda._persistence.container import can_hold
from fastsda._persistence.parts import PARTS, part_class, part_name
from fastsda._persistence.rules import UnknownPartError

_COLLECTIONS = {"tuple": tuple, "set": set, "frozenset": frozenset}
_MIN_SPARSE = 2**22  # numbers in an array whose zeros are left out
_NESTED = (list, dict)
_PLAIN = (str, int, float, bool, type(None))
_OUTPUT_SETTING = "_sklearn_output_config"  # from set_output

#: The parts that a classifier's pickle holds as data, since their classes are private.
_PRIVATE_PARTS = {name for name, part in PARTS.items() if part.is_ours} - {
    "MSDA",
    "SDA",
    "TransferClassifier",
    "TransferRegressor",
}


@dataclass(frozen=True)
class RelativePath:
    """From the file's folder, or from "~". It is read as an absolute path."""

    way: str


class Encoder:
    def __init__(self) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        self._nodes: dict[
            int, tuple[np.ndarray, dict[str, Any]]
        ] = {}  # holding an array keeps its id its own

    def encode(self, value: Any, where: str) -> Any:
        """`where` names the value in an error and, without its first word, its array."""
        if isinstance(value, np.generic) and value.dtype.kind in "biufU":
            return value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, RelativePath):
            return {"kind": "path", "way": value.way}
        if isinstance(value, list | range):
            # A vocabulary is long, and its items need no call.
            return [
                item if type(item) in _PLAIN else self.encode(item, f"{where}.{position}")
                for position, item in enumerate(value)
            ]
        if type(value).__name__ in _COLLECTIONS:
            return {"kind": type(value).__name__, "items": self.encode(list(value), where)}
        if isinstance(value, Mapping):
            keys, values = (self.encode(list(each), where) for each in (value, value.values()))
            return {"kind": "dict", "keys": keys, "values": values}
        if isinstance(value, np.ndarray):
            return self._array(value, where)
        if isinstance(value, np.dtype) or (
            isinstance(value, type) and issubclass(value, np.generic | int | float)
        ):
            return {"kind": "dtype", "name": np.dtype(value).name}
        if isinstance(value, np.random.RandomState):
            return {"kind": "RandomState", "state": self.encode(value.get_state(), where)}
        if isinstance(value, np.random.Generator) and type(value.bit_generator) is np.random.PCG64:
            return {"kind": "Generator", "state": self.encode(value.bit_generator.state, where)}
        return self._part(value, where)

    def encode_each(self, values: Mapping[str, Any], where: str) -> dict[str, Any]:
        return {key: self.encode(value, f"{where}.{key}") for key, value in values.items()}

    def contents(self, name: str, part: Any, where: str) -> tuple[dict[str, Any], dict[str, Any]]:
        """A part's arguments, and its fitted state."""
        # A part that an older scikit-learn pickled lacks the arguments that were added since.
        parameters = inspect.signature(type(part)).parameters
        arguments = {key: getattr(part, key, parameter.default) for key, parameter in parameters.items()}
        kept = [key for key in vars(part) if _is_fitted_attribute(key) or key == _OUTPUT_SETTING]
        kept += [key for key in PARTS[name].holds if key not in arguments and hasattr(part, key)]
        state = {key: getattr(part, key) for key in kept}
        if "vocabulary_" in state:  # scikit-learn lists the terms as they came, which spells out the texts
            state["vocabulary_"] = dict(sorted(state["vocabulary_"].items(), key=itemgetter(1)))
        return arguments, state

    def _array(self, array: np.ndarray, where: str) -> dict[str, Any]:
        if array.dtype.kind in "OU":
            items = self.encode(array.ravel().tolist(), where)
            return {"kind": "cells", "dtype": array.dtype.kind, "shape": array.shape, "items": items}
        if not can_hold(array.dtype):
            raise _unsupported(f"an array of {array.dtype}", where)
        if id(array) not in self._nodes:  # an array that is used twice is kept once
            self._nodes[id(array)] = array, self._numbers(array, where)
        return self._nodes[id(array)][1]

    def _numbers(self, array: np.ndarray, where: str) -> dict[str, Any]:
        is_large = array.size >= _MIN_SPARSE and array.dtype == np.float32
        if is_large and 2 * np.count_nonzero(array) < array.size:
            is_kept = array.view(np.uint32) != 0
            kept = self._stored(np.packbits(is_kept), f"{where}.kept")
            values = self._stored(array[is_kept], f"{where}.values")
            return {"kind": "sparse", "shape": array.shape, "kept": kept, "values": values}
        return self._stored(array, where)

    def _stored(self, array: np.ndarray, where: str) -> dict[str, Any]:
        name = where.partition(".")[2]
        while name in self.arrays or name in ("model", "checksum"):
            name += "'"
        self.arrays[name] = array
        return {"kind": "array", "name": name}

    def _part(self, part: Any, where: str) -> dict[str, Any]:
        cls = type(part)
        if (name := part_name(cls)) is None:
            if is_dataclass(part) and cls.__module__.startswith("fastsda."):
                raise TypeError(
                    f"Cannot save {where}: add {cls.__name__} to PARTS in fastsda/_persistence/parts.py."
                )
            raise _unsupported(f"a {cls.__name__}", where)
        arguments, state = (self.encode_each(values, where) for values in self.contents(name, part, where))
        return {"kind": "part", "class": name, "arguments": arguments, "state": state}


class PickleEncoder(Encoder):
    """It takes apart only our private classes. Pickle can hold all else as it is."""

    def encode(self, value: Any, where: str) -> Any:
        is_ours = type(value).__module__.startswith("fastsda.")
        if is_ours and part_name(type(value)) in _PRIVATE_PARTS:
            return self._part(value, where)
        return {"kind": "object", "value": value}


class Decoder:
    def __init__(self, arrays: Mapping[str, np.ndarray], folder: str) -> None:
        """`folder` is that of the file."""
        self._arrays = arrays
        self._folder = folder

    def decode(self, node: Any) -> Any:
        if isinstance(node, list):
            # A vocabulary is long, and its items need no call.
            return [self.decode(item) if isinstance(item, _NESTED) else item for item in node]
        if not isinstance(node, dict):
            return node
        match node["kind"]:
            case "array":
                return self._arrays[node["name"]]
            case "sparse":
                is_kept = np.unpackbits(self.decode(node["kept"]))[: math.prod(node["shape"])].view(bool)
                array = np.zeros(len(is_kept), np.float32)
                array[is_kept] = self.decode(node["values"])
                return array.reshape(node["shape"])
            case "cells":
                dtype = {"O": object, "U": str}[node["dtype"]]
                return np.array(self.decode(node["items"]), dtype).reshape(node["shape"])
            case "dict":
                return dict(zip(self.decode(node["keys"]), self.decode(node["values"]), strict=True))
            case "dtype":
                return np.dtype(node["name"]).type
            case "RandomState":
                legacy = np.random.RandomState()
                legacy.set_state(self.decode(node["state"]))
                return legacy
            case "Generator":
                generator = np.random.default_rng()
                generator.bit_generator.state = self.decode(node["state"])
                return generator
            case "path":
                return os.path.normpath(os.path.join(self._folder, os.path.expanduser(node["way"])))
            case "object":
                return node["value"]
            case "part":
                return self._part(
                    node["class"], self.decode_each(node["arguments"]), self.decode_each(node["state"])
                )
            case kind if kind in _COLLECTIONS:
                return _COLLECTIONS[kind](self.decode(node["items"]))
        raise UnknownPartError(node["kind"])

    def decode_each(self, nodes: Mapping[str, Any]) -> dict[str, Any]:
        return {key: self.decode(node) for key, node in nodes.items()}

    def build(self, name: str, arguments: dict[str, Any], state: dict[str, Any]) -> Any:
        cls, layout = part_class(name), PARTS[name]
        parameters = inspect.signature(cls).parameters
        unknown = [
            key
            for key in state
            if key not in (*layout.holds, _OUTPUT_SETTING) and not _is_fitted_attribute(key)
        ]
        if layout.is_ours:  # scikit-learn drops an argument now and then
            unknown += [key for key in arguments if key not in parameters]
        if unknown:
            raise UnknownPartError(f"{name}.{unknown[0]}")
        part = cls(**{key: value for key, value in arguments.items() if key in parameters})
        for key, value in state.items():
            setattr(part, key, value)
        return part

    def _part(self, name: str, arguments: dict[str, Any], state: dict[str, Any]) -> Any:
        if name in PARTS:
            return self.build(name, *legacy.upgraded(name, arguments, state))
        if (retired := legacy.retired_class(name)) is None:
            raise UnknownPartError(name)
        return retired(**arguments | state)


def _is_fitted_attribute(key: str) -> bool:
    return key.endswith("_") and not key.startswith("_")


def _unsupported(what: str, where: str) -> TypeError:
    return TypeError(
        f"Cannot save {where}: a model file cannot hold {what}. Use a supported part in its place (see "
        "docs/model-files.md), or keep the model with joblib.dump."
    )
