"""What the commands ask of a `TransferClassifier` and of a `Predictor` alike, beyond their own methods."""

from typing import Any, Protocol

import numpy as np

from fastsda._model.diagnostic import Diagnostic
from fastsda._model.explanation import LeadingTerm
from fastsda._model.model import Model
from fastsda._model.scores import Scored


class Server(Protocol):
    text_columns_: tuple[str, ...]

    @property
    def classes_(self) -> np.ndarray: ...

    @property
    def diagnostics_(self) -> list[Diagnostic]: ...

    def explain(self, X: Any, top: int = 10) -> list[list[tuple[str, float]]]: ...

    def _judge(self, X: Any) -> tuple[Model, Scored]: ...

    def _leading_terms(self, X: Any, top: int) -> list[list[LeadingTerm]]: ...


def judge(server: Server, X: Any) -> tuple[Model, Scored]:
    """One pass over the documents, and the model that can derive every answer from it."""
    return server._judge(X)


def leading_terms(server: Server, X: Any, top: int) -> dict[Any, list[LeadingTerm]]:
    """`top_terms`, telling also which of them the source never had."""
    return dict(zip(server.classes_.tolist(), server._leading_terms(X, top), strict=True))
