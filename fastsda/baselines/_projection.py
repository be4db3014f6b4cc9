"""A few dense features beside the input, as SCL, SFA and MCT use them."""

import numpy as np
import scipy.sparse as sp

from fastsda._linear import LinearClassifier
from fastsda._utils.types import Block
from fastsda.baselines._base import Task

_NEGLIGIBLE = 1e-10  # of the largest eigenvalue


def leading_components(task: Task, links: np.ndarray, n_components: int, scale: float) -> np.ndarray:
    """The top left singular vectors of a (features, shared terms) matrix, as rows.

    All have one length, such that a source row's projection has on average `scale` times its L1 norm. At
    unit length they would be too small for a regularised classifier to use.
    """
    values, vectors = np.linalg.eigh(links.T @ links)
    kept = np.flatnonzero(values > _NEGLIGIBLE * values.max(initial=0))[::-1][:n_components]
    directions = links @ (vectors[:, kept] / np.sqrt(values[kept]))
    projected_norm = np.abs(task.source @ directions).sum()
    return directions.T * (scale * np.abs(task.source.data).sum() / (projected_norm or 1))


def augmented(X: sp.csr_array, components: np.ndarray) -> list[Block]:
    return [X, X @ components.T] if len(components) else [X]


def input_weights(model: LinearClassifier, components: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same model as one on the input alone, which it is because the projection is linear."""
    direct, projected = np.split(model.coef_, [components.shape[1]], axis=1)
    return direct + projected @ components, model.intercept_
