"""Array operations on an NVIDIA GPU. CuPy is imported only when one is asked for."""

from fastsda._backends.cuda.backend import CudaBackend

__all__ = ["CudaBackend"]
