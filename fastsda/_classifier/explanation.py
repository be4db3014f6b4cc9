"""Which terms moved a document's score, measured by leaving each one out."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from fastsda._utils.types import Block

_CELLS_AT_ONCE = 2**21


def term_effects(row: sp.csr_array, score: Callable[[Block], np.ndarray]) -> np.ndarray:
    """For each non-zero of one row, the score with it less the score without, for the predicted class."""
    whole = score(row)[0]
    column, n = whole.argmax(), row.nnz
    step = max(1, _CELLS_AT_ONCE // max(n, 1))
    effects = np.empty(n)
    for start in range(0, n, step):
        left_out = np.arange(start, min(n, start + step))
        kept = np.nonzero(left_out[:, None] != np.arange(n))[1]
        starts = np.arange(len(left_out) + 1, dtype=np.int32) * (n - 1)
        variants = sp.csr_array((row.data[kept], row.indices[kept], starts), (len(left_out), row.shape[1]))
        effects[left_out] = whole[column] - score(variants)[:, column]
    return effects
