"""The pivot form of Chen et al. 2012: blocks of features each rebuild only the most common ones."""

import numpy as np


def choose_pivots(counts: np.ndarray, n_pivots: int, block_size: int) -> tuple[np.ndarray, list[np.ndarray]]:
    """The pivots and the blocks, as ascending column indices, from how many rows hold each column.

    Features are dealt to the blocks like cards, most common first. Every block then has its share of
    common and rare ones, as a random split has on average, and the result needs no seed.
    """
    by_frequency = np.argsort(-counts, kind="stable")
    n_blocks = -(-len(counts) // int(block_size))
    return np.sort(by_frequency[:n_pivots]), [np.sort(by_frequency[k::n_blocks]) for k in range(n_blocks)]
