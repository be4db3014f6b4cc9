"""Names for the kinds of array and argument that the code passes around."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, Union

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from typing_extensions import TypeIs  # type checkers bring their own copy

    from fastsda._kernels.texts import Texts

#: A dense array in a backend's memory: NumPy's, or CuPy's, which mirrors it.
Array: TypeAlias = NDArray[Any]

#: Canonical sparse rows. They always stay on the host.
Sparse: TypeAlias = sp.csr_array

#: Some rows that have passed the door.
Block: TypeAlias = Array | Sparse

#: The left side of a product: a block, or the transpose of one.
Operand: TypeAlias = Block | sp.csc_array

#: One number. On a GPU it is an array without dimensions, and reading it waits for the device.
Scalar: TypeAlias = float | Array

#: A user's matrix before the door: an array, nested lists, a frame or any SciPy sparse format.
MatrixLike: TypeAlias = ArrayLike | sp.sparray | sp.spmatrix

#: A user's rows before the door: a matrix, a Dask array or a re-iterable of matrices.
RowsLike: TypeAlias = MatrixLike | Iterable[MatrixLike]

#: A user's documents before the door: texts, {term: count} mappings or a matrix.
DocumentsLike: TypeAlias = Iterable[str] | Iterable[Mapping[str, float]] | MatrixLike

#: Unlabelled documents before the door: whole, or in batches.
UnlabeledLike: TypeAlias = DocumentsLike | Iterable[DocumentsLike]

#: Documents that have passed the door. The list holds texts or {term: count} mappings.
Documents: TypeAlias = Union[list[Any], "Texts", Block]

#: What `C` accepts: one value, or some to choose from.
CLike: TypeAlias = Literal["auto"] | float | Sequence[float]

#: What `random_state` accepts.
RandomStateLike: TypeAlias = int | np.integer | np.random.RandomState | np.random.Generator | None


def is_sparse(block: Operand) -> "TypeIs[Sparse | sp.csc_array]":
    """`scipy.sparse.issparse`, in a form from which a type checker learns the block's kind."""
    return sp.issparse(block)
