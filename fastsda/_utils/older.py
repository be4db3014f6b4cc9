"""Where pickle calls on `_persistence`. It does so from the rooms below, so the import comes late."""

import sys
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, cast


def _legacy() -> ModuleType:
    return import_module("fastsda._persistence.legacy")


class Upgraded:
    """For an estimator that is pickled as its attributes, which have changed since a release."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(_legacy().upgraded_pickle(type(self), state))  # type: ignore[misc]


class PickledAsData:
    """For an estimator whose pickle holds what its model file would, and so names no private class."""

    def __getstate__(self) -> dict[str, Any]:
        return import_module("fastsda._persistence.classifier").pickled_state(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        import_module("fastsda._persistence.classifier").restore_pickled(self, state)


class _OldModules:
    """A pickle names the module of each class in it. Python asks this only about a module that it lacks.

    It does without the base classes in importlib.abc, which would add a tenth to the start of a Predictor.
    """

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        is_old = name.startswith("fastsda.") and _legacy().was_a_module(name)
        return ModuleSpec(name, cast(Any, self), is_package=True) if is_old else None

    def create_module(self, spec: ModuleSpec) -> None:
        """A plain module will do."""

    def exec_module(self, module: ModuleType) -> None:
        _add_old_names(module)


def answer_to_old_modules() -> None:
    sys.meta_path.append(_OldModules())


def answer_to_old_names() -> None:
    """Let each private module that is loaded by now give the classes that an old pickle expects of it."""
    for name, module in list(sys.modules.items()):
        if name.startswith("fastsda._"):
            _add_old_names(module)


def _add_old_names(module: ModuleType) -> None:
    vars(module).setdefault("__getattr__", partial(_old_class, module.__name__))


def _old_class(module: str, name: str) -> type:
    if name[:1].isupper() and (found := _legacy().old_class(module, name)) is not None:
        return found
    raise AttributeError(f"module {module!r} has no attribute {name!r}")
