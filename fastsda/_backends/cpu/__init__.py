"""Array operations on the processor."""

from fastsda._backends.cpu.backend import CpuBackend

__all__ = ["CpuBackend"]
