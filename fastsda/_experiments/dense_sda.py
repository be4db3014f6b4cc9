"""The first SDA layer as it was trained in 2011: dense products, on small batches."""

from time import perf_counter

import numpy as np
import scipy.sparse as sp
from scipy.special import expit

BATCH_SIZE = 10
_RATE = 0.01
_L1 = 1e-3


def seconds_an_epoch(X: sp.csr_array, n_units: int, noise: float, n_steps: int | None) -> float:
    """From the median of `n_steps` steps, or of all those of an epoch. Each does the same work."""
    rng = np.random.default_rng(0)
    (n_rows, n_features) = X.shape
    bound = np.sqrt(6 / (n_features + n_units))
    encoder = rng.uniform(-bound, bound, (n_features, n_units)).astype(np.float32)
    decoder = rng.uniform(-bound, bound, (n_units, n_features)).astype(np.float32)
    hidden_bias = np.zeros(n_units, np.float32)
    output_bias = np.zeros(n_features, np.float32)
    encoder_step = np.ones_like(encoder)
    decoder_step = np.ones_like(decoder)

    steps_an_epoch = -(-n_rows // BATCH_SIZE)
    clock = [perf_counter()]
    for _ in range(n_steps or steps_an_epoch):
        clean = X[rng.integers(n_rows, size=BATCH_SIZE)].toarray()
        masked = clean * (rng.random(clean.shape) >= noise)
        code = np.maximum(masked @ encoder + hidden_bias, 0)
        output_slope = (expit(code @ decoder + output_bias) - clean) * (_RATE / BATCH_SIZE)
        code_slope = (output_slope @ decoder.T + _L1 * _RATE / BATCH_SIZE) * (code > 0)
        decoder -= np.matmul(code.T, output_slope, out=decoder_step)
        encoder -= np.matmul(masked.T, code_slope, out=encoder_step)
        output_bias -= output_slope.sum(axis=0)
        hidden_bias -= code_slope.sum(axis=0)
        clock.append(perf_counter())
    return float(np.median(np.diff(clock))) * steps_an_epoch
