"""Finding CuPy and a GPU, and saying what to do when either is missing or the memory runs out."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any, Literal

_INSTALL = 'run `pip install "cupy-cuda12x[ctk]>=14,<15"`'  # which a driver for CUDA 13 runs too

_NO_DEVICE = 100  # a status of the CUDA runtime
_CAPABILITY_ATTRIBUTES = 75, 76  # cudaDevAttrComputeCapabilityMajor and Minor
_OLDEST_CAPABILITY = 60  # the first with atomicAdd for doubles
_ROOM_FOR_A_LIBRARY = 2**29  # a generous guess, which only chooses between two messages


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
    index = cupy.cuda.runtime.getDevice() if index is None else index
    _check_capability(cupy, index)
    return index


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


def _check_capability(cupy: ModuleType, index: int) -> None:
    # Not Device.compute_capability, which selects the card and then the one before, starting both.
    major, minor = (cupy.cuda.runtime.deviceGetAttribute(code, index) for code in _CAPABILITY_ATTRIBUTES)
    capability = 10 * major + minor
    card = f"GPU {index} has compute capability {capability / 10}"
    if capability < _OLDEST_CAPABILITY:
        raise RuntimeError(
            f"{card}, and fastsda needs {_OLDEST_CAPABILITY / 10} or more. Choose a newer card, or set "
            "device='cpu'."
        )
    if capability < min(cupy.cuda.nvrtc.getSupportedArchs()):
        raise RuntimeError(
            f"{card}, which CUDA {cupy.cuda.nvrtc.getVersion()[0]} no longer supports. Uninstall this CuPy "
            f"and {_INSTALL}, or set device='cpu'."
        )


@contextmanager
def selected(cupy: ModuleType, index: int) -> Iterator[None]:
    """Make a GPU the current one in this thread. If the thread had used none, it stays so."""
    try:
        if not cupy.cuda.driver.ctxGetCurrent():  # to go back to card 0 would create a context there
            cupy.cuda.runtime.setDevice(index)
        with cupy.cuda.Device(index):
            yield
    except cupy.cuda.memory.OutOfMemoryError as error:
        raise _no_memory(index, error) from error
    except RuntimeError as error:
        if _is_out_of_memory(cupy, error):
            raise _no_memory(index, error) from error
        raise


def _is_out_of_memory(cupy: ModuleType, error: Any) -> bool:
    """Each library allocates outside CuPy's pool as well, and has its own error and code for failing to."""
    codes = {
        cupy.cuda.runtime.CUDARuntimeError: 2,
        cupy.cuda.driver.CUDADriverError: 2,
        cupy.cuda.cublas.CUBLASError: 3,
        cupy.cuda.cusolver.CUSOLVERError: 2,
    }
    return type(error) in codes and error.status == codes[type(error)]


def library_handle(cupy: ModuleType, library: Literal["cuBLAS", "cuSOLVER"]) -> int:
    """The handle for this thread and the current GPU, which CuPy creates on first use."""
    cuda = cupy.cuda
    try:
        return cuda.device.get_cublas_handle() if library == "cuBLAS" else cuda.device.get_cusolver_handle()
    except (cuda.cublas.CUBLASError, cuda.cusolver.CUSOLVERError) as error:
        index = cuda.runtime.getDevice()
        # On a full card, the status is often "not initialized" or "internal error".
        if _is_out_of_memory(cupy, error) or cuda.runtime.memGetInfo()[0] < _ROOM_FOR_A_LIBRARY:
            raise _no_memory(index, error) from error
        raise RuntimeError(
            f"{library} could not start on GPU {index} ({error}). Its version may not suit the driver or the "
            f"card. Update the driver; or in a new environment, {_INSTALL}; or set device='cpu'."
        ) from error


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
