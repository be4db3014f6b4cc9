"""What a model keeps of its teacher, so that it can hand over the texts of which it is least sure."""

import os
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

N_QUANTILES = 201
_STUDENT_WEIGHT = 0.5  # in a deferred answer, beside a teacher that is the better of the two


@dataclass(frozen=True, eq=False)
class Deferral:
    """A deferred text's logits are a linear probe's of the teacher's embedding, plus some of its own."""

    coef: np.ndarray
    intercept: np.ndarray
    student_weight: float

    #: Evenly spaced quantiles of the student's `Link.certainty` on target texts that it had not trained on.
    quantiles: np.ndarray

    #: How many target texts the teacher labelled.
    n_taught: int

    #: Of a teacher that has a name: its embedding of a fixed text, the name, and the folder or the commit on
    #: the Hub that the name stood for.
    fingerprint: np.ndarray | None = None
    name: str | None = None
    folder: str | None = None
    revision: str | None = None

    @classmethod
    def of(cls, probe: Any, own: float, certainties: np.ndarray, teacher: Any, n_taught: int) -> Self:
        """`own` is the part that the untaught model had in the labels."""
        student_weight = 1.0 if own else _STUDENT_WEIGHT
        quantiles = np.quantile(certainties, np.linspace(0, 1, N_QUANTILES))
        origin = teacher.origin
        place = () if origin is None else (origin.name, origin.folder, origin.revision)
        return cls(
            probe.coef, probe.intercept, student_weight, quantiles, n_taught, teacher.fingerprint, *place
        )

    def threshold(self, share: float) -> float:
        """The certainty up to which texts are deferred."""
        if share == 1:
            return np.inf
        return float(np.interp(share, np.linspace(0, 1, len(self.quantiles)), self.quantiles))


def name_of(pretrained: object) -> str | None:
    """None unless a teacher, or some vectors, were given by a name or a path."""
    return os.fspath(pretrained) if isinstance(pretrained, str | os.PathLike) else None
