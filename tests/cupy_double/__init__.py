"""A strict stand-in for CuPy that runs on the CPU, and offers only what fastsda uses.

It refuses what NumPy would let pass: host arrays mixed with device arrays, work outside a selected
device, memory read before it is written, and kernel or cuBLAS arguments of the wrong type or extent.
test_cupy_double.py checks every name and signature in `cupy` against the real package.
"""

from types import ModuleType, SimpleNamespace

from cupy_double import arrays, kernels, libraries, machine
from cupy_double.machine import gpu

__all__ = ["cupy", "gpu"]

cupy = ModuleType("cupy")
vars(cupy).update(
    {name: getattr(arrays, name) for name in arrays.__all__},
    RawModule=kernels.RawModule,
    RawKernel=kernels.RawKernel,
    get_default_memory_pool=machine.get_default_memory_pool,
    cuda=SimpleNamespace(
        Device=machine.Device,
        Event=machine.Event,
        MemoryPool=machine.MemoryPool,
        Stream=machine.Stream,
        alloc_pinned_memory=machine.alloc_pinned_memory,
        get_current_stream=machine.get_current_stream,
        cublas=libraries.cublas,
        cusolver=libraries.cusolver,
        device=libraries.handles,
        driver=machine.driver,
        memory=SimpleNamespace(OutOfMemoryError=machine.OutOfMemoryError),
        nvrtc=machine.nvrtc,
        runtime=machine.runtime,
    ),
)
