"""What rows need to know of the things that are done to them."""

from typing import Protocol, Self

import numpy as np

from fastsda._backends import Backend
from fastsda._utils.types import Array, Block


class Statistic(Protocol):
    """A sum over rows. An empty one is cheap to send, and its shallow copies share no total."""

    #: The width of the widest dense block that `add` makes from a sparse one.
    width: int

    def add(self, backend: Backend, block: Block) -> None: ...

    def merge(self, backend: Backend, other: Self) -> None:
        """Add the rows that another has seen, leaving that one as it is."""


class Step(Protocol):
    """A function of each row, whose dense result stays on the device."""

    @property
    def width(self) -> int: ...

    def on(self, backend: Backend) -> Self:
        """This step in the backend's memory."""

    def on_host(self, backend: Backend) -> Self: ...

    def apply(self, backend: Backend, block: Block, out: Array | None = None) -> Array: ...


class Transform(Protocol):
    """A function of each row, whose result goes to the user."""

    @property
    def backend(self) -> Backend: ...

    @property
    def dtype(self) -> np.dtype: ...

    @property
    def sparse(self) -> bool: ...

    @property
    def width(self) -> int: ...

    @property
    def widest(self) -> int:
        """The width of the widest dense block that a call makes."""

    def __call__(self, block: Block, out: np.ndarray | None = None) -> Block: ...
