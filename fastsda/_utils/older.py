"""Where pickle meets what an older release saved. `_persistence/upgrade.py` says what to make of it."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, cast


def _upgrade() -> ModuleType:
    return import_module("fastsda._persistence.upgrade")  # pickle calls on us from below that room


class Upgraded:
    """For an estimator whose state has changed since a release."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        names = [cls.__name__ for cls in type(self).__mro__ if cls.__module__.startswith("fastsda.")]
        super().__setstate__(_upgrade().upgraded(names[0], state))  # type: ignore[misc]


class _OldModules:
    """A pickle names the module of each class in it. Python asks this only about a module that it lacks.

    It does without the base classes in importlib.abc, which would add a tenth to the start of a Predictor.
    """

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        is_old = name.startswith("fastsda.") and name in _upgrade().MOVED
        return ModuleSpec(name, cast(Any, self), is_package=True) if is_old else None

    def create_module(self, spec: ModuleSpec) -> None:
        """A plain module will do."""

    def exec_module(self, module: ModuleType) -> None:
        for home, names in _upgrade().MOVED[module.__name__].items():
            vars(module).update({name: getattr(import_module(home), name) for name in names})


def register_old_modules() -> None:
    sys.meta_path.append(_OldModules())
