"""Fast domain adaptation of text classifiers with stacked denoising autoencoders."""

from importlib import import_module as _import_module
from importlib.util import find_spec as _find_spec
from typing import TYPE_CHECKING as _TYPE_CHECKING

from fastsda._utils.older import answer_to_old_modules as _answer_to_old_modules
from fastsda._utils.version import VERSION as _VERSION

if _find_spec("fastsda._kernels.machine") is None:
    raise ImportError(
        f"fastsda was imported from its source folder, {__path__[0]}, where the kernels are not built. "
        "Run `pip install .` in the checkout, then start Python from another folder or with `python -P`."
    )

if _TYPE_CHECKING:
    from fastsda._classifier import TransferClassifier, TransferRegressor, Unlabeled
    from fastsda._model import Diagnostic, Share, TransferWarning
    from fastsda._msda import MSDA
    from fastsda._persistence import Predictor, load, save
    from fastsda._sda import SDA
    from fastsda._themes import Theme
    from fastsda._versions import show_versions

_answer_to_old_modules()

__version__ = _VERSION
__all__ = [
    "MSDA",
    "SDA",
    "Diagnostic",
    "Predictor",
    "Share",
    "Theme",
    "TransferClassifier",
    "TransferRegressor",
    "TransferWarning",
    "Unlabeled",
    "load",
    "save",
    "show_versions",
]

# Names load on first use: scikit-learn takes a second to import, which `fastsda --help` should not pay.
_HOMES = {
    "MSDA": "_msda",
    "SDA": "_sda",
    "Diagnostic": "_model",
    "Predictor": "_persistence",
    "Share": "_model",
    "Theme": "_themes",
    "TransferClassifier": "_classifier",
    "TransferRegressor": "_classifier",
    "TransferWarning": "_model",
    "Unlabeled": "_classifier",
    "load": "_persistence",
    "save": "_persistence",
    "show_versions": "_versions",
}


def __getattr__(name: str) -> object:
    if name in _HOMES:
        return getattr(_import_module(f"fastsda.{_HOMES[name]}"), name)
    if name in ("baselines", "datasets", "evaluation", "metrics", "plot"):
        return _import_module(f"fastsda.{name}")
    raise AttributeError(f"module 'fastsda' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
