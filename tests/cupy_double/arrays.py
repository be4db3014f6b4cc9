"""Device arrays. Each hides a NumPy array, which only an explicit copy brings to the host."""

import operator
from types import SimpleNamespace

import numpy as np

from cupy_double.machine import Device, OutOfMemoryError, Stream, gpu, runtime

__all__ = [
    "asarray",
    "ascontiguousarray",
    "asnumpy",
    "empty",
    "eye",
    "full",
    "isfinite",
    "maximum",
    "ndarray",
    "ones",
    "sqrt",
    "stack",
    "subtract",
    "zeros",
]


class Address(int):
    """A device pointer that remembers its array, so that whoever is given it can check types and bounds."""

    array: np.ndarray


class ndarray:
    __module__ = "cupy"
    __array_ufunc__ = None  # NumPy's operators defer to ours, and its functions refuse

    def __array__(self, dtype=None, copy=None):
        raise TypeError("A device array was used as a host array.")

    shape = property(lambda self: self._values.shape)
    strides = property(lambda self: self._values.strides)
    ndim = property(lambda self: self._values.ndim)
    size = property(lambda self: self._values.size)
    dtype = property(lambda self: self._values.dtype)
    itemsize = property(lambda self: self._values.itemsize)
    nbytes = property(lambda self: self._values.nbytes)
    flags = property(lambda self: self._values.flags)
    T = property(lambda self: _wrap(unwrap(self).T))

    @property
    def data(self):
        address = Address(self._values.ctypes.data)
        address.array = unwrap(self)
        return SimpleNamespace(ptr=address)

    def __reduce__(self):
        return _unpickle, (self.get(),)

    def __len__(self):
        return len(self._values)

    def __getitem__(self, index):
        return _wrap(unwrap(self)[_index(index)])

    def __setitem__(self, index, value):
        unwrap(self)[_index(index)] = _operand(value)

    def astype(self, dtype):
        return _wrap(unwrap(self).astype(dtype))

    def copy(self, order="C"):
        return _wrap(unwrap(self).copy(order))

    def reshape(self, *shape):
        return _wrap(unwrap(self).reshape(*shape))

    def diagonal(self):
        return _wrap(unwrap(self).diagonal())

    def fill(self, value):
        unwrap(self).fill(value)

    def all(self):
        return _wrap(unwrap(self).all())

    def min(self):
        return _wrap(unwrap(self).min())

    def mean(self, axis=None):
        return _compute(np.mean, self, axis=axis)

    def sum(self, axis=None):
        return _compute(np.sum, self, axis=axis)

    def get(self):
        gpu.log.append("wait")
        return self._values.copy()

    def item(self):
        return self.get().item()

    def __float__(self):
        return float(self.item())

    def __bool__(self):
        return bool(self.item())


def _define(name, function, *, reflected=False):
    def method(*operands):
        return _compute(function, *(operands[::-1] if reflected else operands))

    setattr(ndarray, f"__{name}__", method)


for _name in ("add", "sub", "mul", "truediv", "pow", "and"):
    _define(_name, getattr(operator, f"__{_name}__"))
    _define(f"r{_name}", getattr(operator, f"__{_name}__"), reflected=True)
    _define(f"i{_name}", getattr(operator, f"__i{_name}__"))
for _name in ("neg", "eq", "ne", "lt", "le", "gt", "ge"):
    _define(_name, getattr(operator, _name))


def unwrap(array):
    if not isinstance(array, ndarray):
        raise TypeError(f"A host {type(array).__name__} was used as a device array.")
    assert array._device == gpu.current, "The array is on another GPU."
    return array._values


def _wrap(values):
    array = ndarray()
    array._values, array._device = np.asarray(values), gpu.current
    if array._values.flags.owndata and array._values.nbytes > gpu.free_bytes:
        raise OutOfMemoryError(array._values.nbytes, 0)
    return array


def _unpickle(values):
    """As in CuPy, the array forgets its GPU, and lands on the current one of the thread that reads it."""
    with Device(runtime.getDevice()):
        return asarray(values)


def _operand(value):
    return value if np.isscalar(value) else unwrap(value)


def _compute(function, *operands, **options):
    with np.errstate(all="ignore"):  # a GPU gives no warnings
        return _wrap(function(*map(_operand, operands), **options))


def _index(index):
    """CuPy uploads a host array of integers by itself. A mask would make it wait for the GPU."""
    parts = index if isinstance(index, tuple) else (index,)
    parts = tuple(unwrap(part) if isinstance(part, ndarray) else part for part in parts)
    assert all(part.dtype.kind == "i" for part in parts if isinstance(part, np.ndarray))
    return parts


def asarray(a, dtype=None, order=None):
    if isinstance(a, ndarray):
        return _wrap(np.asarray(unwrap(a), dtype, order))
    copy = np.array(a, dtype, order=order or "K")
    gpu.uploaded += copy.nbytes
    gpu.most_in_flight = max(gpu.most_in_flight, gpu.uploaded - gpu.fetched)
    return _wrap(copy)


def asnumpy(a, stream=None, order="C", out=None, *, blocking=True):
    assert (stream, order) == (None, "C")
    if out is None:
        return a.get() if isinstance(a, ndarray) else np.asarray(a, order="C")
    values = unwrap(a)
    assert (out.shape, out.dtype, out.flags.c_contiguous) == (a.shape, a.dtype, True)
    assert blocking or isinstance(out.base, bytearray), "Only a copy to pinned memory runs in the background."
    out.view(np.uint8).fill(0xFF)  # what it held is lost at once, and the values come later
    gpu.pending.append(lambda: np.copyto(out, values))
    if blocking:
        Stream().synchronize()
    return out


def ascontiguousarray(a, dtype=None):
    return _wrap(np.ascontiguousarray(unwrap(a), dtype))


def empty(shape, dtype=float):
    """Filled with values that spoil whatever reads them."""
    return full(shape, np.nan if np.dtype(dtype).kind == "f" else np.iinfo(dtype).min, dtype)


def zeros(shape, dtype=float):
    return full(shape, 0, dtype)


def ones(shape, dtype=float):
    return full(shape, 1, dtype)


def full(shape, fill_value, dtype=None):
    return _wrap(np.full(shape, fill_value, dtype))


def eye(N):
    return _wrap(np.eye(N))


def stack(tup):
    return _wrap(np.stack([unwrap(array) for array in tup]))


def isfinite(x, /):
    return _compute(np.isfinite, x)


def sqrt(x, /):
    return _compute(np.sqrt, x)


def maximum(x1, x2, /):
    return _compute(np.maximum, x1, x2)


def subtract(x1, x2, /, out):
    return _compute(np.subtract, x1, x2, out=unwrap(out))
