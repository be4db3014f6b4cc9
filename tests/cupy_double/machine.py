"""The imaginary computer: its driver, its GPUs and their memory."""

import threading
from types import SimpleNamespace


class Gpu:
    """What a test may set up, and what it may look at afterwards."""

    def __init__(self):
        self.reset()

    def reset(self):
        self.status = 0  # of the driver
        self.count = 2
        self.capability = "80"
        self.cuda_version = 12
        self.handle_status = {}  # by library: how the creation of its handle fails
        self.free_bytes = 2**33  # no single array may be larger
        self.pool_limit = 0
        self.pinnable_bytes = 2**30
        self.pinned = []  # the size of each request for pinned memory
        self.math_modes = {}  # by cuBLAS handle
        self.pending = []  # copies that were queued, and happen only when their stream is waited for
        self.contexts = set()  # the GPUs that were ever selected
        self.uploaded = self.fetched = self.most_in_flight = 0  # bytes; the GPU fetches only when waited for
        self.runs_backwards = False  # the order of a kernel's threads
        self._thread = threading.local()
        self.log = []  # each kernel and library routine by name, and "wait" for each synchronisation

    @property
    def selected(self):
        """The GPUs that this thread has entered, innermost last."""
        return vars(self._thread).setdefault("selected", [])

    @property
    def resting(self):
        """The GPU that this thread has set for good, or None."""
        return vars(self._thread).get("resting")

    def set_device(self, device):
        self.contexts.add(device)
        self._thread.resting = device

    @property
    def current(self):
        assert self.selected, "The GPU was used outside backend.active()."
        return self.selected[-1]


gpu = Gpu()


class CUDARuntimeError(RuntimeError):
    def __init__(self, status):
        RuntimeError.__init__(self, f"CUDA status {status}")
        self.status = status


class CUDADriverError(RuntimeError):
    __init__ = CUDARuntimeError.__init__


class CUBLASError(RuntimeError):
    __init__ = CUDARuntimeError.__init__


class CUSOLVERError(RuntimeError):
    __init__ = CUDARuntimeError.__init__


class OutOfMemoryError(MemoryError):
    def __init__(self, size, total):
        super().__init__(f"Out of memory allocating {size:,} bytes.")


class Device:
    def __init__(self, device):
        assert 0 <= device < gpu.count
        self._index = device

    def __enter__(self):
        _check_driver()
        gpu.selected.append(self._index)
        gpu.contexts.add(self._index)

    def __exit__(self, *exception):
        gpu.selected.pop()
        if not gpu.selected:
            gpu.set_device(gpu.resting or 0)


class MemoryPool:
    def free_bytes(self):
        return 0

    def used_bytes(self):
        return 0

    def get_limit(self):
        return gpu.pool_limit


def get_default_memory_pool():
    return MemoryPool()


def alloc_pinned_memory(size):
    if size > gpu.pinnable_bytes:
        raise CUDARuntimeError(2)
    gpu.pinned.append(size)
    return bytearray(size)


class Event:
    def synchronize(self):
        gpu.fetched = max(gpu.fetched, self._uploaded)


class Stream:
    def record(self):
        event = Event()
        event._uploaded = gpu.uploaded
        return event

    def synchronize(self):
        gpu.fetched = gpu.uploaded
        gpu.log.append("wait")
        while gpu.pending:
            gpu.pending.pop(0)()


def get_current_stream():
    return Stream()


def _check_driver():
    if gpu.status:
        raise CUDARuntimeError(gpu.status)


def _count():
    _check_driver()
    return gpu.count


runtime = SimpleNamespace(
    CUDARuntimeError=CUDARuntimeError,
    getDevice=lambda: gpu.selected[-1] if gpu.selected else gpu.resting or 0,
    setDevice=lambda device: gpu.set_device(device),
    deviceGetAttribute=lambda attrib, device: int({75: gpu.capability[:-1], 76: gpu.capability[-1]}[attrib]),
    getDeviceCount=_count,
    memGetInfo=lambda: (gpu.free_bytes, 2**33),
)
driver = SimpleNamespace(
    CUDADriverError=CUDADriverError, ctxGetCurrent=lambda: int(bool(gpu.selected) or gpu.resting is not None)
)
nvrtc = SimpleNamespace(
    getVersion=lambda: (gpu.cuda_version, 0),
    getSupportedArchs=lambda: {12: (50, 60, 75, 90), 13: (75, 90)}[gpu.cuda_version],
)
