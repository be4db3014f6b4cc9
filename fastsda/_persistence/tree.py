"""An estimator as a tree of JSON values, with its numeric arrays set apart.

A JSON object in the tree always has a "kind", which says what it stands for. All else stands for itself.
"""

import inspect
import math
from collections.abc import Mapping
from dataclasses import is_dataclass
from operator import itemgetter
from typing import Any

import numpy as np

from fastsda._persistence.container import can_hold
from fastsda._persistence.parts import PARTS, part_class
from fastsda._persistence.plain import plain_arguments, plain_class
from fastsda._persistence.upgrade import RETIRED, upgraded

_COLLECTIONS = {"tuple": tuple, "set": set, "frozenset": frozenset}
_FEWEST_SPARSE = 2**22  # numbers in an array whose zeros are left out
_NESTED = (list, dict)
_OUTPUT_SETTING = "_sklearn_output_config"  # from set_output


class UnknownPartError(Exception):
    """The tree names something that this release lacks."""


class Encoder:
    def __init__(self) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        self._names: dict[int, str] = {}

    def encode(self, value: Any, where: str) -> Any:
        """`where` names the value in an error."""
        if isinstance(value, np.generic) and value.dtype.kind in "biufU":
            return value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, list | range):
            return [self.encode(item, where) for item in value]
        if type(value).__name__ in _COLLECTIONS:
            return {"kind": type(value).__name__, "items": self.encode(list(value), where)}
        if isinstance(value, Mapping):
            keys, values = self.encode([list(value), list(value.values())], where)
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

    def _array(self, array: np.ndarray, where: str) -> dict[str, Any]:
        if array.dtype.kind in "OU":
            items = self.encode(array.ravel().tolist(), where)
            return {"kind": "cells", "dtype": array.dtype.kind, "shape": array.shape, "items": items}
        if not can_hold(array.dtype):
            raise _unsupported(f"an array of {array.dtype}", where)
        if (
            array.size >= _FEWEST_SPARSE
            and array.dtype == np.float32
            and 2 * np.count_nonzero(array) < array.size
        ):
            is_kept = array.view(np.uint32) != 0
            kept, values = self._array(np.packbits(is_kept), where), self._array(array[is_kept], where)
            return {"kind": "sparse", "shape": array.shape, "kept": kept, "values": values}
        name = self._names.setdefault(id(array), str(len(self._names)))  # an array used twice is kept once
        self.arrays[name] = array
        return {"kind": "array", "name": name}

    def _part(self, part: Any, where: str) -> dict[str, Any]:
        name = type(part).__name__
        if name not in PARTS and is_dataclass(part) and type(part).__module__.startswith("fastsda."):
            raise TypeError(f"Cannot save {where}: add {name} to PARTS in fastsda/_persistence/parts.py.")
        if name not in PARTS or type(part) is not part_class(name):
            raise _unsupported(f"a {name}", where)
        # A part that an older scikit-learn pickled lacks the arguments that were added since.
        parameters = inspect.signature(type(part)).parameters
        arguments = {key: getattr(part, key, parameter.default) for key, parameter in parameters.items()}
        arguments |= PARTS[name].substitutes(part)
        kept = [key for key in vars(part) if _is_fitted_attribute(key)]
        kept += [key for key in PARTS[name].holds if key not in arguments and hasattr(part, key)]
        kept += [_OUTPUT_SETTING] * (_OUTPUT_SETTING in vars(part))
        state = {key: getattr(part, key) for key in kept}
        if "vocabulary_" in state:  # scikit-learn lists the terms as they came, which spells out the texts
            state["vocabulary_"] = dict(sorted(state["vocabulary_"].items(), key=itemgetter(1)))

        def encoded(values: dict[str, Any]) -> dict[str, Any]:
            return {key: self.encode(value, f"{where}.{key}") for key, value in values.items()}

        return {"kind": "part", "class": name, "arguments": encoded(arguments), "state": encoded(state)}


class Decoder:
    def __init__(self, arrays: Mapping[str, np.ndarray], device: str, *, is_plain: bool = False) -> None:
        self._arrays, self._device, self._is_plain = arrays, device, is_plain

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
            case "part":
                return self._part(node)
            case kind if kind in _COLLECTIONS:
                return _COLLECTIONS[kind](self.decode(node["items"]))
        raise UnknownPartError(node["kind"])

    def _part(self, node: dict[str, Any]) -> Any:
        name = node["class"]
        if name not in PARTS and name not in RETIRED:
            raise UnknownPartError(name)
        held = {key: self.decode(value) for key, value in (node["arguments"] | node["state"]).items()}
        if name in RETIRED:
            return RETIRED[name](**held)
        class_of = plain_class if self._is_plain else part_class
        held, cls = upgraded(name, held, class_of), class_of(name)
        names = (
            plain_arguments(name, held.keys() - node["state"])
            if self._is_plain
            else inspect.signature(cls).parameters
        )
        arguments = {key: held.pop(key) for key in names if key in held}
        if not PARTS[name].is_ours:  # scikit-learn drops an argument now and then
            held = {key: value for key, value in held.items() if key in node["state"]}
        for key in held:
            if key not in (*PARTS[name].holds, _OUTPUT_SETTING) and not _is_fitted_attribute(key):
                raise UnknownPartError(f"{name}.{key}")
        if arguments.get("device", "auto") != "auto":
            arguments["device"] = self._device
        part = cls(**arguments)
        for key, value in held.items():
            setattr(part, key, value)
        return part


def _is_fitted_attribute(key: str) -> bool:
    return key.endswith("_") and not key.startswith("_")


def _unsupported(what: str, where: str) -> TypeError:
    return TypeError(
        f"Cannot save {where}: a model file cannot hold {what}. Use a supported part in its place (see "
        "docs/model-files.md), or keep the model with joblib.dump."
    )
