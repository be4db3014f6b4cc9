"""Finding CuPy and a GPU, and saying what to do when either is missing or the memory runs out."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType

_INSTALL = 'run `pip install "fastsda[cuda12]"`, or "fastsda[cuda13]" if nvidia-smi shows CUDA 13'

# The CUDA runtime's status codes.
_OUT_OF_MEMORY = 2
_NO_DEVICE = 100


def import_cupy() -> ModuleType:
    try:
        return import_module("cupy")
    except ImportError as error:
        raise ImportError(
            f"device='cuda' needs CuPy, which could not be imported. Set device='cpu', or {_INSTALL}."
        ) from error


def find_device(cupy: ModuleType, index: int | None) -> int:
    """The number of a GPU that is ready for use. None means the current one."""
    count = _count_devices(cupy)
    if count == 0:
        raise ValueError(
            "There is no such GPU: CUDA sees none. Check nvidia-smi and CUDA_VISIBLE_DEVICES, or set "
            "device='cpu'."
        )
    if index is not None and index >= count:
        raise ValueError(
            f"There is no such GPU as 'cuda:{index}': CUDA sees {count}, numbered from 0. Choose one of "
            "those, or check CUDA_VISIBLE_DEVICES."
        )
    try:  # CuPy loads each library when it is first named
        _ = cupy.cuda.cublas, cupy.cuda.cusolver, cupy.cuda.nvrtc.getVersion()
    except (ImportError, RuntimeError) as error:
        raise ImportError(
            f"CuPy is installed, but it cannot load cuBLAS, cuSOLVER or NVRTC. To get them, {_INSTALL}."
        ) from error
    return cupy.cuda.runtime.getDevice() if index is None else index


def _count_devices(cupy: ModuleType) -> int:
    try:
        return cupy.cuda.runtime.getDeviceCount()
    except cupy.cuda.runtime.CUDARuntimeError as error:
        if error.status == _NO_DEVICE:
            return 0
        raise RuntimeError(
            f"CuPy found no NVIDIA driver that it can use ({error}). Install or update the driver until "
            "nvidia-smi shows at least the CUDA version that CuPy was built for, or set device='cpu'."
        ) from error


@contextmanager
def selected(cupy: ModuleType, index: int) -> Iterator[None]:
    """Make a GPU the current one in this thread."""
    try:
        with cupy.cuda.Device(index):
            yield
    except cupy.cuda.memory.OutOfMemoryError as error:
        raise _no_memory(index, error) from error
    except cupy.cuda.runtime.CUDARuntimeError as error:
        if error.status == _OUT_OF_MEMORY:  # not even room to start, so before CuPy's allocator
            raise _no_memory(index, error) from error
        raise


def _no_memory(index: int, error: Exception) -> MemoryError:
    return MemoryError(
        f"GPU {index} has too little free memory ({str(error).rstrip('.')}). Stop other programs that use "
        "it; lower n_pivots and block_size, or SDA's hidden_layer_sizes and batch_size; or set device='cpu'."
    )


def free_bytes(cupy: ModuleType) -> int:
    """What can still be allocated on the current GPU, within any limit set on CuPy's pool."""
    pool = cupy.get_default_memory_pool()
    free = cupy.cuda.runtime.memGetInfo()[0] + pool.free_bytes()
    return min(free, pool.get_limit() - pool.used_bytes()) if pool.get_limit() else free
