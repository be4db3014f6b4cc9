"""Names for the kinds of array that the code passes around."""

from typing import Any, TypeAlias

#: A dense array in a backend's memory: NumPy's or CuPy's.
Array: TypeAlias = Any

#: Some rows: a dense array, or a canonical SciPy CSR array. Sparse rows always stay on the host.
Block: TypeAlias = Any
