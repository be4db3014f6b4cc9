"""The kernels' counter-based random numbers, in NumPy."""

import numpy as np


def subkey(key, counter):
    key, counter = (np.atleast_1d(np.asarray(value, np.uint64)) for value in (key, counter))
    x = key + (counter + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


def uniform(keys):
    return (keys >> np.uint64(40)) / 2**24
