"""A pickle names the module of each class in it, so a released class must stay reachable where it was."""

import sys
from importlib import import_module
from types import ModuleType

#: For each module that is gone, where its classes live now. Python imports a module's package first.
MOVED: dict[str, dict[str, str]] = {
    "fastsda.datasets._reading": {},
    "fastsda.datasets._reading._reviews": {"Reviews": "fastsda._files"},
}


class _OldModule(ModuleType):
    def __getattr__(self, name: str) -> object:
        if name not in MOVED[self.__name__]:
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        return getattr(import_module(MOVED[self.__name__][name]), name)


def register_old_modules() -> None:
    sys.modules.update({name: _OldModule(name) for name in MOVED})
